//! `status`: the sweeps that are open.

use itertools::Itertools;
use jiff::Timestamp;

use super::{Access, Filter, args};
use crate::cli::exit::{Exit, Failure};
use crate::cli::session::Opener;
use crate::cli::{layout, render};
use crate::journal::open::{LONGEST_SILENCE, OpenSweep, open_sweeps};
use crate::model::report::Status;
use crate::plan::Finding;

pub async fn run(opener: &Opener<'_>, args: &args::Status) -> Result<Exit, Failure> {
    let filter = Filter::new(args.cluster.as_ref(), &args.source)?;
    let access = Access::open_for_reading(opener, &args.source).await?;
    let open = access.open_sweeps(&filter).await?;
    access.show(&open, || match &open[..] {
        [] => "No open sweeps. A request that has not been delivered yet is not in the journal.".into(),
        _ => open.iter().map(|sweep| text(sweep, access.now())).join("\n\n"),
    });
    Ok(Exit::Clean)
}

impl Access<'_> {
    pub(super) async fn open_sweeps(&self, filter: &Filter) -> Result<Vec<OpenSweep>, Finding> {
        let entries = self.read_all(filter, self.now() - LONGEST_SILENCE, self.journal.end_of_search()).await?;
        Ok(open_sweeps(&entries, self.now()))
    }
}

fn text(sweep: &OpenSweep, now: Timestamp) -> String {
    let ago = |time| format!("{} ago", render::age(now.duration_since(time)));
    let place = [Some(&*sweep.place.account), Some(&*sweep.place.region), sweep.vpc_id.as_deref()];
    let asker = sweep.requested_by.as_ref().map(|who| format!(" by {who}")).unwrap_or_default();
    let status = match sweep.status {
        None => "in its first delivery".to_owned(),
        Some(Status::Waiting) => format!("waiting after delivery {}", sweep.deliveries),
        Some(status) => format!("{} after delivery {}, and dead-lettered", status.name(), sweep.deliveries),
    };
    let cancellation =
        sweep.cancelled_by.as_ref().map(|who| format!("at its next delivery or wave: cancelled by {who}"));
    let fields = [
        ("sweep", sweep.id.clone()),
        ("where", place.into_iter().flatten().join(", ")),
        ("asked", format!("{}{asker}", ago(sweep.since))),
        ("status", format!("{status}; last active {}", ago(sweep.last_active_at))),
        ("reason", sweep.reason.clone().unwrap_or_default()),
        ("ends", cancellation.unwrap_or_default()),
    ];
    layout::record(&render::paint(render::BOLD, &sweep.place.cluster), &fields)
}
