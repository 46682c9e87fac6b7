//! Finds out what EKS's own events leave out: the deleted cluster's VPC and its OIDC issuer.

use super::Visit;
use super::incoming::Incoming;
use crate::aws::Aws;
use crate::journal::Search;
use crate::journal::deletion::{Deletion, LONGEST_DELETION, SAME_MOMENT};
use crate::journal::memory::Memory;
use crate::model::Location;
use crate::model::cluster::EksPast;
use crate::plan::{Ending, Finding};
use crate::request::Sign;

/// The delivery at which an event stops waiting for its VPC. That is after some five minutes.
const DELIVERY_THAT_SWEEPS_BY_NAME: u32 = 10;

impl Visit<'_> {
    /// Notes in `incoming` what is known of its deletion, since a sweep without a VPC could take a namesake's resources.
    ///
    /// An error means that the sweep must not start yet. A dry run removes nothing, so it goes on with what is known.
    pub(super) async fn trace_deletion(
        &self,
        aws: &Aws,
        location: &Location,
        incoming: &Incoming,
    ) -> Result<(), Finding> {
        let mut deletion = Deletion::known_only_by_time(incoming.requested_at());
        let traced = match incoming.request.eks_deletion.as_ref().map(|deletion| deletion.sign) {
            Some(Sign::Call | Sign::Audit) | None => return Ok(()),
            Some(sign) => self.ask_the_journal_and_eks(aws, location, incoming, sign, &mut deletion).await,
        };
        incoming.deletion.get_or_init(|| deletion);
        if incoming.is_dry_run(&self.function.settings) {
            return Ok(());
        }
        traced?;
        if incoming.vpc().is_none() && self.may_yet_learn_the_vpc(incoming) {
            let reason = "the event names no VPC, and waits for another event of this deletion that does".into();
            return Err(Finding { ending: Ending::Waiting, reason });
        }
        Ok(())
    }

    async fn ask_the_journal_and_eks(
        &self,
        aws: &Aws,
        location: &Location,
        incoming: &Incoming,
        sign: Sign,
        deletion: &mut Deletion,
    ) -> Result<(), Finding> {
        let dated = incoming.requested_at();
        if let Some(journal) = &self.journal {
            let (place, since) = (location.of(&incoming.request.cluster), dated - LONGEST_DELETION - SAME_MOMENT);
            let mut memory = Memory::default();
            memory.extend(journal.read(Search::Cluster { place: &place, since }).await?.whole()?);
            *deletion = match sign {
                Sign::DeletionSucceeded => Deletion::that_ended_at(dated, &memory),
                Sign::DeletionStarted | Sign::Call | Sign::Audit => Deletion::that_started_at(dated, &memory),
            };
        }
        if deletion.past.vpc.is_none() {
            deletion.learn(past_while_deleting(aws, incoming).await?.unwrap_or_default());
        }
        Ok(())
    }

    /// Events come in any order, and all at once after a pause, so the one with the VPC may not be recorded yet.
    fn may_yet_learn_the_vpc(&self, incoming: &Incoming) -> bool {
        let last_delivery = DELIVERY_THAT_SWEEPS_BY_NAME.min(self.function.settings.max_receives);
        self.journal.is_some() && incoming.message.receives < last_delivery
    }
}

/// What EKS shows of the event's cluster. `None` if it has gone, or if a newer one has its name.
async fn past_while_deleting(aws: &Aws, incoming: &Incoming) -> Result<Option<EksPast>, Finding> {
    let answer = aws.eks_cluster(&incoming.request.cluster).await;
    let cluster = answer.map_err(|error| Finding::of(&error.obstacle(), "the cluster's VPC could not be read:"))?;
    let being_deleted = cluster.filter(|eks| eks.is_deleting() && eks.created <= Some(incoming.requested_at()));
    Ok(being_deleted.map(|eks| eks.past()))
}
