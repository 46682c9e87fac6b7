//! Counts the tasks that are at work, and decides how long one of them waits for the others.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::time::Deadline;

/// Long enough for every task that is ready to run to have done so.
const MOMENT: Duration = Duration::from_millis(1);
const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// No wait for other tasks takes more than this share of the time that is left.
const SHARE_OF_TIME_LEFT: f64 = 0.25;

/// How long a shared read waits for more tasks to join it. The dearer the read, the longer.
#[derive(Clone, Copy)]
pub struct BatchingWindow {
    /// Counted from the last arrival. This is all that one stuck request can cost another at each shared read.
    pub per_absent_task: Duration,
    pub at_most: Duration,
}

impl BatchingWindow {
    pub const fn millis(per_absent_task: u64, at_most: u64) -> Self {
        Self { per_absent_task: Duration::from_millis(per_absent_task), at_most: Duration::from_millis(at_most) }
    }
}

#[derive(Clone)]
pub struct ActiveTasks {
    size: Rc<Cell<usize>>,
    deadline: Deadline,
}

/// Counts as one task until it is dropped.
pub struct TaskGuard(Rc<Cell<usize>>);

impl TaskGuard {
    pub fn take(counter: &Rc<Cell<usize>>) -> Self {
        counter.update(|count| count + 1);
        Self(counter.clone())
    }
}

impl Drop for TaskGuard {
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}

impl ActiveTasks {
    pub fn new(deadline: &Deadline) -> Self {
        Self { size: Rc::default(), deadline: deadline.clone() }
    }

    pub fn join(&self) -> TaskGuard {
        TaskGuard::take(&self.size)
    }

    /// At least one, since whoever asks is there.
    pub fn size(&self) -> usize {
        self.size.get().max(1)
    }

    /// Waits until all have come, or `is_enough` says so, or the window ends. `present` counts those who have come.
    pub async fn gather(&self, window: BatchingWindow, present: impl Fn() -> usize, is_enough: impl Fn() -> bool) {
        let longest = window.at_most.min(self.deadline.left().mul_f64(SHARE_OF_TIME_LEFT));
        let started = Instant::now();
        let (mut last_count, mut last_arrival) = (0, started);
        sleep(MOMENT).await;
        loop {
            if present() > last_count {
                (last_count, last_arrival) = (present(), Instant::now());
            }
            let absent = self.size().saturating_sub(present()) as u32;
            let has_waited_enough =
                last_arrival.elapsed() >= window.per_absent_task * absent || started.elapsed() >= longest;
            if has_waited_enough || is_enough() || self.deadline.left().is_zero() {
                return;
            }
            sleep(CHECK_INTERVAL).await;
        }
    }
}
