//! The hourly retry of dead letters.

use std::time::Duration;

use cluster_sweeper::sandbox::{DEAD_LETTERS, Fault, Message, REQUESTS};
use serde_json::{Value, json};

use crate::support::*;

async fn an_hour_later(rig: &Rig) -> Value {
    tokio::time::sleep(Duration::from_hours(1)).await;
    let answer = rig.stack.run_schedule().await.unwrap();
    rig.stack.drain().await;
    answer["retried"].clone()
}

async fn blocked(rig: Rig) -> Rig {
    rig.with(|account| account.edit(&rig.c.application).protected = true);
    rig.sweep(request(json!({ "taskToken": "t" }))).await;
    rig
}

#[tokio::test(start_paused = true)]
async fn a_blocked_request_finishes_once_the_protection_is_lifted_and_each_status_is_heard_once() {
    let rig = blocked(Rig::new()).await;
    let first = rig.letters().remove(0);
    assert_eq!(an_hour_later(&rig).await, 1);
    assert_eq!(rig.letters()[0].attributes, first.attributes);
    rig.with(|account| account.edit(&rig.c.application).protected = false);
    assert_eq!(an_hour_later(&rig).await, 1);
    assert_eq!(
        (rig.replies(), rig.removed(), rig.letters().len()),
        (vec!["blocked".into(), "clean".into()], rig.c.leaks(), 0)
    );
    assert_eq!(rig.world().tasks["t"]["error"], "ClusterSweeper.blocked");
    assert_eq!(rig.stack.log.borrow().concat().matches(r#""FirstFailures":1"#).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn retries_end_after_the_set_hours() {
    for (hours, expected) in [("3", [1, 1, 0]), ("0", [0, 0, 0])] {
        let rig = blocked(Rig::new().set("SWEEPER_RETRY_HOURS", hours)).await;
        assert_eq!([an_hour_later(&rig).await, an_hour_later(&rig).await, an_hour_later(&rig).await], expected);
        assert_eq!(rig.letters().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn letters_that_stay_hide_no_others_and_are_left_as_they_were() {
    let rig = Rig::new();
    for number in 0..2000 {
        add_a_letter_not_to_retry(&rig, &number.to_string());
    }
    let contents = |letters: Vec<Message>| {
        letters.into_iter().map(|m| (m.is_visible(), m.id, m.body, m.attributes)).collect::<Vec<_>>()
    };
    let staying = contents(rig.letters());
    rig.world().send(DEAD_LETTERS, &request(Value::Null).to_string());
    assert_eq!(an_hour_later(&rig).await, 1);
    assert_eq!((rig.removed(), contents(rig.letters())), (rig.c.leaks(), staying));
}

#[tokio::test(start_paused = true)]
async fn a_failure_on_the_way_back_duplicates_and_never_loses() {
    for (call, fault, queued) in [
        ("sqs:DeleteMessage", Fault::Crash { after_effect: false }, 1),
        ("sqs:SendMessage", Fault::Error("AccessDenied"), 0),
    ] {
        let rig = blocked(Rig::new()).await;
        rig.world().fail(call, fault, 1);
        assert!(rig.stack.run_schedule().await.is_err());
        assert_eq!((rig.letters().len(), rig.world().queue(REQUESTS).len()), (1, queued));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_fails_again_during_the_pass_goes_round_once() {
    let rig = blocked(Rig::new()).await;
    rig.world().hook(|_, world| {
        if let Some(message) = world.queue(REQUESTS).pop() {
            world.send(DEAD_LETTERS, &message.body).attributes = message.attributes;
        }
        None
    });
    assert_eq!(an_hour_later(&rig).await, 1);
}
