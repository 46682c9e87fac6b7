//! `cancel`: ends a cluster's sweeps that have been asked for so far.

use itertools::Itertools;
use serde_json::json;

use super::args::Cancel;
use super::{Access, Filter};
use crate::cli::exit::{Exit, Failure};
use crate::cli::layout;
use crate::cli::session::{Opener, Session};
use crate::journal::Search;
use crate::journal::entry::Fact;
use crate::journal::open::{LONGEST_SILENCE, OpenSweep, open_sweeps};
use crate::model::cluster::Place;
use crate::plan::Finding;
use crate::text::{counted, few};

pub async fn run(opener: &Opener<'_>, args: &Cancel) -> Result<Exit, Failure> {
    let filter = Filter::new(Some(&args.cluster), &args.source)?;
    let access = Access::open(opener, &args.source).await?;
    // The entry says who cancelled, so even the local file needs credentials here.
    let session = match &access.session {
        Some(session) => session,
        None => &opener.for_reading().await?,
    };
    let place = filter.place_near(session).expect("the command names a cluster");

    // The cancellation is written whatever the journal shows, since a request may still be on its way.
    let open =
        access.open_sweeps_at(&place).await.inspect_err(|failure| access.warn(&failure.reason)).unwrap_or_default();
    let (sweeps, by) = (open.iter().map(OpenSweep::sweep).collect(), session.identity.arn.clone());
    let entries = access.journal.record(&place, sweeps, Fact::Cancellation { by }).await?;

    let open = if args.source.local {
        open
    } else {
        open.into_iter().chain(cancel_on_this_machine(session, &place).await).collect()
    };
    let ids = open.iter().map(|sweep| &sweep.id).collect_vec();
    let Place { account, region, cluster } = &place;
    let result = json!({
        "account": account, "region": region, "cluster": cluster,
        "at": entries[0].at, "by": session.identity.arn, "sweeps": ids,
    });
    access.show(&result, || layout::paragraph(&text(&place, ids.len())));
    if open.is_empty() {
        fail_if_open_elsewhere(&access, &place).await?;
    }
    Ok(Exit::Clean)
}

/// Cancels the sweeps that the command `clean` has open here, which the table knows nothing of, and returns them.
async fn cancel_on_this_machine(session: &Session<'_>, place: &Place) -> Vec<OpenSweep> {
    let journal = &session.local_journal;
    let now = journal.clock.now();
    // The local journal warns of its own failures.
    let found = journal.read(Search::Cluster { place, since: now - LONGEST_SILENCE }).await.unwrap_or_default();
    let open = open_sweeps(&found.entries, now);
    if !open.is_empty() {
        let cancellation = Fact::Cancellation { by: session.identity.arn.clone() };
        _ = journal.record(place, open.iter().map(OpenSweep::sweep).collect(), cancellation).await;
    }
    open
}

impl Access<'_> {
    /// One cluster's open sweeps. Unlike a search of all clusters, it misses not even the latest entry.
    pub(super) async fn open_sweeps_at(&self, place: &Place) -> Result<Vec<OpenSweep>, Finding> {
        let entries = self.read(Search::Cluster { place, since: self.now() - LONGEST_SILENCE }).await?;
        Ok(open_sweeps(&entries, self.now()))
    }
}

fn text(place: &Place, open: usize) -> String {
    match open {
        0 => format!("No open sweep of {place} was seen. Any request for it that is still in a queue is cancelled."),
        _ => format!(
            "Cancelled {} of {place}, and any request for it that is still in a queue. \
             A wave that has begun will finish.",
            counted(open, "open sweep")
        ),
    }
}

/// Whoever left out `--account` must not be left believing that the sweep has been stopped.
async fn fail_if_open_elsewhere(access: &Access<'_>, place: &Place) -> Result<(), Failure> {
    let namesakes = Filter { cluster: Some(place.cluster.clone()), ..Filter::default() };
    let open = access.open_sweeps(&namesakes).await.unwrap_or_else(|failure| {
        access.warn(&format!("cannot tell whether a sweep of that name is open elsewhere: {}", failure.reason));
        Vec::new()
    });
    let elsewhere = open.iter().filter(|sweep| sweep.place != *place && sweep.cancelled_by.is_none());
    match few(elsewhere.map(|sweep| sweep.place.to_string()).unique(), "; ") {
        places if places.is_empty() => Ok(()),
        places => Err(Failure::new(format!("a sweep of that name is open elsewhere, and goes on: {places}"))
            .hint("to cancel it, pass its --account and --cluster-region")),
    }
}
