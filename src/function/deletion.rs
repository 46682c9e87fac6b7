//! Finds out from AWS which deletion an event tells of.
//!
//! Anyone who may send to the queue can write an event, so it is worth no more than a plain request: its VPC narrows
//! the sweep. That the cluster was on EKS, its issuer, and who deleted it come only from EKS and from CloudTrail.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::InvocationContext;
use super::incoming::Incoming;
use crate::aws::{Aws, AwsError};
use crate::formats::request::Sign;
use crate::journal::Search;
use crate::model::Location;
use crate::model::cluster::EksPast;
use crate::model::event_history::{Deletion, SAME_MOMENT, USUAL_DELAY};
use crate::plan::{Ending, Finding};
use crate::settle::letter;
use crate::share::EventHistory;

/// How long before one of EKS's own events the deletion can have been asked for.
const LONGEST_DELETION: SignedDuration = SignedDuration::from_hours(7 * 24);
/// How long a batch waits for the history, if an event cannot be swept without its record, and otherwise.
const PATIENCE_IF_NEEDED: Duration = Duration::from_secs(30);
const PATIENCE_OTHERWISE: Duration = Duration::from_millis(1500);
/// Neither wait takes more than this share of the time that is left.
const SHARE_OF_TIME: f64 = 0.25;

/// What AWS has shown of an event's deletion.
#[derive(Default)]
pub struct Trace {
    /// What EKS showed while it was deleting the cluster, to this delivery or an earlier one.
    seen: Option<EksPast>,
    pub record: Option<Deletion>,
    /// The history lacks the record, and may only be late.
    pub awaits_its_record: bool,
}

impl Trace {
    pub fn past(&self) -> Option<EksPast> {
        self.record.as_ref().map(Deletion::past).or(self.seen.clone())
    }
}

impl InvocationContext<'_> {
    /// Notes in `incoming` what is known of its deletion, if it is an event. An error means that the sweep must not
    /// start yet: by its name alone, it could take a namesake's resources.
    pub(super) async fn trace_deletion(
        &self,
        aws: &Aws,
        history: &EventHistory,
        location: &Location,
        incoming: &Incoming,
    ) -> Result<(), Finding> {
        let Some(sign) = incoming.request.eks_deletion else { return Ok(()) };
        let seen = match incoming.request.vpc_id {
            Some(_) => None,
            None => self.seen_in_eks(aws, location, incoming).await?,
        };
        let vpc = incoming.request.vpc_id.clone().or_else(|| seen.as_ref()?.vpc.clone());
        let issuer = seen.as_ref().and_then(|past| past.oidc_issuer.as_ref());
        let is_the_same_cluster = |record: &Deletion| {
            let has_another_issuer = issuer.zip(record.oidc_issuer.as_ref()).is_some_and(|(ours, its)| ours != its);
            (vpc.is_none() || record.vpc == vpc) && !has_another_issuer
        };

        let needs_its_record = vpc.is_none() || self.may_have_been_cancelled(location, incoming, sign).await?;
        let patience = if needs_its_record { PATIENCE_IF_NEEDED } else { PATIENCE_OTHERWISE };
        let aws = aws.within(patience.min(aws.deadline().left().mul_f64(SHARE_OF_TIME)));
        let (cluster, dated) = (&incoming.request.cluster, incoming.requested_at());
        let span = span_of_its_record(sign, dated, vpc.is_some());
        let found = history.newest_deletion(&aws, cluster, span, is_the_same_cluster).await;

        let is_recent = self.function.cloud.clock.now().duration_since(dated) < USUAL_DELAY;
        let awaits_its_record = is_recent && found.as_ref().map_or_else(|error| !error.is_final(), Option::is_none);
        let record = found.clone().unwrap_or_default().filter(|record| record.vpc.is_some());
        incoming.trace.get_or_init(|| Trace { seen, record, awaits_its_record });
        if !needs_its_record || incoming.record().is_some() {
            return Ok(());
        }
        found.map_err(|error| history_failure(&error))?;
        let reason = match incoming.vpc() {
            None => "the event names no VPC, and neither EKS nor CloudTrail's event history gives it yet",
            Some(_) => {
                "a cancellation may be of this deletion, and CloudTrail's event history does not say yet when that began"
            }
        };
        Err(Finding { ending: Ending::Waiting, reason: reason.into() })
    }

    /// Whether there is a cancellation that only the deletion's record can tell from one of an earlier namesake.
    ///
    /// Every other event is dated when its deletion began.
    async fn may_have_been_cancelled(
        &self,
        location: &Location,
        incoming: &Incoming,
        sign: Sign,
    ) -> Result<bool, Finding> {
        if sign != Sign::DeletionSucceeded {
            return Ok(false);
        }
        let (place, dated) = (location.of(&incoming.request.cluster), incoming.requested_at());
        let cancellations = self.journal.read(Search::Cancellations(&place)).await?.entries;
        Ok(cancellations.iter().any(|entry| (dated - LONGEST_DELETION..dated).contains(&entry.at)))
    }

    /// What EKS shows of the event's cluster, or showed to an earlier delivery.
    async fn seen_in_eks(
        &self,
        aws: &Aws,
        location: &Location,
        incoming: &Incoming,
    ) -> Result<Option<EksPast>, Finding> {
        let dated = incoming.requested_at();
        let place = location.of(&incoming.request.cluster);
        let ledger = self.journal.ledger(&place, dated.min(incoming.message.sent) - SAME_MOMENT).await?;
        let mut recorded =
            ledger.sweeps.get(letter::sweep_id(&incoming.message)).into_iter().flat_map(|record| &record.on_eks);
        if let Some(past) = recorded.find(|past| past.vpc.is_some()) {
            return Ok(Some(past.clone()));
        }
        let answer = aws.eks_cluster(&incoming.request.cluster).await;
        let cluster = answer.map_err(|error| Finding::of(&error.obstacle(), "the cluster's VPC could not be read:"))?;
        Ok(cluster.filter(|eks| eks.is_deleting() && eks.created <= Some(dated)).map(|eks| eks.past()))
    }
}

/// An event that has its VPC and marks the deletion's start looks only at its own moment. If its record is late, it
/// then takes neither the caller nor the cancellation of an earlier namesake.
fn span_of_its_record(sign: Sign, dated: Timestamp, has_its_vpc: bool) -> RangeInclusive<Timestamp> {
    match sign {
        Sign::DeletionStarted if !has_its_vpc => dated - LONGEST_DELETION..=dated + SAME_MOMENT,
        Sign::DeletionStarted | Sign::Call | Sign::CaughtUp => dated - SAME_MOMENT..=dated + SAME_MOMENT,
        Sign::DeletionSucceeded => dated - LONGEST_DELETION..=dated,
    }
}

pub fn history_failure(error: &AwsError) -> Finding {
    Finding::of(&error.obstacle(), "CloudTrail's event history could not be read:")
}
