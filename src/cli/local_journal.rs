//! The journal of `clean`: a local file that the command can do without.

use std::cell::Cell;

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use super::Console;
use crate::journal::entry::Entry;
use crate::journal::{Found, Journal, LocalFile, Search, Store};
use crate::model::Obstacle;
use crate::model::text::printable;
use crate::sandbox::Sandbox;
use crate::time::Clock;

/// The user's own file. A simulated command never touches that one.
pub fn file(sandbox: Option<&Sandbox>) -> Result<LocalFile, String> {
    let Some(sandbox) = sandbox else { return LocalFile::of_this_user() };
    let path = sandbox.world().local_journal.clone();
    path.map(LocalFile::at).ok_or("--sandbox keeps no local journal".into())
}

/// The journal for a command that sweeps. Nothing that is asked of it fails.
pub fn for_sweeping<'a>(console: &'a dyn Console, sandbox: Option<&Sandbox>, clock: Clock) -> Option<Journal<'a>> {
    let file = file(sandbox);
    let is_wanted = sandbox.is_none() || file.is_ok();
    is_wanted.then(|| Journal::new(Dispensable { file, console, has_warned: Cell::new(false) }, clock, None))
}

/// Turns the file's failures into one warning, since `clean` has to work in a read-only container.
struct Dispensable<'a> {
    file: Result<LocalFile, String>,
    console: &'a dyn Console,
    has_warned: Cell<bool>,
}

impl Dispensable<'_> {
    fn warn(&self, why: &str) {
        if !self.has_warned.replace(true) {
            let advice = "set XDG_STATE_HOME to a folder that can be written";
            self.console.note(&format!("warning: going on without the local journal ({}); {advice}", printable(why)));
        }
    }
}

impl Store for Dispensable<'_> {
    fn append<'a>(&'a self, entry: &'a Entry) -> LocalBoxFuture<'a, Result<(), Obstacle>> {
        async move {
            match &self.file {
                Ok(file) => file.append(entry).await.unwrap_or_else(|obstacle| self.warn(&obstacle.why)),
                Err(why) => self.warn(why),
            }
            Ok(())
        }
        .boxed_local()
    }

    fn read<'a>(&'a self, search: Search<'a>) -> LocalBoxFuture<'a, Result<Found, Obstacle>> {
        async move {
            let Ok(file) = &self.file else { return Ok(Found::default()) };
            let found = file.read(search).await.inspect_err(|obstacle| self.warn(&obstacle.why)).unwrap_or_default();
            // A line that a crash cut short is passed over: its change was never made.
            Ok(Found { entries: found.entries, unreadable: Vec::new() })
        }
        .boxed_local()
    }
}
