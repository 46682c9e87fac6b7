//! The commands that work on the journal, and how they find it.

pub mod args;
pub mod cancel;
mod csv;
mod filter;
pub mod history;
pub mod progress;
pub mod restore;
pub mod status;

use std::time::Duration;

use jiff::Timestamp;

use super::exit::Failure;
use super::session::{Opener, Session};
use super::{layout, local_journal, render};
use crate::journal::entry::Entry;
use crate::journal::{Journal, Search};
use crate::model::cluster::Place;
use crate::model::text::{counted, few, printable};
use crate::plan::Finding;
use crate::sandbox::Stack;
use crate::time::Clock;
use args::Source;
use filter::Filter;

/// The journal that a command works on.
struct Access<'a> {
    opener: &'a Opener<'a>,
    journal: Journal<'a>,
    /// With the table's account and region. The local file needs no credentials.
    session: Option<Session<'a>>,
}

impl<'a> Access<'a> {
    async fn open(opener: &'a Opener<'a>, source: &Source) -> Result<Self, Failure> {
        if source.local {
            let file = local_journal::file(opener.sandbox.as_ref()).map_err(Failure::new)?;
            opener.console.note(&printable(&format!("Journal {}", file.path.display())));
            let clock = opener.sandbox.as_ref().map_or(Clock::System, |sandbox| sandbox.world().clock);
            return Ok(Self { opener, journal: Journal::new(file, clock, None), session: None });
        }
        let session = opener.for_reading().await?;
        if let Some(sandbox) = &session.sandbox {
            fill_the_simulated_table(&Stack::new(sandbox)).await;
        }
        let journal = journal_in(&session, &source.stack, source.journal_table.as_deref()).await;
        let journal = journal.map_err(|failure| {
            failure.hint("name the deployed stack with --stack, or pass --journal-table or --local")
        })?;
        Ok(Self { opener, journal, session: Some(session) })
    }

    fn now(&self) -> Timestamp {
        self.journal.clock.now()
    }

    /// The entries in the order of their times. It warns of those that cannot be read.
    async fn read(&self, search: Search<'_>) -> Result<Vec<Entry>, Finding> {
        let found = match &self.session {
            Some(session) => session.with_progress("Reading the journal", self.journal.read(search)).await?,
            None => self.journal.read(search).await?,
        };
        if !found.unreadable.is_empty() {
            let records = counted(found.unreadable.len(), "record");
            self.warn(&format!("{records} of the journal could not be read: {}", few(&found.unreadable, "; ")));
        }
        Ok(found.entries)
    }

    /// The entries since a time, of every cluster that `filter` lets through.
    async fn read_all(&self, filter: &Filter, since: Timestamp, until: Timestamp) -> Result<Vec<Entry>, Finding> {
        let mut entries = self.read(Search::Everything { since, until }).await?;
        entries.retain(|entry| filter.picks(&entry.place));
        Ok(entries)
    }

    /// The one place that `filter` means in a table: that of the function, unless it says otherwise.
    fn place_in_table(&self, filter: &Filter) -> Option<Place> {
        filter.place_near(self.session.as_ref()?)
    }

    fn warn(&self, text: &str) {
        self.opener.console.note(&layout::wrap(&printable(text), "warning: ", "  "));
    }

    fn show(&self, json: &impl serde::Serialize, text: impl FnOnce() -> String) {
        self.opener.console.print(&if self.opener.global.json { render::json(json) } else { text() });
    }
}

/// The journal in the table of that name, or else in the stack's.
async fn journal_in<'a>(session: &Session<'a>, stack: &str, table: Option<&str>) -> Result<Journal<'a>, Failure> {
    Ok(Journal::new(session.journal_table(stack, table).await?, session.aws_clock, None))
}

/// One sweep ends and another is held, and three hours pass, so that there is something to look at.
pub async fn fill_the_simulated_table(stack: &Stack) {
    if stack.sandbox.world().is_unused() {
        // The delays' jitter and the entries' ids would otherwise change the output from run to run.
        fastrand::seed(1);
        stack.send(r#"{"cluster": "shop-staging"}"#);
        stack.send(r#"{"cluster": "payments-old"}"#);
        stack.drain().await;
        tokio::time::sleep(Duration::from_hours(3)).await;
    }
}
