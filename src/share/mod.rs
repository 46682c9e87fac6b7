//! What the requests of one batch share in one account and region: reads, proofs and the rate limits.
//!
//! Each request is swept by a task of its own, so that none waits for another's slow call. To spend few calls all the
//! same, a task that needs a read waits a moment for others that may need it too, and one call then serves them all.

mod event_history;
mod proofs;
mod reads;
mod sleep;
mod tasks;
mod turns;

use crate::aws::Aws;
use crate::time::Clock;
pub use event_history::{EventHistory, HistoryCache};
pub use proofs::Proofs;
pub use reads::SharedRead;
pub use tasks::{ActiveTasks, BatchingWindow, TaskGuard};
pub use turns::Turns;

/// What a shared reader needs of its batch.
#[derive(Clone)]
pub struct Batch {
    pub aws: Aws,
    pub clock: Clock,
    pub tasks: ActiveTasks,
    pub history: EventHistory,
}

impl Batch {
    pub fn new(aws: &Aws, clock: Clock) -> Self {
        Self {
            aws: aws.clone(),
            clock,
            tasks: ActiveTasks::new(aws.deadline()),
            history: EventHistory::new(clock, &HistoryCache::default()),
        }
    }
}
