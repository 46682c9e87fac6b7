//! `send`: queue a request, and perhaps wait for its report.

use std::time::Duration;

use futures::future::{Either, select};
use serde_json::json;

use super::args::Send;
use super::exit::{Exit, Failure};
use super::render;
use super::session::Session;
use crate::aws::{self, Outgoing};
use crate::report::{Report, Status};
use crate::request::{MAX_BODY_BYTES, Request, Sender};
use crate::sandbox::Stack;

/// The template lets the function reply to queues with this prefix.
const REPLY_QUEUE_PREFIX: &str = "cluster-sweeper-reply-";
const LONG_POLL: Duration = Duration::from_secs(15);

pub async fn run(session: &Session<'_>, args: &Send, keep: Vec<String>) -> Result<Exit, Failure> {
    let queue = session.queue(&args.queues.queue_url, &args.queues.stack, "RequestQueueUrl").await?;
    let request = Request {
        cluster: args.cluster.clone(),
        vpc_id: args.selection.vpc.clone(),
        region: args.cluster_region.clone(),
        account: args.account.clone(),
        scope: args.selection.scope,
        dry_run: args.dry_run,
        keep,
        ..Request::default()
    };
    if !args.wait {
        let id = enqueue(session, &queue, &request).await?;
        session.show(&json!({ "messageId": id, "queueUrl": queue }), || {
            format!("Queued {} as message {id}", args.cluster)
        });
        return Ok(Exit::Clean);
    }

    // From here on Ctrl-C must not end the process, or the reply queue would stay.
    session.console.interruption();
    let reply_to =
        session.aws_come_what_may().create_queue(&format!("{REPLY_QUEUE_PREFIX}{:032x}", fastrand::u128(..))).await?;
    let sender = Sender { reply_to: Some(reply_to.clone()), reply_optional: true, ..Sender::default() };
    let report = send_and_wait(session, &queue, &Request { sender, ..request }, &reply_to, args.timeout).await;
    if let Err(error) = session.aws_come_what_may().delete_queue(&reply_to).await {
        session.console.note(&format!("warning: delete the queue {reply_to} yourself: {error}"));
    }
    let report = report?;
    session.show(&report, || render::report(&report, |_| true));
    if report.status == Status::Reported && !args.dry_run {
        session.console.note("Nothing was changed: the stack is in report mode.");
    }
    Ok(Exit::of(&report))
}

async fn enqueue(session: &Session<'_>, queue: &str, request: &Request) -> Result<String, Failure> {
    let body = json!(request).to_string();
    if body.len() > MAX_BODY_BYTES {
        let too_long = Failure::new(format!("with {} ids to keep, the request is over 256 KiB", request.keep.len()));
        return Err(too_long.hint("use clean, which has no such limit"));
    }
    let aws = session.aws(&session.deadline(Duration::from_secs(60)));
    Ok(aws.send_message(queue, &Outgoing { body: &body, ..Outgoing::default() }).await?)
}

async fn send_and_wait(
    session: &Session<'_>,
    queue: &str,
    request: &Request,
    reply_to: &str,
    timeout: Duration,
) -> Result<Report, Failure> {
    let id = enqueue(session, queue, request).await?;
    session.console.note(&format!("Queued {} as message {id}; waiting for its report", request.cluster));
    let deadline = session.deadline(timeout);
    let aws = session.aws(&deadline);
    let receive = async {
        loop {
            let messages = match aws.receive(reply_to, LONG_POLL, LONG_POLL).await {
                Err(error) if error.is_final() => return aws::Result::Err(error),
                messages => messages.unwrap_or_default(),
            };
            if let Some(report) = messages.iter().find_map(|message| serde_json::from_str::<Report>(&message.body).ok())
            {
                return Ok(report);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    let simulated_function = async {
        if let Some(sandbox) = &session.sandbox {
            Stack::new(sandbox).drain().await;
        }
        std::future::pending::<()>().await;
    };
    match deadline.allow(select(Box::pin(receive), Box::pin(simulated_function))).await {
        Some(Either::Left((report, _))) => Ok(report?),
        _ => {
            let failure = match session.is_interrupted() {
                true => Failure::interrupted(),
                false => Failure::new("no report came in time").exiting(Exit::TimedOut),
            };
            Err(failure.hint("the request stays queued, and the function will still carry it out"))
        }
    }
}
