//! What `clean` itself tells the journal: who asked, what it waits for, and how it ended.

use jiff::Timestamp;

use super::{Cleaner, Cluster, Next, may_pass};
use crate::cli::targets::Target;
use crate::journal::Origin;
use crate::journal::entry::{Asking, DeliveryEnd, Fact, RULES, SweepRef, Via};
use crate::model::report::{Report, Status};
use crate::plan::Conclusion;

pub fn new_sweep_id() -> String {
    format!("clean-{:016x}", fastrand::u64(..))
}

impl Cleaner<'_> {
    fn sweep_entry(&self, cluster: &Cluster) -> SweepRef {
        SweepRef { id: cluster.sweep_id.clone(), requested_by: Some(self.session.identity.arn.clone()) }
    }

    /// A command that is killed records no end, so its sweeps count as open until its timeout.
    fn open_until(&self) -> Timestamp {
        self.session.cloud.clock.now() + self.deadline.left()
    }

    pub(super) fn origin(&self, cluster: &Cluster) -> Origin {
        let Target { spec, requested_at, .. } = &cluster.target;
        let asking = Asking {
            via: Via::Command,
            message_id: None,
            sender_id: None,
            reference: None,
            requested_at: *requested_at,
            asked_at: self.started_at,
            vpc_id: spec.vpc.clone(),
            scope: spec.scope,
            dry_run: false,
            keeps: spec.keep.ids().count(),
            rules: RULES,
            open_until: self.open_until(),
        };
        // The trigger never reads the local journal, so a keep list would do no good there.
        let (eks, keep) = (None, Vec::new());
        Origin {
            sweep: self.sweep_entry(cluster),
            asking,
            not_before: self.started_at,
            eks,
            deleted_by: None,
            keep,
            is_the_triggers: false,
        }
    }

    /// Records each new reason to wait. `conclusions` are those of the clusters that have just been swept.
    pub(super) async fn record_waits(&self, conclusions: &[Conclusion]) {
        for (cluster, conclusion) in self.due_for(Next::Sweep).zip(conclusions) {
            let is_news = cluster.conclusion.as_ref().is_none_or(|last| last.finding != conclusion.finding);
            if may_pass(conclusion) && is_news {
                let end = DeliveryEnd::of(conclusion, Status::Waiting, Some(self.open_until()));
                self.record(cluster, end).await;
            }
        }
    }

    /// `reports` are those of the clusters that have a conclusion.
    pub(super) async fn record_ends(&self, reports: &[Report]) {
        let concluded = self.clusters.iter().filter_map(|c| Some((c, c.conclusion.as_ref()?)));
        for ((cluster, conclusion), report) in concluded.zip(reports) {
            let end = DeliveryEnd { reason: report.reason.clone(), ..DeliveryEnd::of(conclusion, report.status, None) };
            self.record(cluster, end).await;
        }
    }

    async fn record(&self, cluster: &Cluster, end: DeliveryEnd) {
        let place = cluster.target.location.of(&cluster.target.spec.cluster);
        // The local journal warns of its own failures.
        _ = self.session.local_journal.record(&place, vec![self.sweep_entry(cluster)], Fact::Delivery(end)).await;
    }
}
