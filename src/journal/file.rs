//! The journal in a local file, one entry to a line.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use super::Unreadable;
use super::entry::{Entry, Fact};
use super::store::{Found, Search, Store};
use crate::model::{Obstacle, Severity};

/// Another command holds the lock only while it reads the file or adds a line, unless it has been suspended.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const LOCK_PAUSE: Duration = Duration::from_millis(10);

pub struct LocalFile {
    pub path: PathBuf,
    /// What is left of the time that the whole command may spend waiting for the lock.
    patience: Cell<Duration>,
}

impl LocalFile {
    pub fn at(path: PathBuf) -> Self {
        Self { path, patience: LOCK_PATIENCE.into() }
    }

    /// Takes a lock, or else goes on without it, since each entry is appended in one write.
    async fn try_to_lock(&self, try_lock: impl Fn() -> Result<(), TryLockError>) {
        while matches!(try_lock(), Err(TryLockError::WouldBlock)) && !self.patience.get().is_zero() {
            self.patience.update(|left| left.saturating_sub(LOCK_PAUSE));
            tokio::time::sleep(LOCK_PAUSE).await;
        }
    }
    /// The file under `$XDG_STATE_HOME`, or under its default in the home folder.
    pub fn of_this_user() -> Result<Self, String> {
        let folders = Xdg::new().map_err(|error| error.to_string())?;
        let state = folders.state_dir().expect("the XDG convention has a folder for state");
        Ok(Self::at(state.join("cluster-sweeper").join("journal.jsonl")))
    }

    async fn add_line(&self, line: &str) -> io::Result<()> {
        fs::create_dir_all(self.path.parent().expect("the file is in a folder"))?;
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.open(&self.path)?;
        // The lock keeps other commands out until the file is closed.
        self.try_to_lock(|| file.try_lock()).await;
        let start = if ends_in_mid_line(&mut file)? { "\n" } else { "" };
        file.write_all(format!("{start}{line}\n").as_bytes())?;
        file.sync_data()
    }

    async fn search(&self, search: Search<'_>) -> io::Result<Found> {
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Found::default()),
            opened => opened?,
        };
        self.try_to_lock(|| file.try_lock_shared()).await;
        let (mut found, word) = (Found::default(), word_in_every_match(search));
        for (index, line) in BufReader::new(file).split(b'\n').enumerate() {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            if line.trim().is_empty() || !line.contains(word) {
                continue;
            }
            match Entry::parse(&line) {
                Ok(entry) if matches(search, &entry) => found.entries.push(entry),
                Ok(_) => {}
                Err(why) => {
                    let description = format!("line {} of {}: {why}", index + 1, self.path.display());
                    found.unreadable.push(Unreadable { description, ordinary_entry_at: None });
                }
            }
        }
        Ok(found)
    }

    fn obstacle(&self, error: io::Error) -> Obstacle {
        Obstacle::new(Severity::Blocked, format!("{}: {error}", self.path.display()))
    }
}

/// Whether a crash has cut the last line short.
fn ends_in_mid_line(file: &mut File) -> io::Result<bool> {
    if file.metadata()?.len() == 0 {
        return Ok(false);
    }
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}

/// A line without this word need not be parsed, which keeps a long file quick to search.
fn word_in_every_match<'a>(search: Search<'a>) -> &'a str {
    match search {
        Search::Cluster { place, .. } | Search::KeepLists { place, .. } => &place.cluster,
        Search::Cancellations(_) => "cancellation",
        Search::Everything { .. } => "",
    }
}

fn matches(search: Search, entry: &Entry) -> bool {
    let is_cancellation = matches!(entry.fact, Fact::Cancellation { .. });
    match search {
        Search::Cluster { place, since } => entry.place == *place && (entry.at >= since || is_cancellation),
        Search::Cancellations(place) => entry.place == *place && is_cancellation,
        Search::KeepLists { place, since } => {
            entry.place == *place && entry.at >= since && matches!(entry.fact, Fact::Keep { .. })
        }
        Search::Everything { since, until } => (since..=until).contains(&entry.at),
    }
}

impl Store for LocalFile {
    fn append<'a>(&'a self, entry: &'a Entry) -> LocalBoxFuture<'a, Result<(), Obstacle>> {
        async move { self.add_line(&entry.to_json()).await.map_err(|error| self.obstacle(error)) }.boxed_local()
    }

    fn read<'a>(&'a self, search: Search<'a>) -> LocalBoxFuture<'a, Result<Found, Obstacle>> {
        async move { self.search(search).await.map_err(|error| self.obstacle(error)) }.boxed_local()
    }
}
