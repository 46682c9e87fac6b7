//! `dlq`: list, retry and drop dead letters. A body may hold a task token, and is never printed.

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::args::{Dlq, Queues, Which};
use super::console::{confirm, require_a_way_to_confirm};
use super::exit::{Exit, Failure};
use super::journal::journal_in;
use super::session::Session;
use super::{layout, render};
use crate::journal::entry::{DeliveryEnd, Fact, SweepRef};
use crate::model::AccountId;
use crate::model::cluster::Place;
use crate::model::names::{ClusterRef, QueueUrl};
use crate::model::report::Status;
use crate::settle::letter;
use crate::settle::letter::Letter;
use crate::settle::pass::Pass;
use crate::text::{counted, printable};

/// How long letters stay hidden if this process is killed.
const PASS_TIME: Duration = Duration::from_mins(15);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed<'a> {
    id: &'a str,
    /// As `status` shows it. Unlike `id`, it lasts through the hourly retries.
    sweep_id: &'a str,
    cluster: Option<&'a str>,
    /// Where the sweep was to be. Both are absent, like `cluster`, if the body is no request.
    account: Option<&'a str>,
    region: Option<&'a str>,
    vpc_id: Option<&'a str>,
    status: &'a str,
    retry: bool,
    first_failed_at: jiff::Timestamp,
    reason: &'a str,
}

impl Dlq {
    pub fn queues(&self) -> &Queues {
        let (Self::List { queues } | Self::Retry { queues, .. } | Self::Drop { queues, .. }) = self;
        queues
    }
}

impl Which {
    fn picks(&self, letter: &Listed) -> bool {
        let agrees = |wanted: Option<&str>, found| wanted.is_none() || wanted == found;
        let names_it = |cluster: &ClusterRef| {
            letter.cluster == Some(&cluster.name)
                && agrees(cluster.account.as_deref(), letter.account)
                && agrees(cluster.region.as_deref(), letter.region)
        };
        let is_its_id = |id: &String| [letter.id, letter.sweep_id].contains(&id.trim());
        let is_its_name = |name: &String| ClusterRef::parse(name).is_ok_and(|cluster| names_it(&cluster));
        self.all
            || self.cluster.iter().any(names_it)
            || self.names.iter().any(is_its_name)
            || self.id.iter().chain(&self.names).any(is_its_id)
    }
}

pub async fn run(session: &Session<'_>, command: &Dlq) -> Result<Exit, Failure> {
    if let Dlq::Drop { yes, .. } = command {
        require_a_way_to_confirm(session.console, *yes)?;
    }
    let queues = command.queues();
    let queue = match &queues.dead_letter_queue_url {
        Some(queue) => queue.clone(),
        None => stacks_dead_letter_queue(session, queues, "the queue as --dead-letter-queue-url").await?,
    };
    let request_queue = match command {
        Dlq::Retry { .. } => Some(request_queue(session, queues).await?),
        Dlq::List { .. } | Dlq::Drop { .. } => None,
    };
    let desk = Desk { session, command, function_account: session.account_of(&queue), request_queue };
    session.announce(&desk.function_account, &session.region);

    let aws = session.aws(&session.deadline(PASS_TIME));
    let mut pass = Pass::new(&aws, &queue.url, session.cloud.clock, PASS_TIME);
    let mut taken = Vec::new();
    let result = desk.go_through(&mut pass, &mut taken).await;
    pass.end(&session.aws_come_what_may(), &taken.iter().map(|letter| letter.message.id.clone()).collect_vec()).await;
    let done = match command {
        Dlq::List { .. } => return result.map(|()| Exit::Clean),
        Dlq::Retry { .. } => "Sent back",
        Dlq::Drop { journal_table, .. } => {
            if let Err(why) = desk.close_sweeps(&taken, journal_table.as_deref()).await {
                let warning =
                    format!("status will go on listing their sweeps until their retries would have ended: {why}");
                session.console.note(&layout::wrap(&printable(&warning), "warning: ", "  "));
            }
            "Dropped"
        }
    };
    if result.is_ok() || !taken.is_empty() {
        let listed = taken.iter().map(|letter| desk.listed(letter)).collect_vec();
        session.show(&listed, || format!("{done} {}", counted(taken.len(), "dead letter")));
    }
    result.map(|()| Exit::Clean)
}

async fn stacks_dead_letter_queue(session: &Session<'_>, queues: &Queues, flag: &str) -> Result<QueueUrl, Failure> {
    session.stack_queue(&queues.stack, "DeadLetterQueueUrl", flag).await
}

/// Where to send letters back. The stack's queue will do only for the stack's own letters.
async fn request_queue(session: &Session<'_>, queues: &Queues) -> Result<QueueUrl, Failure> {
    if let (Some(given), None) = (&queues.dead_letter_queue_url, &queues.queue_url) {
        let flag = "the request queue as --queue-url";
        if !stacks_dead_letter_queue(session, queues, flag).await?.is_same_queue(given) {
            let mismatch = Failure::misuse(format!("that is not the dead-letter queue of the stack {}", queues.stack));
            return Err(mismatch.hint(format!("name its stack with --stack, or pass {flag}")));
        }
    }
    session.request_queue(queues).await
}

/// Where one command works through the letters.
struct Desk<'a> {
    session: &'a Session<'a>,
    command: &'a Dlq,
    function_account: AccountId,
    /// For `retry` only.
    request_queue: Option<QueueUrl>,
}

impl Desk<'_> {
    /// Adds each letter that leaves the queue to `taken`, so that a failure halfway can still be accounted for.
    async fn go_through(&self, pass: &mut Pass<'_>, taken: &mut Vec<Letter>) -> Result<(), Failure> {
        let session = self.session;
        let mut letters = session.with_progress("Reading the dead letters", all_letters(pass)).await?;
        let (Dlq::Retry { which, .. } | Dlq::Drop { which, .. }) = self.command else {
            session.show(&letters.iter().map(|letter| self.listed(letter)).collect_vec(), || self.text(&letters));
            return Ok(());
        };
        letters.retain(|letter| which.picks(&self.listed(letter)));
        if letters.is_empty() && !which.all {
            return Err(Failure::new("no dead letter matches").hint("see cluster-sweeper dlq list"));
        }
        if matches!(self.command, Dlq::Drop { yes: false, .. }) && !letters.is_empty() {
            session.console.note(&self.text(&letters));
            let action = format!("discard {} for good", counted(letters.len(), "dead letter"));
            if !confirm(session.console, &action, "drop").await {
                return Err(Failure::new("not confirmed, so nothing was dropped").exiting(Exit::Pending));
            }
        }
        session.with_progress("Working through the dead letters", self.take(pass, letters, taken)).await
    }

    async fn take(&self, pass: &Pass<'_>, letters: Vec<Letter>, taken: &mut Vec<Letter>) -> Result<(), Failure> {
        for letter in letters {
            match &self.request_queue {
                Some(queue) => pass.send_back(&letter, &queue.url).await?,
                None => pass.discard(&letter).await?,
            }
            taken.push(letter);
        }
        Ok(())
    }

    /// Tells the journal that the sweeps of dropped letters have ended.
    async fn close_sweeps(&self, dropped: &[Letter], table: Option<&str>) -> Result<(), String> {
        let (session, queues) = (self.session, self.command.queues());
        // A queue that is given by its URL need not be the stack's.
        let has_a_journal = table.is_some() || queues.dead_letter_queue_url.is_none();
        if !has_a_journal || dropped.iter().all(|letter| letter.cluster.is_none()) {
            return Ok(());
        }
        let journal = journal_in(session, &queues.stack, table).await.map_err(|failure| failure.message)?;
        for letter in dropped.iter().map(|letter| self.listed(letter)) {
            let (Some(cluster), Some(account), Some(region)) = (letter.cluster, letter.account, letter.region) else {
                continue;
            };
            let place = Place { account: account.into(), region: region.into(), cluster: cluster.into() };
            let reason = format!("its dead letter was dropped by {}", session.identity.arn);
            let end = DeliveryEnd { status: Status::Superseded, reason, held: false, open_until: None };
            let sweep = SweepRef { id: letter.sweep_id.into(), requested_by: None };
            journal.record(&place, vec![sweep], Fact::Delivery(end)).await.map_err(|failure| failure.reason)?;
        }
        Ok(())
    }

    fn listed<'a>(&'a self, letter: &'a Letter) -> Listed<'a> {
        let cluster = letter.cluster.as_deref();
        Listed {
            id: &letter.message.id,
            sweep_id: letter::sweep_id(&letter.message),
            cluster,
            account: cluster.and(letter.account.as_deref().or(Some(&self.function_account))),
            region: cluster.and(letter.region.as_deref().or(Some(&self.session.region))),
            vpc_id: letter.vpc.as_deref(),
            status: letter.status(),
            retry: letter.is_to_be_retried(),
            first_failed_at: letter.first_failed_at,
            reason: letter.reason(),
        }
    }

    fn text(&self, letters: &[Letter]) -> String {
        if letters.is_empty() {
            return "No dead letters".into();
        }
        letters.iter().map(|letter| self.entry(&self.listed(letter))).join("\n\n")
    }

    fn entry(&self, letter: &Listed) -> String {
        let age = render::age(self.session.cloud.clock.now().duration_since(letter.first_failed_at));
        let retry = if letter.retry { "to be retried" } else { "not to be retried" };
        let fields = [
            ("id", letter.id.to_owned()),
            ("where", [letter.account, letter.region, letter.vpc_id].into_iter().flatten().join(", ")),
            ("status", format!("{}, first failed {age} ago, {retry}", letter.status)),
            ("reason", letter.reason.to_owned()),
        ];
        layout::record(&render::paint(render::BOLD, letter.cluster.unwrap_or("(no cluster)")), &fields)
    }
}

/// The oldest first.
async fn all_letters(pass: &mut Pass<'_>) -> Result<Vec<Letter>, Failure> {
    let mut letters = Vec::new();
    loop {
        let more = pass.more().await?;
        if more.is_empty() {
            letters.sort_by_key(|letter: &Letter| (letter.first_failed_at, letter.message.id.clone()));
            return Ok(letters);
        }
        letters.extend(more);
    }
}
