//! Runs the function's own sweep for a command, in any number of accounts and regions.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};

use super::session::Session;
use super::targets::Target;
use crate::model::Location;
use crate::model::report::{Report, Status};
use crate::plan::{Conclusion, Finding};
use crate::share::EventHistory;
use crate::sweep::{Event, SweepContext, SweepRequest, sweep};
use crate::time::Deadline;

/// Each account and region has rate limits of its own, so this bounds only the command's memory.
pub const CONCURRENT_LOCATIONS: usize = 16;

/// Hears of each event, with the position of the request that it belongs to.
type Listener<'a> = &'a dyn Fn(usize, Event);

impl Session<'_> {
    /// Returns each request's conclusion, in the requests' order.
    pub async fn sweep(
        &self,
        requests: &[(&Target, SweepRequest)],
        deadline: &Deadline,
        listener: Listener<'_>,
    ) -> Vec<Conclusion> {
        let mut by_location: BTreeMap<&Location, Vec<(usize, SweepRequest)>> = BTreeMap::new();
        for (position, (target, request)) in requests.iter().enumerate() {
            by_location.entry(&target.location).or_default().push((position, request.clone()));
        }
        let sweeps = stream::iter(by_location)
            .map(|(location, requests)| self.sweep_location(location, requests, deadline, listener))
            .buffer_unordered(CONCURRENT_LOCATIONS);
        let only_reads = requests.iter().all(|(_, request)| request.dry_run);
        let activity = if only_reads { "Reading the account" } else { "Sweeping" };
        let mut conclusions = self.with_progress(activity, sweeps.concat()).await;
        conclusions.sort_by_key(|(position, _)| *position);
        conclusions.into_iter().map(|(_, conclusion)| conclusion).collect()
    }

    async fn sweep_location(
        &self,
        location: &Location,
        requests: Vec<(usize, SweepRequest)>,
        deadline: &Deadline,
        listener: Listener<'_>,
    ) -> Vec<(usize, Conclusion)> {
        let aws = match self.reach(location, deadline).await {
            Ok(aws) => aws,
            Err(obstacle) => {
                let finding = Finding::of(&obstacle, "the role");
                // What an earlier sweep of the request removed has still to be reported.
                let unswept = |request: SweepRequest| Conclusion { plan: request.earlier, ..finding.clone().into() };
                return requests.into_iter().map(|(position, request)| (position, unswept(request))).collect();
            }
        };
        let (positions, requests): (Vec<usize>, Vec<SweepRequest>) = requests.into_iter().unzip();
        let caches = self.caches_of(location);
        let context = SweepContext {
            aws,
            location: location.clone(),
            journal: self.local_journal.clone(),
            clock: self.cloud.clock,
            history: EventHistory::new(self.aws_clock, &caches.history),
            caches,
            policy: &self.policy,
            wait: deadline.left(),
            listener: Box::new(|index, event| listener(positions[index], event)),
            span: tracing::Span::none(),
        };
        sweep(context, requests).map(|(index, conclusion)| (positions[index], conclusion)).collect().await
    }
}

pub fn report(Target { location, spec, .. }: &Target, conclusion: &Conclusion) -> Report {
    let status = if conclusion.is_forecast { Status::Reported } else { Status::of(conclusion.finding.ending) };
    Report {
        cluster: Some(spec.cluster.clone()),
        account: Some(location.account.clone()),
        region: Some(location.region.clone()),
        vpc_id: spec.vpc.clone(),
        ..Report::of(conclusion, status)
    }
}
