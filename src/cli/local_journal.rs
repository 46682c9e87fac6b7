//! The journal of `clean`: a local file that the command can do without.

use std::cell::Cell;

use async_trait::async_trait;

use super::Console;
use super::backend::Backend;
use crate::journal::entry::Entry;
use crate::journal::{Journal, LocalFile, NoStore, Search, Store, Take, Unreadable};
use crate::model::Obstacle;
use crate::text::printable;

/// The journal for a command that sweeps. Nothing that is asked of it fails.
pub fn for_sweeping<'a>(console: &'a dyn Console, backend: &dyn Backend) -> Journal<'a> {
    match backend.local_journal() {
        Err(_) if backend.is_simulated() => Journal::new(NoStore, backend.clock(), None),
        file => Journal::new(Dispensable { file, console, has_warned: Cell::new(false) }, backend.clock(), None),
    }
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

#[async_trait(?Send)]
impl Store for Dispensable<'_> {
    async fn append(&self, entry: &Entry) -> Result<(), Obstacle> {
        match &self.file {
            Ok(file) => file.append(entry).await.unwrap_or_else(|obstacle| self.warn(&obstacle.why)),
            Err(why) => self.warn(why),
        }
        Ok(())
    }

    /// A line that a crash cut short is passed over: its change was never made.
    async fn read(&self, search: Search<'_>, take: Take<'_>) -> Result<Vec<Unreadable>, Obstacle> {
        if let Ok(file) = &self.file
            && let Err(obstacle) = file.read(search, take).await
        {
            self.warn(&obstacle.why);
        }
        Ok(Vec::new())
    }
}
