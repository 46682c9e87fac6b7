//! `dlq`: list, retry and drop dead letters. A body may hold a task token, and is never printed.

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::args::{Dlq, Queues, Which};
use super::console::{confirm, require_a_way_to_confirm};
use super::exit::{Exit, Failure};
use super::render;
use super::session::Session;
use crate::dead_letters::Pass;
use crate::sandbox::Stack;
use crate::settle::letter::{self, Letter};
use crate::text::{counted, printable};

/// How long letters stay hidden if this process is killed.
const PASS_TIME: Duration = Duration::from_mins(15);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed<'a> {
    id: &'a str,
    cluster: Option<&'a str>,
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
    fn picks(&self, letter: &Letter) -> bool {
        let by_cluster = letter.cluster.as_ref().is_some_and(|cluster| self.cluster.contains(cluster));
        self.all || by_cluster || self.id.iter().any(|id| id.trim() == letter.message.id)
    }
}

pub async fn run(session: &Session<'_>, command: &Dlq) -> Result<Exit, Failure> {
    if let Dlq::Drop { yes, .. } = command {
        require_a_way_to_confirm(session.console, *yes)?;
    }
    if let Some(sandbox) = &session.sandbox {
        fill_the_simulated_queue(&Stack::new(sandbox)).await;
    }
    let queues = command.queues();
    let queue = session.queue(&queues.dead_letter_queue_url, &queues.stack, "DeadLetterQueueUrl").await?;
    let aws = session.aws(&session.deadline(PASS_TIME));
    let mut pass = Pass::new(&aws, &queue, session.cloud.clock, PASS_TIME);
    let mut taken = Vec::new();
    let result = go_through(session, command, &mut pass, &mut taken).await;
    pass.end(&session.aws_come_what_may(), &taken.iter().map(|letter| letter.message.id.clone()).collect_vec()).await;
    let done = match command {
        Dlq::List { .. } => return result.map(|()| Exit::Clean),
        Dlq::Retry { .. } => "Sent back",
        Dlq::Drop { .. } => "Dropped",
    };
    if result.is_ok() || !taken.is_empty() {
        session.show(&taken.iter().map(listed).collect_vec(), || {
            format!("{done} {}", counted(taken.len(), "dead letter"))
        });
    }
    result.map(|()| Exit::Clean)
}

async fn go_through(
    session: &Session<'_>,
    command: &Dlq,
    pass: &mut Pass<'_>,
    taken: &mut Vec<Letter>,
) -> Result<(), Failure> {
    let mut letters = Vec::new();
    while let more @ [_, ..] = &mut pass.more().await?[..] {
        letters.extend(more.iter().cloned());
    }
    letters.sort_by_key(|letter| (letter.first_failed_at, letter.message.id.clone()));
    let (Dlq::Retry { which, queues } | Dlq::Drop { which, queues, .. }) = command else {
        session.show(&letters.iter().map(listed).collect_vec(), || table(session, &letters));
        return Ok(());
    };
    letters.retain(|letter| which.picks(letter));
    if letters.is_empty() && !which.all {
        return Err(Failure::new("no dead letter matches").hint("see cluster-sweeper dlq list"));
    }
    if matches!(command, Dlq::Drop { yes: false, .. }) && !letters.is_empty() {
        session.console.note(&table(session, &letters));
        if !confirm(session.console, &format!("discard {} for good", counted(letters.len(), "dead letter")), "drop")
            .await
        {
            return Err(Failure::new("not confirmed, so nothing was dropped").exiting(Exit::Pending));
        }
    }
    let request_queue = match command {
        Dlq::Retry { .. } => Some(session.queue(&queues.queue_url, &queues.stack, "RequestQueueUrl").await?),
        _ => None,
    };
    for letter in letters {
        match &request_queue {
            Some(queue) => pass.send_back(&letter, queue).await?,
            None => pass.discard(&letter).await?,
        }
        taken.push(letter);
    }
    Ok(())
}

fn listed(letter: &Letter) -> Listed<'_> {
    Listed {
        id: &letter.message.id,
        cluster: letter.cluster.as_deref(),
        status: letter.attribute(letter::STATUS).unwrap_or("unsettled"),
        retry: letter.is_to_be_retried(),
        first_failed_at: letter.first_failed_at,
        reason: letter
            .attribute(letter::REASON)
            .unwrap_or("the queue's redrive policy moved it here: see the function's log"),
    }
}

fn table(session: &Session, letters: &[Letter]) -> String {
    if letters.is_empty() {
        return "No dead letters".into();
    }
    let row = |letter: Listed| {
        let age = render::age(session.cloud.clock.now().duration_since(letter.first_failed_at));
        let retry = if letter.retry { "yes" } else { "no" };
        [letter.id, letter.cluster.unwrap_or("-"), letter.status, &age, retry].map(String::from).to_vec()
    };
    let header = ["ID", "CLUSTER", "STATUS", "AGE", "RETRY"].map(String::from).to_vec();
    let lines = render::columns([header].into_iter().chain(letters.iter().map(listed).map(row)));
    let rows = lines[1..]
        .iter()
        .zip(letters)
        .map(|(line, letter)| format!("{line}\n  └ {}", printable(listed(letter).reason)));
    [render::paint(render::BOLD, &lines[0])].into_iter().chain(rows).join("\n")
}

/// Two requests fail, and three hours pass, so that there is something to look at.
async fn fill_the_simulated_queue(stack: &Stack) {
    if stack.sandbox.world().count("sqs:") == 0 {
        stack.send(r#"{"cluster": "payments-old"}"#);
        stack.send(r#"{"cluster": "search-dev", "dryRn": true}"#);
        stack.drain().await;
        tokio::time::sleep(Duration::from_hours(3)).await;
    }
}
