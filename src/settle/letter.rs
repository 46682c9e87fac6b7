//! A dead letter's attributes, which are a stored format: later releases must read them.

use std::time::Duration;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Delivery;
use crate::formats::request::{self, ParseContext, Reading, Request};
use crate::model::message::{Attributes, Received};
use crate::model::names::made_of;
use crate::model::report::Status;
use crate::model::{AccountId, ClusterName, RegionName, Scope, VpcId};
use crate::text::{clip, printable};

pub const STATUS: &str = "status";
pub const REASON: &str = "reason";
pub const RETRY: &str = "retry";
pub const FIRST_FAILED_AT: &str = "firstFailedAt";
pub const REQUESTED_AT: &str = "requestedAt";
/// Present when a recipient never got the report, so that a retry sends it again.
pub const UNHEARD: &str = "unheard";
/// Ties a retry, which is a new message, to its sweep's entries in the journal.
pub const SWEEP_ID: &str = "sweepId";
/// When the sweep was first asked for, which is what a cancellation's time is compared with.
pub const ASKED_AT: &str = "askedAt";

const MAX_SWEEP_ID_BYTES: usize = 128;
const MAX_REASON_BYTES: usize = 4096;
const MAX_ATTRIBUTES: usize = 10;
/// How far the clock that dated a first failure may be ahead of SQS's.
const MAX_CLOCK_LEAD: SignedDuration = SignedDuration::from_hours(1);

fn time_in(message: &Received, attribute: &str) -> Option<Timestamp> {
    message.attributes.get(attribute)?.trim().parse().ok()
}

/// `firstFailedAt`, unless it is no time or is well after the message was sent.
fn plausible_first_failure(message: &Received) -> Option<Timestamp> {
    // If SQS gave no `SentTimestamp`, `sent` is the epoch, and there is nothing to compare with.
    let is_too_late =
        |time: &Timestamp| message.sent != Timestamp::UNIX_EPOCH && time.duration_since(message.sent) > MAX_CLOCK_LEAD;
    time_in(message, FIRST_FAILED_AT).filter(|time| !is_too_late(time))
}

fn status_in(message: &Received) -> Option<Status> {
    serde_json::from_value(message.attributes.get(STATUS)?.as_str().into()).ok()
}

/// Whether the message is a dead letter that we wrote, or a retry of one. Any other's attributes are its sender's own,
/// whatever their names.
fn is_ours(message: &Received) -> bool {
    let has = |name| message.attributes.contains_key(name);
    let has_an_outcome = status_in(message).is_some() && [REASON, RETRY, FIRST_FAILED_AT].into_iter().all(has);
    // The retry of a letter that the redrive policy moved has no outcome yet.
    let is_a_moved_ones_retry = has(SWEEP_ID) && plausible_first_failure(message).is_some();
    has(REQUESTED_AT) && (has_an_outcome || is_a_moved_ones_retry)
}

/// When the request was first dead-lettered. `None` unless the message is ours.
pub fn first_failed_at(message: &Received) -> Option<Timestamp> {
    is_ours(message).then(|| plausible_first_failure(message).unwrap_or(message.sent))
}

/// Whether the message is a retry whose recipients have all been told of this status.
pub fn has_reported(message: &Received, status: Status) -> bool {
    is_ours(message) && status_in(message) == Some(status) && !message.attributes.contains_key(UNHEARD)
}

/// When a retry's sweep was first asked for, if its letter says.
pub fn asked_at(message: &Received) -> Option<Timestamp> {
    time_in(message, ASKED_AT)
}

/// The id of a message's sweep, which is that of its first message.
pub fn sweep_id(message: &Received) -> &str {
    let is_plausible = |id: &&String| (1..=MAX_SWEEP_ID_BYTES).contains(&id.len()) && made_of(id, "-_");
    // On any message but a retry, an attribute of that name is the sender's own.
    let inherited = first_failed_at(message).and(message.attributes.get(SWEEP_ID)).filter(is_plausible);
    inherited.unwrap_or(&message.id)
}

/// `troubles` are the recipients that could not be reached.
pub fn attributes(delivery: &Delivery, retry: bool, troubles: &[String], now: Timestamp) -> Attributes {
    let Delivery { message, request, report, .. } = delivery;
    let reason = troubles.iter().chain([&report.reason]).join("; ");
    // A time that came as an attribute is passed on as it was written.
    let as_written = |name: &str, time: Timestamp| match time_in(message, name) {
        Some(old) if old == time => message.attributes[name].clone(),
        _ => time.to_string(),
    };
    let requested_at = request.requested_at.or(time_in(message, REQUESTED_AT)).unwrap_or(message.sent);
    let attributes = [
        (STATUS, report.status.name()),
        (REASON, clip(&printable(&reason), MAX_REASON_BYTES)),
        (RETRY, retry.to_string()),
        (FIRST_FAILED_AT, as_written(FIRST_FAILED_AT, first_failed_at(message).unwrap_or(now))),
        (REQUESTED_AT, as_written(REQUESTED_AT, requested_at)),
    ];
    let unheard = (!troubles.is_empty()).then(|| (UNHEARD, true.to_string()));
    let sweep =
        delivery.sweep.iter().flat_map(|sweep| [(SWEEP_ID, sweep.id.into()), (ASKED_AT, sweep.asked_at.to_string())]);
    attributes.into_iter().chain(unheard).chain(sweep).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// A message in the dead-letter queue: ours, or an unmarked one that the redrive policy put there.
#[derive(Clone)]
pub struct Letter {
    pub message: Received,
    pub cluster: Option<ClusterName>,
    /// The next three are as the request gave them, if it did.
    pub account: Option<AccountId>,
    pub region: Option<RegionName>,
    pub vpc: Option<VpcId>,
    pub first_failed_at: Timestamp,
    requested_at: Option<Timestamp>,
}

impl Letter {
    pub fn read(message: Received, now: Timestamp) -> Self {
        let requested_at_attribute = message.attributes.get(REQUESTED_AT).map(String::as_str);
        let around = ParseContext { requested_at_attribute, now, eks_scope: Scope::default(), own_queues: ["", ""] };
        let Request { cluster, account, region, vpc_id, requested_at, .. } = match request::read(&message.body, &around)
        {
            Reading::Request { request, .. } | Reading::NamelessEksDeletion(request) => request,
            Reading::Ignored { .. } | Reading::Invalid { .. } => Request::default(),
        };
        let cluster = Some(cluster).filter(|cluster| !cluster.is_empty());
        let first_failed_at = first_failed_at(&message).unwrap_or(message.sent);
        Self { message, cluster, account, region, vpc: vpc_id, first_failed_at, requested_at }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.message.attributes.get(name).map(String::as_str)
    }

    /// Whether the redrive policy moved it here, so that nobody has been told of it.
    pub fn is_unmarked(&self) -> bool {
        !is_ours(&self.message)
    }

    /// The value of an attribute that we wrote.
    fn our(&self, attribute: &str) -> Option<&str> {
        self.attribute(attribute).filter(|_| is_ours(&self.message))
    }

    /// One of a report's statuses, or `unsettled`.
    pub fn status(&self) -> &str {
        status_in(&self.message).and(self.our(STATUS)).unwrap_or("unsettled")
    }

    pub fn reason(&self) -> &str {
        self.our(REASON).unwrap_or("the queue's redrive policy moved it here: see the function's log")
    }

    pub fn is_to_be_retried(&self) -> bool {
        self.our(RETRY).is_none_or(|retry| retry == "true")
    }

    pub fn is_due_for_retry(&self, retry_for: Duration, now: Timestamp) -> bool {
        self.is_to_be_retried() && self.first_failed_at > now - retry_for
    }

    /// Its attributes for the way back. Sending resets SQS's own time and id, so those that depend on them are pinned.
    pub fn attributes_for_retry(&self) -> Attributes {
        let mut attributes = self.message.attributes.clone();
        let requested_at = self.requested_at.unwrap_or(self.message.sent);
        attributes.entry(REQUESTED_AT.into()).or_insert_with(|| requested_at.to_string());
        if self.is_unmarked() || plausible_first_failure(&self.message).is_none() {
            attributes.insert(FIRST_FAILED_AT.into(), self.first_failed_at.to_string());
        }
        if self.is_unmarked() {
            // The redrive policy moved the sweep's first message here, which kept its id.
            attributes.insert(SWEEP_ID.into(), self.message.id.clone());
            // Once the letter is marked, the sender's attributes of these names would be taken for ours.
            for name in [STATUS, REASON, RETRY, UNHEARD, ASKED_AT] {
                attributes.remove(name);
            }
        }
        // If there are more attributes than SQS allows, the sender's are left out.
        let is_the_senders = |name: &str| {
            ![STATUS, REASON, RETRY, FIRST_FAILED_AT, REQUESTED_AT, UNHEARD, SWEEP_ID, ASKED_AT].contains(&name)
        };
        attributes.into_iter().sorted_by_key(|(name, _)| is_the_senders(name)).take(MAX_ATTRIBUTES).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::report::Report;

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    fn message(body: &str, attributes: &[(&str, &str)]) -> Received {
        let attributes = attributes.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Received { body: body.into(), attributes, sent: at("2025-01-02T00:00:00Z"), ..Received::default() }
    }

    fn written(message: &Received, requested_at: Option<&str>, reason: &str, troubles: &[String]) -> Attributes {
        let request = Request { requested_at: requested_at.map(at), ..Request::default() };
        let report = Report::new(Status::Blocked, reason.into());
        let delivery = Delivery { message, request: &request, report: &report, faulty: false, sweep: None };
        attributes(&delivery, true, troubles, at("2025-01-03T00:00:00Z"))
    }

    #[test]
    fn a_first_letter_has_the_five_attributes() {
        let expected = [
            ("status", "blocked"),
            ("reason", "why"),
            ("retry", "true"),
            ("firstFailedAt", "2025-01-03T00:00:00Z"),
            ("requestedAt", "2025-01-02T00:00:00Z"),
        ];
        assert_eq!(written(&message("", &[]), None, "why", &[]), message("", &expected).attributes);
    }

    #[test]
    fn retries_leave_the_times_as_they_were_written() {
        let times = [
            ("firstFailedAt", "2025-01-01T01:00:00.50+01:00"),
            ("requestedAt", "2024-12-31T01:00:00+01:00"),
            ("sweepId", "s"),
        ];
        let again = written(&message("", &times), Some("2024-12-31T00:00:00Z"), "why", &[]);
        assert_eq!([&again["firstFailedAt"], &again["requestedAt"]], [times[0].1, times[1].1]);
        let overruled = written(&message("", &times), Some("2020-01-01T00:00:00Z"), "why", &[]);
        assert_eq!(overruled["requestedAt"], "2020-01-01T00:00:00Z");
    }

    #[test]
    fn a_first_failure_that_is_no_time_or_is_yet_to_come_is_the_senders_own_and_is_replaced() {
        for time in ["yesterday", "2099-01-01T00:00:00Z"] {
            let sent = message("", &[("firstFailedAt", time), ("status", "refused")]);
            assert_eq!(written(&sent, None, "why", &[])["firstFailedAt"], "2025-01-03T00:00:00Z");
            let letter = Letter::read(sent, at("2025-01-03T00:00:00Z"));
            assert_eq!((letter.is_unmarked(), letter.status()), (true, "unsettled"));
            assert_eq!(letter.attributes_for_retry()["firstFailedAt"], "2025-01-02T00:00:00Z");
        }
    }

    #[test]
    fn a_released_letter_that_passed_on_its_senders_first_failure_keeps_its_status_and_reason() {
        let attributes = [
            ("status", "blocked"),
            ("reason", "deletion protection is on"),
            ("retry", "true"),
            ("firstFailedAt", "2099-01-01T00:00:00Z"),
            ("requestedAt", "2025-01-01T00:00:00Z"),
        ];
        let letter = Letter::read(message("", &attributes), at("2025-01-03T00:00:00Z"));
        assert_eq!((letter.status(), letter.reason()), ("blocked", "deletion protection is on"));
        assert_eq!(letter.first_failed_at, at("2025-01-02T00:00:00Z"));
    }

    #[test]
    fn a_letter_keeps_its_mark_when_sqs_does_not_say_when_it_was_sent() {
        let marked = message(
            "",
            &[("firstFailedAt", "2025-01-02T00:00:00Z"), ("requestedAt", "2025-01-01T00:00:00Z"), ("sweepId", "s")],
        );
        let undated = Received { sent: Timestamp::UNIX_EPOCH, ..marked };
        assert_eq!(first_failed_at(&undated), Some(at("2025-01-02T00:00:00Z")));
    }

    #[test]
    fn a_senders_count_of_retries_stops_none_and_its_attributes_do_not_become_ours() {
        let moved = message("", &[("retry", "0"), ("status", "clean"), ("reason", "teardown"), ("team", "shop")]);
        let letter = Letter::read(moved, at("2025-01-03T00:00:00Z"));
        assert!(letter.is_to_be_retried());
        let names = letter.attributes_for_retry().into_keys().collect_vec();
        assert_eq!(names, ["firstFailedAt", "requestedAt", "sweepId", "team"]);
    }

    #[test]
    fn the_reason_starts_with_the_recipient_and_fits_sqs() {
        let letter = written(&message("", &[]), None, &"\0é".repeat(5000), &["no such queue".into()]);
        assert!(letter["reason"].starts_with(r"no such queue; \u{0}é") && letter["reason"].len() <= 4096);
        assert_eq!(letter["unheard"], "true");
    }

    #[test]
    fn marked_and_unmarked_letters_are_retried_until_their_time_is_up() {
        let is_due = |attributes: &[(&str, &str)], now| {
            Letter::read(message("", attributes), at(now)).is_due_for_retry(Duration::from_hours(24), at(now))
        };
        assert!(is_due(&[], "2025-01-02T23:59:59Z") && is_due(&[("retry", "true")], "2025-01-02T23:59:59Z"));
        assert!(!is_due(&[], "2025-01-03T00:00:00Z"));
        let ours = |retry, failed_at| {
            [("retry", retry), ("firstFailedAt", failed_at), ("requestedAt", failed_at), ("sweepId", "s")]
        };
        assert!(is_due(&ours("true", "2025-01-02T00:00:00Z"), "2025-01-02T00:00:01Z"));
        assert!(!is_due(&ours("false", "2025-01-02T00:00:00Z"), "2025-01-02T00:00:01Z"));
        assert!(!is_due(&ours("true", "2025-01-01T00:00:00Z"), "2025-01-02T00:00:01Z"));
    }

    #[test]
    fn a_senders_past_first_failure_or_its_retry_false_stops_no_retry() {
        let now = at("2025-01-02T00:00:01Z");
        for attribute in [("firstFailedAt", "2024-01-01T00:00:00Z"), ("retry", "false")] {
            let letter = Letter::read(message("", &[attribute, ("requestedAt", "2024-01-01T00:00:00Z")]), now);
            assert!(letter.is_unmarked() && letter.is_due_for_retry(Duration::from_hours(24), now), "{attribute:?}");
        }
    }

    #[test]
    fn a_status_is_one_of_ours_whatever_a_sender_writes() {
        let time = "2025-01-02T00:00:00Z";
        let forged = message("", &[("firstFailedAt", time), ("requestedAt", time), ("status", "<!channel>")]);
        assert_eq!(Letter::read(forged, at(time)).status(), "unsettled");
    }

    #[test]
    fn a_sweep_keeps_its_id_through_the_redrive_policy_and_ignores_a_senders_own() {
        let first = Received { id: "first".into(), ..message("", &[("sweepId", "the-senders")]) };
        assert_eq!(sweep_id(&first), "first");
        let attributes = Letter::read(first, at("2025-01-03T00:00:00Z")).attributes_for_retry();
        let mut retry = Received { id: "second".into(), attributes, ..message("", &[]) };
        assert_eq!(sweep_id(&retry), "first");
        retry.attributes.insert("sweepId".into(), "x".repeat(129));
        assert_eq!(sweep_id(&retry), "second");
    }

    #[test]
    fn an_unmarked_letter_keeps_its_envelopes_time_even_with_ten_attributes() {
        let body = r#"{"detail-type": "x", "time": "2025-01-01T00:00:00Z", "detail": {"cluster": "c"}}"#;
        let names: Vec<String> = (0..10).map(|n| format!("a{n}")).collect();
        let crowded = message(body, &names.iter().map(|name| (&**name, "x")).collect_vec());
        let letter = Letter::read(crowded, at("2025-01-03T00:00:00Z"));
        let back = letter.attributes_for_retry();
        assert_eq!((letter.cluster.as_deref(), letter.attribute("a0"), back.len()), (Some("c"), Some("x"), 10));
        assert_eq!([&back["requestedAt"], &back["firstFailedAt"]], ["2025-01-01T00:00:00Z", "2025-01-02T00:00:00Z"]);
    }
}
