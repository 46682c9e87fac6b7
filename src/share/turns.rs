//! Lets only as many changes begin as the rate limits can soon admit.
//!
//! A wave reads its evidence and its proof once it has its turn. If every request did so at once, most would then
//! stand in the pacer's line until all that they had read was too old to act on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Batch;
use crate::model::call::Bucket;

/// The waves under way hold as many calls as a bucket admits in a burst and this long.
const WINDOW: Duration = Duration::from_secs(10);
/// A wave may always be this large, so that an ordinary cluster needs only one for each kind.
const MIN_SHARE: usize = 4;
/// A budget can be set so high that it limits nothing.
const MAX_ROOM: usize = 1 << 20;

pub struct Turns {
    batch: Batch,
    /// Each has a permit for every call that may be under way, by the bucket's name.
    lines: RefCell<HashMap<&'static str, Arc<Semaphore>>>,
}

impl Turns {
    pub fn new(batch: &Batch) -> Self {
        Self { batch: batch.clone(), lines: RefCell::default() }
    }

    /// The most calls that one request's wave may make from the bucket: an equal part of the room.
    pub fn fair_share(&self, bucket: &Bucket) -> usize {
        let room = self.room(bucket);
        (room / self.batch.tasks.size()).max(MIN_SHARE).min(room)
    }

    /// Waits for room for this many calls from each bucket, first come first served. It lasts until it is dropped.
    ///
    /// A wave joins all its lines at one instant. So any two waves stand in the same order in every line, and neither
    /// can hold what the other waits for while waiting for what the other holds.
    pub async fn take(&self, calls: &[(&Bucket, usize)]) -> Vec<OwnedSemaphorePermit> {
        let permits = calls.iter().map(|(bucket, count)| self.line(bucket).acquire_many_owned(*count as u32));
        // Without this, tokio may make a task that has run for long give way between two of the lines.
        let permits = tokio::task::unconstrained(join_all(permits)).await;
        permits.into_iter().flatten().collect()
    }

    fn room(&self, bucket: &Bucket) -> usize {
        self.batch.aws.allowance(bucket, WINDOW).min(MAX_ROOM)
    }

    fn line(&self, bucket: &Bucket) -> Arc<Semaphore> {
        self.lines
            .borrow_mut()
            .entry(bucket.name)
            .or_insert_with(|| Arc::new(Semaphore::new(self.room(bucket))))
            .clone()
    }
}
