//! From an ending to a status, and from a status to what happens to the message. Pure.

use std::time::Duration;

use super::letter;
use crate::model::message::Received;
use crate::model::report::Status;
use crate::plan::{Conclusion, Ending, Retry};

/// How many deliveries `Retry::Briefly` stands for.
const PATIENT_DELIVERIES: u32 = 3;
const LONGEST_DELAY: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notified {
    All,
    /// A recipient can never be reached.
    Never,
    /// A recipient may be reached later.
    NotYet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Acknowledge,
    Redeliver { back_off: bool },
    DeadLetter { retry: bool },
}

pub fn status(conclusion: &Conclusion, receives: u32, max_receives: u32) -> Status {
    let ending = conclusion.finding.ending;
    // Without a journal, every delivery is taken to have seen the hold.
    let deliveries_held = conclusion.deliveries_held.filter(|_| ending == Ending::Held);
    let is_worth_waiting = match conclusion.retry() {
        Retry::Never => false,
        Retry::Briefly => deliveries_held.map_or(receives, |earlier| earlier + 1) <= PATIENT_DELIVERIES,
        Retry::UntilTheLimit => true,
    };
    match ending {
        _ if conclusion.is_forecast => Status::Reported,
        _ if !is_worth_waiting => Status::of(ending),
        _ if receives < max_receives => Status::Waiting,
        Ending::NodesRemain => Status::Refused,
        _ => Status::Exhausted,
    }
}

/// A retried request reports again only with news, or where the last report never arrived.
pub fn owes_report(status: Status, message: &Received) -> bool {
    // Publishing `ignored` could loop, since reports that are routed back to us are ignored.
    !matches!(status, Status::Waiting | Status::Ignored) && !letter::has_reported(message, status)
}

/// A function in report mode must not let a workflow believe that its cluster was swept.
pub fn task_succeeds(status: Status, asked_for_dry_run: bool) -> bool {
    status == Status::Clean || status == Status::Reported && asked_for_dry_run
}

pub fn disposition(status: Status, faulty: bool, heard: Notified) -> Disposition {
    match (heard, status) {
        (Notified::NotYet, _) => Disposition::Redeliver { back_off: true },
        (_, Status::Waiting) => Disposition::Redeliver { back_off: faulty },
        (Notified::Never, _) | (_, Status::Refused | Status::Invalid) => Disposition::DeadLetter { retry: false },
        (_, Status::Blocked | Status::Exhausted) => Disposition::DeadLetter { retry: true },
        (_, Status::Clean | Status::Reported | Status::Ignored | Status::Superseded) => Disposition::Acknowledge,
    }
}

/// `jitter` is from 0 to 1.
pub fn delay(back_off: bool, receives: u32, jitter: f64) -> Duration {
    let doublings = if back_off { receives.saturating_sub(1).min(4) } else { 0 };
    (Duration::from_secs_f64(20.0 + 20.0 * jitter) * 2u32.pow(doublings)).min(LONGEST_DELAY)
}

#[cfg(test)]
mod tests {
    use super::Disposition::*;
    use super::*;
    use crate::plan::Finding;

    fn ended(ending: Ending) -> Conclusion {
        Finding { ending, reason: String::new() }.into()
    }

    #[test]
    fn with_a_journal_patience_starts_with_the_hold() {
        let after =
            |held, receives| status(&Conclusion { deliveries_held: Some(held), ..ended(Ending::Held) }, receives, 60);
        assert_eq!([after(0, 30), after(2, 32)], [Status::Waiting; 2]);
        assert_eq!([after(3, 33), after(4, 1)], [Status::Blocked; 2]);
    }

    #[test]
    fn the_delivery_number_decides_when_waiting_ends() {
        for (ending, receives, expected) in [
            (Ending::Held, 3, Status::Waiting),
            (Ending::Held, 4, Status::Blocked),
            (Ending::Held, 6, Status::Blocked),
            (Ending::Rejected, 3, Status::Waiting),
            (Ending::Rejected, 4, Status::Blocked),
            (Ending::Blocked, 1, Status::Blocked),
            (Ending::Waiting, 5, Status::Waiting),
            (Ending::Waiting, 6, Status::Exhausted),
            (Ending::Fault, 7, Status::Exhausted),
            (Ending::NodesRemain, 5, Status::Waiting),
            (Ending::NodesRemain, 6, Status::Refused),
            (Ending::Clean, 6, Status::Clean),
            (Ending::Superseded, 1, Status::Superseded),
            (Ending::Refused, 1, Status::Refused),
        ] {
            assert_eq!(status(&ended(ending), receives, 6), expected, "{ending:?} at {receives}");
            assert_eq!(status(&Conclusion { is_forecast: true, ..ended(ending) }, receives, 6), Status::Reported);
        }
    }

    #[test]
    fn only_a_heard_and_finished_request_is_acknowledged() {
        for (status, when_heard) in [
            (Status::Clean, Acknowledge),
            (Status::Reported, Acknowledge),
            (Status::Ignored, Acknowledge),
            (Status::Superseded, Acknowledge),
            (Status::Blocked, DeadLetter { retry: true }),
            (Status::Exhausted, DeadLetter { retry: true }),
            (Status::Refused, DeadLetter { retry: false }),
            (Status::Invalid, DeadLetter { retry: false }),
        ] {
            assert_eq!(disposition(status, false, Notified::All), when_heard);
            assert_eq!(disposition(status, false, Notified::Never), DeadLetter { retry: false });
            assert_eq!(disposition(status, false, Notified::NotYet), Redeliver { back_off: true });
        }
        assert_eq!(disposition(Status::Waiting, false, Notified::All), Redeliver { back_off: false });
        assert_eq!(disposition(Status::Waiting, true, Notified::All), Redeliver { back_off: true });
    }

    #[test]
    fn a_retry_reports_only_news() {
        let mut message = Received::default();
        message.attributes.insert("status".into(), "blocked".into());
        assert!(owes_report(Status::Blocked, &message), "on a first message, the attribute is the sender's own");

        message.attributes.insert("firstFailedAt".into(), message.sent.to_string());
        message.attributes.insert("requestedAt".into(), message.sent.to_string());
        message.attributes.insert("sweepId".into(), "s".into());
        assert!(!owes_report(Status::Blocked, &message));
        assert!(owes_report(Status::Clean, &message));
        assert!(!owes_report(Status::Waiting, &message) && !owes_report(Status::Ignored, &message));
        message.attributes.insert("unheard".into(), "true".into());
        assert!(owes_report(Status::Blocked, &message));
    }

    #[test]
    fn report_mode_fails_a_task_that_asked_for_a_sweep() {
        assert!(task_succeeds(Status::Clean, false) && task_succeeds(Status::Reported, true));
        assert!(!task_succeeds(Status::Reported, false) && !task_succeeds(Status::Refused, true));
    }

    #[test]
    fn delays_grow_only_for_faults() {
        let seconds = |back_off, receives, jitter| delay(back_off, receives, jitter).as_secs();
        assert_eq!([seconds(false, 50, 0.0), seconds(false, 50, 0.5), seconds(false, 1, 1.0)], [20, 30, 40]);
        assert_eq!([1, 2, 3, 4, 5, 1000].map(|receives| seconds(true, receives, 0.0)), [20, 40, 80, 160, 300, 300]);
    }
}
