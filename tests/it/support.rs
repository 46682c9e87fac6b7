use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;

use cluster_sweeper::cli::{self, Console};
use cluster_sweeper::sandbox::scenarios::Cluster;
use cluster_sweeper::sandbox::{
    DEAD_LETTERS, Environment, Message, REPLIES, Resource, Sandbox, Stack, Type, queue_url,
};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::iam::Iam;

pub const VPC: &str = "vpc-0000000a";
pub const OTHER_VPC: &str = "vpc-0000000b";
pub const MEMBER: &str = "444455556666";
/// In another region than the function.
pub const TOPIC: &str = "arn:aws:sns:eu-west-1:123456789012:platform";

pub fn new(kind: Type) -> Resource {
    Resource::new(kind, VPC)
}

/// One of Karpenter's nodes, with nothing to show that its cluster was on EKS.
pub fn node_without_ekss_tag(cluster: &str) -> Resource {
    let mut node = Resource::karpenter_node(cluster, VPC);
    node.tags.remove("aws:eks:cluster-name");
    node
}

pub fn project_file(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A request for the cluster `c`, with a reply queue and any further fields.
pub fn request(more: Value) -> Value {
    let mut request = json!({ "cluster": "c", "vpcId": VPC, "replyTo": queue_url(REPLIES) });
    request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    request
}

/// A stack in delete mode that gives up after six deliveries, and an account with the leaks of `c`.
///
/// IAM judges every call, and a denial that the test does not expect fails it.
pub struct Rig {
    pub stack: Stack,
    pub iam: Iam,
    pub c: Cluster,
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.stack.sandbox
    }
}

impl Rig {
    pub fn new() -> Self {
        let sandbox = Sandbox::paused();
        sandbox.world().redrive_after = 8;
        let c = sandbox.with(|account| account.add_cluster("c", VPC));
        Self { stack: Stack::new(&sandbox), iam: Iam::enforce(&sandbox), c }.set("SWEEPER_MAX_RECEIVES", "6")
    }

    pub fn set(mut self, variable: &'static str, value: &str) -> Self {
        self.stack.variables.insert(variable, value.into());
        self
    }

    pub fn without_a_journal(self) -> Self {
        self.set("SWEEPER_JOURNAL_TABLE", "")
    }

    pub fn add(&self, resource: Resource) -> String {
        self.with(|account| account.add(resource))
    }

    /// Sends the request, empties the queue, and returns the request's last report.
    pub async fn sweep(&self, request: Value) -> Value {
        let id = self.stack.send(request);
        self.stack.drain().await;
        self.reports_of(&id).pop().unwrap()
    }

    pub async fn sweep_c(&self) -> Value {
        self.sweep(request(Value::Null)).await
    }

    pub async fn deliver_once(&self) {
        assert!(self.stack.deliver(&mut Environment::default()).await);
    }

    pub fn reports_of(&self, message: &str) -> Vec<Value> {
        self.stack.reports().into_iter().filter(|(id, _)| id == message).map(|(_, report)| report).collect()
    }

    /// Of every delivery so far.
    pub fn statuses(&self) -> Vec<String> {
        self.stack.reports().iter().map(|(_, report)| report["status"].as_str().unwrap().into()).collect()
    }

    pub fn replies(&self) -> Vec<String> {
        let status = |reply: &Message| reply.body.parse::<Value>().unwrap()["status"].as_str().unwrap().into();
        self.world().queue(REPLIES).iter().map(status).collect()
    }

    pub fn letters(&self) -> Vec<Message> {
        self.world().queue(DEAD_LETTERS).clone()
    }

    /// Each message that reached a topic.
    pub fn notices(&self) -> Vec<String> {
        self.world().notices.iter().map(|notice| notice.text("Message").to_owned()).collect()
    }

    pub fn removed(&self) -> BTreeSet<String> {
        self.with(|account| account.removed())
    }

    /// Every value that was logged for the metric.
    pub fn metric(&self, name: &str) -> Vec<u64> {
        self.stack.log.borrow().iter().filter_map(|line| line.parse::<Value>().unwrap()[name].as_u64()).collect()
    }

    pub fn count(&self, part: &str) -> usize {
        self.world().count(part)
    }

    /// The leaks of `c`, without some and with others.
    pub fn leaks(&self, without: &[&String], with: &[&String]) -> BTreeSet<String> {
        self.c
            .leaks()
            .into_iter()
            .filter(|id| !without.contains(&id))
            .chain(with.iter().map(|id| id.to_string()))
            .collect()
    }

    /// The application load balancer, and what it needs.
    pub fn application(&self) -> [&String; 4] {
        [&self.c.application, &self.c.application_targets, &self.c.application_group, &self.c.rules[1]]
    }
}

#[track_caller]
pub fn assert_ends(report: &Value, status: &str, naming: &str) {
    assert!(report["status"] == status && report["reason"].as_str().unwrap().contains(naming), "{report:#}");
}

#[track_caller]
pub fn outcome_of<'a>(report: &'a Value, id: &str) -> &'a str {
    let resource = report["resources"].as_array().unwrap().iter().find(|resource| resource["id"] == id);
    resource.unwrap_or_else(|| panic!("no {id} in {report:#}"))["outcome"].as_str().unwrap()
}

/// The clusters in the JSON of `orphans`.
pub fn orphans_in(found: &Value) -> Vec<&str> {
    found["orphans"].as_array().unwrap().iter().map(|orphan| orphan["cluster"].as_str().unwrap()).collect()
}

/// The ids of a report's leftovers.
pub fn leftovers(report: &Value) -> Vec<&str> {
    report["leftovers"].as_array().into_iter().flatten().map(|leftover| leftover["id"].as_str().unwrap()).collect()
}

pub fn add_a_letter_not_to_retry(sandbox: &Sandbox, body: &str) {
    let now = sandbox.world().now().to_string();
    let attributes = [("retry", "false"), ("firstFailedAt", &now), ("requestedAt", &now), ("sweepId", "s")];
    sandbox
        .world()
        .send(DEAD_LETTERS, body)
        .attributes
        .extend(attributes.map(|(name, value)| (name.into(), value.into())));
}

pub fn demo_account() -> Sandbox {
    let sandbox = Sandbox::paused();
    sandbox.with(cluster_sweeper::sandbox::Account::add_demo);
    sandbox
}

/// Runs the command with `--json`, and returns its exit code and its output.
pub async fn as_json(sandbox: &Sandbox, command: &str) -> (u8, Value) {
    let screen = Screen::default();
    let code = screen.run(sandbox, &format!("{command} --json")).await;
    (code, screen.out.take().parse().unwrap_or_else(|_| panic!("{command}: {}", screen.err.take())))
}

/// Runs the command, and returns its transcript as one line, so that wrapping cannot hide a phrase.
pub async fn said(sandbox: &Sandbox, command: &str) -> String {
    Screen::default().transcript(sandbox, command).await.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in {text}");
    }
}

/// A console that keeps what it is told, and types the given answers.
#[derive(Default)]
pub struct Screen {
    pub out: RefCell<String>,
    pub err: RefCell<String>,
    pub progress: RefCell<Vec<Option<String>>>,
    pub interrupt: CancellationToken,
    /// What stands for each run of the command that `teardown` wraps, in order. It ends with the exit code.
    pub commands: RefCell<Vec<LocalBoxFuture<'static, u8>>>,
    answers: Option<RefCell<Vec<&'static str>>>,
}

impl Screen {
    pub fn typing(answers: &[&'static str]) -> Self {
        Self { answers: Some(RefCell::new(answers.to_vec())), ..Self::default() }
    }

    pub async fn run(&self, sandbox: &Sandbox, command: &str) -> u8 {
        fastrand::seed(1);
        cli::run(shlex::split(&format!("cluster-sweeper {command}")).unwrap(), self, sandbox).await.code()
    }

    /// Runs the command, and returns all that a snapshot should hold.
    pub async fn transcript(&self, sandbox: &Sandbox, command: &str) -> String {
        let code = self.run(sandbox, command).await;
        let plain = |text: &RefCell<String>| anstream::adapter::strip_str(&text.take()).to_string();
        format!(
            "$ cluster-sweeper {command}\nexit code {code}\n--- stdout\n{}--- stderr\n{}",
            plain(&self.out),
            plain(&self.err)
        )
    }
}

impl Console for Screen {
    fn print(&self, text: &str) {
        self.out.borrow_mut().extend([text, "\n"]);
    }

    fn note(&self, text: &str) {
        self.err.borrow_mut().extend([text, "\n"]);
    }

    fn shows_progress(&self) -> bool {
        self.is_interactive()
    }

    fn progress(&self, text: Option<&str>) {
        self.progress.borrow_mut().push(text.map(str::to_owned));
    }

    fn is_interactive(&self) -> bool {
        self.answers.is_some()
    }

    fn output_is_redirected(&self) -> bool {
        false
    }

    fn ask(&self, question: &str) -> LocalBoxFuture<'_, String> {
        let answer = self.answers.as_ref().unwrap().borrow_mut().remove(0);
        self.note(&format!("{question}{answer}"));
        std::future::ready(answer.into()).boxed_local()
    }

    fn interruption(&self) -> CancellationToken {
        self.interrupt.clone()
    }

    fn run(&self, _: &[std::ffi::OsString]) -> LocalBoxFuture<'_, std::io::Result<u8>> {
        let command = self.commands.borrow_mut().remove(0);
        async {
            self.note("[the command starts]");
            let code = command.await;
            self.note("[the command ends]");
            Ok(code)
        }
        .boxed_local()
    }
}

/// Whether the long loops run whole, as they do in `scripts/release-check`.
pub fn is_exhaustive() -> bool {
    std::env::var_os("EXHAUSTIVE").is_some()
}

/// How far apart the calls are at which a test tries a fault. It is odd, so that a sample meets both of two
/// calls that take turns.
pub fn stride() -> usize {
    if is_exhaustive() { 1 } else { 5 }
}
