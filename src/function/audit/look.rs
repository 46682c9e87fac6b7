//! One task of an audit: the orphans and the EKS clusters of one account and region.

use jiff::Timestamp;

use super::roll_call::RollCall;
use super::{Auditor, Progress, table_failure};
use crate::audit;
use crate::audit::findings::{LookResult, Survey};
use crate::audit::records::Outcome;
use crate::aws::Aws;
use crate::function::log::Level;
use crate::model::Location;
use crate::model::message::Received;
use crate::model::report::Unread;
use crate::plan::{ClusterSelector, Ending, Finding};
use crate::share::Batch;

/// After this many deliveries, throttling or an error of AWS's is recorded like any other failure.
const MAX_DELIVERIES: u32 = 3;
/// The rest of the time is the roll call's, so that a region which is too large to scan still has one.
const SCANS_SHARE_OF_TIME: f64 = 0.75;

/// A roll call that failed is listed among the unread kinds, under this name.
const DELETIONS: &str = "eks-deletion";

/// What one delivery of the task learned.
struct Attempt {
    look: LookResult,
    roll_call: RollCall,
}

impl Attempt {
    fn without_a_roll_call(look: LookResult) -> Self {
        Self { look, roll_call: RollCall::default() }
    }
}

impl Auditor<'_> {
    pub(super) async fn look(
        &self,
        audit: Timestamp,
        location: &Location,
        message: &Received,
    ) -> Result<Progress, String> {
        let attempt = match message.receives {
            // Every earlier delivery crashed or timed out, or the last would have recorded something.
            receives if receives > MAX_DELIVERIES => Attempt::without_a_roll_call(LookResult::RegionUnread(
                "the look there never ended: see the function's log".into(),
            )),
            receives => match self.attempt(location, receives < MAX_DELIVERIES).await {
                Ok(attempt) => attempt,
                Err(fault) => return Ok(Progress::PutOff(fault.reason)),
            },
        };
        let Attempt { look, roll_call } = attempt;
        if let LookResult::AccountUnread(why) | LookResult::RegionUnread(why) = &look {
            let place = Location::in_words([location]);
            self.say(Level::Warn, message, &format!("the audit could not read {place}: {why}"));
        }
        let outcome = Outcome { location: location.clone(), look, lost_deletions: roll_call.lost_deletions };
        self.archive.add_outcome(audit, &outcome).await.map_err(table_failure)?;
        // The roster goes last: until it is written, the next roll call finds the same deletions again.
        if let Some(roster) = roll_call.roster {
            self.archive.add_roster(location, &roster).await.map_err(table_failure)?;
        }
        Ok(Progress::Done)
    }

    /// Fails only with a fault that may pass, and only if the task `may_come_back`. Any other failure is recorded.
    async fn attempt(&self, location: &Location, may_come_back: bool) -> Result<Attempt, Finding> {
        let is_worth_a_retry = |failure: &Finding| may_come_back && failure.ending == Ending::Fault;
        let aws = match self.visit.reach(location).await {
            Ok(aws) => aws.at_half_pace(),
            Err(failure) if is_worth_a_retry(&failure) => return Err(failure),
            Err(failure) => return Ok(Attempt::without_a_roll_call(LookResult::AccountUnread(failure.reason))),
        };
        let mut look = match self.scan(&aws, location).await {
            Ok(survey) => LookResult::Read(survey),
            Err(failure) if is_worth_a_retry(&failure) => return Err(failure),
            Err(failure) => LookResult::RegionUnread(failure.reason),
        };
        let roll_call = self.call_the_roll(&aws, location).await;
        let roll_call = roll_call.unwrap_or_else(|failure| RollCall { failure: Some(failure), ..RollCall::default() });
        if let Some(failure) = roll_call.failure.clone() {
            if is_worth_a_retry(&failure) {
                return Err(failure);
            }
            // The orphans that were found still count. A region that is unread anyway keeps the scan's reason.
            if let LookResult::Read(survey) = &mut look {
                survey.unread_kinds.push(Unread { kind: DELETIONS.into(), reason: failure.reason });
            }
        }
        Ok(Attempt { look, roll_call })
    }

    async fn scan(&self, aws: &Aws, location: &Location) -> Result<Survey, Finding> {
        let function = self.visit.function;
        let (keep_tags, extras) = (function.settings.keep_tags.clone(), function.settings.extras.clone());
        let any_cluster = ClusterSelector { keep_tags, extras, ..ClusterSelector::default() };
        let batch = Batch::new(&aws.within(aws.deadline().left().mul_f64(SCANS_SHARE_OF_TIME)), function.cloud.clock);
        let survey = audit::orphans(&batch, location, &function.settings.policy, &any_cluster).await;
        survey.map_err(|obstacle| Finding::of(&obstacle, "the scan failed:"))
    }
}
