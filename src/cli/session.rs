//! The account, region and queues that a command works on.

use std::cell::RefCell;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::args::{Global, Queues};
use super::exit::Failure;
use super::{Console, render};
use crate::aws::{Aws, Cloud};
use crate::names::QueueUrl;
use crate::plan::{Policy, Target};
use crate::report::{Report, Status};
use crate::sandbox::Sandbox;
use crate::scan::Memory;
use crate::settings;
use crate::sweep::{Conclusion, Event, Means, Order, sweep};
use crate::time::Deadline;

/// For commands that only read, and so have no `--timeout`.
pub const READING_TIME: Duration = Duration::from_hours(1);

pub struct Session<'a> {
    pub console: &'a dyn Console,
    pub cloud: Cloud,
    pub account: String,
    pub region: String,
    pub json: bool,
    pub sandbox: Option<Sandbox>,
    /// The options that a suggested command needs in order to reach the same account.
    pub repeated_options: String,
    policy: Policy,
    memory: Memory,
}

impl Queues {
    pub fn region(&self) -> Option<&str> {
        self.queue_url.iter().chain(&self.dead_letter_queue_url).find_map(|queue| queue.region.as_deref())
    }
}

impl<'a> Session<'a> {
    /// `queue_region` is that of a queue given by its URL, which only that region can reach.
    pub async fn open(
        global: &Global,
        queue_region: Option<&str>,
        console: &'a dyn Console,
        sandbox: Option<Sandbox>,
    ) -> Result<Self, Failure> {
        let policy =
            settings::policy(&settings::from_environment).map_err(|error| Failure::misuse(error.to_string()))?;
        let asked = global.region.first().map(String::as_str);
        if let Some((asked, queue)) = asked.zip(queue_region).filter(|(asked, queue)| asked != queue) {
            let conflict = Failure::misuse(format!("the queue is in {queue}, and --region says {asked}"));
            return Err(conflict.hint("--region is the function's; give the cluster's with --cluster-region"));
        }
        let asked = asked.or(queue_region);
        let cloud = match &sandbox {
            Some(sandbox) => sandbox.cloud(global.api_budget, CancellationToken::new()),
            None => Cloud::load(global.profile.as_deref(), asked, global.api_budget).await,
        };
        let no_region =
            || Failure::new("no AWS region is set").hint("pass --region, or set AWS_REGION; --sandbox needs neither");
        let region = asked.or(cloud.region()).ok_or_else(no_region)?.to_owned();
        let caller =
            cloud.own_account(&region, &Deadline::after(Duration::from_secs(8))).caller().await.map_err(|error| {
                Failure::new(error.to_string())
                    .hint("pass --profile, run `aws sso login`, or try --sandbox, which needs no account")
            })?;
        let (simulated, repeated_options) = match (&sandbox, &global.profile) {
            (Some(_), _) => (" (simulated)", " --sandbox".into()),
            (None, Some(profile)) => ("", format!(" --profile {}", render::shell_word(profile))),
            (None, None) => ("", String::new()),
        };
        console.note(&format!("Account {}{simulated}, region {region}", caller.account));
        let (account, json, memory) = (caller.account, global.json, Memory::default());
        Ok(Self { console, cloud, account, region, json, sandbox, repeated_options, policy, memory })
    }

    /// Ends early on Ctrl-C.
    pub fn deadline(&self, time: Duration) -> Deadline {
        Deadline { stop: self.console.interruption(), ..Deadline::after(time) }
    }

    pub fn aws(&self, deadline: &Deadline) -> Aws {
        self.cloud.own_account(&self.region, deadline)
    }

    /// For tidying up, which must happen after Ctrl-C too.
    pub fn aws_come_what_may(&self) -> Aws {
        self.aws(&Deadline::after(Duration::from_secs(30)))
    }

    pub fn is_interrupted(&self) -> bool {
        self.console.interruption().is_cancelled()
    }

    pub fn show(&self, json: &impl serde::Serialize, text: impl FnOnce() -> String) {
        self.console.print(&if self.json { render::json(json) } else { text() });
    }

    /// The URL that was given, or else the stack's output.
    pub async fn queue(&self, given: &Option<QueueUrl>, stack: &str, output: &str) -> Result<String, Failure> {
        if let Some(queue) = given {
            return Ok(queue.url.clone());
        }
        let hint = "name the deployed stack with --stack, or give the queue by its URL";
        let outputs = self.aws(&self.deadline(READING_TIME)).stack_outputs(stack).await;
        let mut outputs =
            outputs.map_err(|error| Failure::new(format!("cannot read the stack {stack}: {error}")).hint(hint))?;
        outputs
            .remove(output)
            .ok_or_else(|| Failure::new(format!("the stack {stack} has no output {output}")).hint(hint))
    }

    /// Runs the function's own sweep, and returns each order's conclusion.
    pub async fn sweep(
        &self,
        orders: &[Order],
        deadline: &Deadline,
        progress: &dyn Fn(&Target, Event),
    ) -> Vec<Conclusion> {
        let conclusions = RefCell::new(Vec::new());
        let listener = |index: usize, event: Event| match event {
            Event::Concluded(conclusion) => conclusions.borrow_mut().push((index, conclusion)),
            other => progress(&orders[index].target, other),
        };
        let (aws, clock, memory, policy) = (&self.aws(deadline), self.cloud.clock, &self.memory, &self.policy);
        sweep(&Means { aws, clock, memory, policy, wait: deadline.left(), listener: &listener }, orders).await;
        let mut conclusions = conclusions.into_inner();
        conclusions.sort_by_key(|(index, _)| *index);
        conclusions.into_iter().map(|(_, conclusion)| conclusion).collect()
    }

    pub fn report(&self, target: &Target, conclusion: &Conclusion) -> Report {
        let status = if conclusion.is_forecast { Status::Reported } else { Status::of(conclusion.finding.ending) };
        Report {
            cluster: Some(target.cluster.clone()),
            account: Some(self.account.clone()),
            region: Some(self.region.clone()),
            vpc_id: target.vpc.clone(),
            ..Report::of(conclusion, status)
        }
    }
}
