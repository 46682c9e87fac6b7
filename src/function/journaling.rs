//! What the function itself tells the journal: where each request came from, and how each delivery ended.

use jiff::{SignedDuration, Timestamp};

use super::incoming::{Incoming, Route};
use super::{Deadlines, Function, InvocationContext};
use crate::formats::request::Sign;
use crate::journal::entry::{Asking, DeliveryEnd, Fact, MAX_TEXT_BYTES, RULES, SweepRef, Via};
use crate::journal::{Journal, NoStore, Origin, Table};
use crate::model::Location;
use crate::model::report::Status;
use crate::plan::{Conclusion, Finding};
use crate::settings::Settings;
use crate::settle::letter;
use crate::text::clip;

/// How long the template's queue keeps a message.
const QUEUE_RETENTION: SignedDuration = SignedDuration::from_hours(14 * 24);
const SESSION_NAME: &str = "cluster-sweeper";
/// STS's limit.
const MAX_SESSION_NAME_LENGTH: usize = 64;

impl Function {
    /// The journal's table, if one is set. It has the settling's deadline, since a delivery's last entries follow its work.
    pub(super) fn table(&self, time: &Deadlines) -> Option<Table> {
        let name = self.settings.journal_table.as_ref()?;
        Some(Table::new(self.cloud.own_account(&self.region, &time.settling), name, self.settings.journal_days))
    }

    pub(super) fn journal(&self, request_id: &str, time: &Deadlines) -> Journal<'_> {
        match self.table(time) {
            Some(table) => Journal::new(table, self.cloud.clock, Some(request_id)),
            None => Journal::new(NoStore, self.cloud.clock, Some(request_id)),
        }
    }

    /// The member role's session name. It leads from a record in CloudTrail to the invocation's entries.
    pub(super) fn session_name(&self, request_id: &str) -> String {
        if self.settings.journal_table.is_none() {
            return SESSION_NAME.into();
        }
        let name = format!("{SESSION_NAME}-{request_id}");
        name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(MAX_SESSION_NAME_LENGTH).collect()
    }
}

impl Incoming {
    /// What the journal is to know of it. `None` if it is no request, or there is no journal.
    pub fn origin(&self, settings: &Settings) -> Option<Origin> {
        if settings.journal_table.is_none() || !matches!(self.route, Route::Sweep(_)) {
            return None;
        }
        let Self { message, request, .. } = self;
        let clipped = |text: &Option<String>| text.as_deref().map(|text| clip(text, MAX_TEXT_BYTES));
        let (via, asked_at) = self.how_and_when_asked();
        // A retry's sender is the function itself, or whoever ran `dlq retry`.
        let sender = clipped(&message.sender_id).filter(|_| via != Via::Retry);
        Some(Origin {
            sweep: SweepRef { id: letter::sweep_id(message).into(), requested_by: sender },
            asking: Asking {
                via,
                message_id: Some(message.id.clone()),
                sender_id: clipped(&message.sender_id),
                reference: clipped(&request.sender.id),
                requested_at: self.requested_at(),
                asked_at,
                vpc_id: self.vpc(),
                scope: request.scope,
                dry_run: self.is_dry_run(settings),
                keeps: request.keep.len(),
                rules: RULES,
                open_until: after(message.sent, QUEUE_RETENTION),
            },
            // A retry may not say when its first message was sent, only that it was not before the request's time.
            not_before: if via == Via::Retry { self.requested_at().min(asked_at) } else { message.sent },
            keep: request.keep.clone(),
            is_the_triggers: request.eks_deletion.is_some(),
            eks: self.eks_past(),
            deleted_by: self.record().and_then(|record| clipped(&record.by)),
        })
    }

    pub(super) fn how_and_when_asked(&self) -> (Via, Timestamp) {
        let message = &self.message;
        // All the events of one deletion count from its record, so that one cancellation ends them all.
        let deleted_at = self.requested_at().min(self.record().map_or(Timestamp::MAX, |record| record.at));
        match (letter::first_failed_at(message), self.request.eks_deletion) {
            (Some(failed_at), None) => (Via::Retry, letter::asked_at(message).unwrap_or(failed_at).min(message.sent)),
            (Some(_), Some(_)) => (Via::Retry, deleted_at),
            (None, Some(Sign::CaughtUp)) => (Via::Audit, deleted_at),
            (None, Some(Sign::DeletionSucceeded)) => (Via::EksCompletion, deleted_at),
            (None, Some(Sign::Call | Sign::DeletionStarted)) => (Via::EksEvent, deleted_at),
            (None, None) => (Via::Message, message.sent),
        }
    }
}

impl InvocationContext<'_> {
    /// The last moment at which the request can come back by itself. `None` if it will not.
    pub fn open_until(&self, incoming: &Incoming, status: Status) -> Option<Timestamp> {
        let now = self.function.cloud.clock.now();
        let until = match status {
            Status::Waiting => after(incoming.message.sent, QUEUE_RETENTION),
            Status::Blocked | Status::Exhausted => {
                let first_failed_at = letter::first_failed_at(&incoming.message).unwrap_or(now).min(now);
                first_failed_at + self.function.settings.retry_for
            }
            _ => return None,
        };
        (until > now).then_some(until)
    }

    pub async fn record_delivery(
        &self,
        incoming: &Incoming,
        location: &Location,
        conclusion: &Conclusion,
    ) -> Result<(), Finding> {
        let Some(origin) = incoming.origin(&self.function.settings) else {
            return Ok(());
        };
        let status = self.status_of(incoming, conclusion);
        let end = DeliveryEnd::of(conclusion, status, self.open_until(incoming, status));
        let sweep = SweepRef { id: origin.sweep.id.clone(), requested_by: conclusion.requested_by.clone() };
        self.journal.record(&location.of(&incoming.request.cluster), vec![sweep], Fact::Delivery(end)).await.map(drop)
    }
}

/// An event that was written by hand can have any time.
fn after(time: Timestamp, span: SignedDuration) -> Timestamp {
    time.checked_add(span).unwrap_or(Timestamp::MAX)
}
