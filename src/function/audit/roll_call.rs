//! Compares a region's EKS clusters with the last audit's, and asks for the sweeps that lost events would have.

use jiff::Timestamp;

use super::Auditor;
use crate::audit::roster::{Roster, SeenCluster, Trace};
use crate::aws::{Aws, AwsError};
use crate::function::log::{Level, Subject};
use crate::journal::Search;
use crate::model::Location;
use crate::model::cluster::{EksPast, Place};
use crate::model::message::Outgoing;
use crate::plan::Finding;
use crate::request;

#[derive(Default)]
pub struct RollCall {
    /// The clusters that are there now. `None` after any failure, so that the last roster stands.
    pub roster: Option<Roster>,
    /// The clusters whose sweeps have been asked for.
    pub lost_deletions: Vec<Place>,
    pub failure: Option<Finding>,
}

/// What has become of a cluster that is no longer in EKS's list.
enum Whereabouts {
    StillThere,
    /// Its event arrived, or a person has decided about it.
    Handled,
    /// Its event was lost, and the audit has asked for its sweep.
    Lost,
}

impl Auditor<'_> {
    /// Fails if the two lists cannot be had. A failure about one cluster does not hold up the others.
    pub(super) async fn call_the_roll(&self, aws: &Aws, location: &Location) -> Result<RollCall, Finding> {
        let clusters = aws.eks_clusters().await.map_err(eks_unread)?;
        let mut roster = Roster {
            seen_at: self.archive.clock.now(),
            had_trigger: self.visit.function.settings.has_eks_trigger,
            clusters: clusters.into_iter().filter_map(|(name, cluster)| SeenCluster::of(name, cluster)).collect(),
        };
        let mut call = RollCall::default();
        if let Some(last) = self.roster_to_compare_with(location).await? {
            let missing: Vec<SeenCluster> = last.missing_from(&roster).cloned().collect();
            for cluster in missing {
                let place = location.of(&cluster.name);
                match self.follow_up(aws, &place, &cluster, last.seen_at).await {
                    Ok(Whereabouts::StillThere) => roster.clusters.push(cluster),
                    Ok(Whereabouts::Handled) => {}
                    Ok(Whereabouts::Lost) => call.lost_deletions.push(place),
                    Err(failure) => call.failure = Some(failure),
                }
            }
        }
        call.roster = call.failure.is_none().then_some(roster);
        Ok(call)
    }

    async fn follow_up(
        &self,
        aws: &Aws,
        place: &Place,
        cluster: &SeenCluster,
        seen_at: Timestamp,
    ) -> Result<Whereabouts, Finding> {
        // A list that changes while it is paged through can leave a cluster out, so EKS is asked by name too.
        if !cluster.has_gone(aws.eks_cluster(&cluster.name).await.map_err(eks_unread)?.as_ref()) {
            return Ok(Whereabouts::StillThere);
        }
        let search = Search::Cluster { place, since: cluster.earliest_deletion(seen_at) };
        match cluster.trace_in(&self.journal.read(search).await?.whole()?, seen_at) {
            Trace::Event => Ok(Whereabouts::Handled),
            Trace::Overruled => {
                self.warn(place, None, "is not swept by the audit, since a cancellation or a keep list came first");
                Ok(Whereabouts::Handled)
            }
            Trace::AuditsRequest => Ok(Whereabouts::Lost),
            Trace::None => {
                self.request_sweep(place, cluster, seen_at).await?;
                Ok(Whereabouts::Lost)
            }
        }
    }

    /// `None` unless the EKS trigger was on then, and is on now.
    async fn roster_to_compare_with(&self, location: &Location) -> Result<Option<Roster>, Finding> {
        if !self.visit.function.settings.has_eks_trigger {
            return Ok(None);
        }
        let last = self.archive.last_roster(location).await;
        let last = last.map_err(|why| Finding::of(&why, "the last audit's EKS clusters could not be read:"))?;
        Ok(last.filter(|roster| roster.had_trigger))
    }

    async fn request_sweep(&self, place: &Place, cluster: &SeenCluster, seen_at: Timestamp) -> Result<(), Finding> {
        let function = self.visit.function;
        let past = EksPast { vpc: Some(cluster.vpc_id.clone()), oidc_issuer: cluster.oidc_issuer.clone() };
        let event = Outgoing { body: &request::audits_event(place, &past, seen_at), ..Outgoing::default() };
        let home = function.cloud.own_account(&function.region, &self.visit.time.work);
        let sent = home.send_message(&function.settings.queue_url, &event).await;
        let id =
            sent.map_err(|error| Finding::of(&error.obstacle(), &format!("the sweep of {place} was not requested:")))?;
        self.warn(place, Some(&id), "the audit has asked for its sweep");
        Ok(())
    }

    fn warn(&self, place: &Place, message_id: Option<&str>, consequence: &str) {
        let subject = Subject { message_id, cluster: Some(&place.cluster) };
        self.visit.function.log.say(
            Level::Warn,
            subject,
            &format!("{place} was deleted with no event, and {consequence}"),
        );
    }
}

fn eks_unread(error: AwsError) -> Finding {
    Finding::of(&error.obstacle(), "EKS's clusters could not be read:")
}
