//! The one interface to the journal, wherever it is kept.

use std::cell::Cell;
use std::rc::Rc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};

use super::entry::{Entry, Fact, SweepRef, VERSION};
use super::ledger::Ledger;
use crate::model::cluster::Place;
use crate::model::{Obstacle, Severity};
use crate::plan::Finding;
use crate::time::Clock;

/// How far the clock of a machine that wrote an entry may be ahead of ours.
const CLOCK_ALLOWANCE: SignedDuration = SignedDuration::from_hours(1);

/// A place that keeps entries. It can neither change nor delete one.
#[async_trait(?Send)]
pub trait Store {
    /// Once this succeeds, the entry outlives a crash.
    async fn append(&self, entry: &Entry) -> Result<(), Obstacle>;

    /// Hands over the entries one by one, each cluster's in the order of their writing, and returns the unreadable.
    async fn read(&self, search: Search<'_>, take: Take<'_>) -> Result<Vec<Unreadable>, Obstacle>;
}

pub type Take<'a> = &'a mut dyn FnMut(Entry);

/// For running with no journal, as `sam local invoke` does. It stores nothing.
pub struct NoStore;

#[async_trait(?Send)]
impl Store for NoStore {
    async fn append(&self, _: &Entry) -> Result<(), Obstacle> {
        Ok(())
    }

    async fn read(&self, _: Search<'_>, _: Take<'_>) -> Result<Vec<Unreadable>, Obstacle> {
        Ok(Vec::new())
    }
}

#[derive(Clone, Copy)]
pub enum Search<'a> {
    /// One cluster's entries since a time, and all its cancellations. It misses none whose writing has ended.
    Cluster { place: &'a Place, since: Timestamp },
    /// The cancellations alone.
    Cancellations(&'a Place),
    /// One cluster's keep lists since a time. They can be long, so a table gives them to no other search of a cluster.
    KeepLists { place: &'a Place, since: Timestamp },
    /// Every cluster's entries in a span of time. In a table, the last second's may be missing.
    Everything { since: Timestamp, until: Timestamp },
}

#[derive(Default)]
pub struct Found {
    pub entries: Vec<Entry>,
    pub unreadable: Vec<Unreadable>,
}

/// An entry that could not be read.
pub struct Unreadable {
    /// Where it is, and why.
    pub description: String,
    /// When it was written, if its position shows that it is neither a cancellation nor a keep list.
    pub ordinary_entry_at: Option<Timestamp>,
}

/// A store, and what one invocation or command puts on each entry that it writes.
#[derive(Clone)]
pub struct Journal<'a> {
    store: Rc<dyn Store + 'a>,
    pub clock: Clock,
    invocation: Option<String>,
    /// Random, so that two writers' entries never have the same id.
    writer: u64,
    entries_written: Rc<Cell<u32>>,
}

impl<'a> Journal<'a> {
    pub fn new(store: impl Store + 'a, clock: Clock, invocation: Option<&str>) -> Self {
        let (invocation, writer) = (invocation.map(Into::into), fastrand::u64(..));
        Self { store: Rc::new(store), clock, invocation, writer, entries_written: Rc::default() }
    }

    /// Writes a fact, and returns the entries that hold it.
    pub async fn record(&self, place: &Place, sweeps: Vec<SweepRef>, fact: Fact) -> Result<Vec<Entry>, Finding> {
        let number = self.entries_written.replace(self.entries_written.get() + 1);
        let parts = Entry {
            version: VERSION,
            at: self.clock.now(),
            id: format!("{:016x}-{number:06}", self.writer),
            place: place.clone(),
            sweeps,
            invocation: self.invocation.clone(),
            fact,
        }
        .into_parts();
        for part in &parts {
            self.store.append(part).await.map_err(|why| Finding::of(&why, "the journal could not be written:"))?;
        }
        Ok(parts)
    }

    /// The time at which to end a search for all that has been written. It is ahead of now, as a writer's clock may be.
    pub fn end_of_search(&self) -> Timestamp {
        self.clock.now() + CLOCK_ALLOWANCE
    }

    /// The entries come in the order of their times.
    pub async fn read(&self, search: Search<'_>) -> Result<Found, Finding> {
        let mut entries = Vec::new();
        let unreadable = self.store.read(search, &mut |entry| entries.push(entry)).await.map_err(|why| unread(&why))?;
        entries.sort_by(|a, b| (a.at, &a.id).cmp(&(b.at, &b.id)));
        Ok(Found { entries, unreadable })
    }

    /// What one cluster's entries since a time say of its sweeps. Those that cannot be read are passed over.
    pub async fn ledger(&self, place: &Place, since: Timestamp) -> Result<Ledger, Finding> {
        let (mut ledger, search) = (Ledger::default(), Search::Cluster { place, since });
        self.store.read(search, &mut |entry| ledger.add(&entry)).await.map_err(|why| unread(&why))?;
        Ok(ledger)
    }

    /// Reads for a sweep, and so fails on an unreadable entry that may be a cancellation or a keep list.
    pub async fn read_for_a_sweep(&self, search: Search<'_>, take: Take<'_>) -> Result<Vec<Unreadable>, Finding> {
        let unreadable = self.store.read(search, take).await.map_err(|why| unread(&why))?;
        match unreadable.iter().find(|entry| entry.ordinary_entry_at.is_none()) {
            Some(entry) => Err(unread(&Obstacle::new(Severity::Blocked, &entry.description))),
            None => Ok(unreadable),
        }
    }
}

fn unread(obstacle: &Obstacle) -> Finding {
    Finding::of(obstacle, "the journal could not be read:")
}
