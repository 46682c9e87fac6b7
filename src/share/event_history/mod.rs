//! The one reader of CloudTrail's event history, which a whole batch shares.
//!
//! Its rate limit is so low that ninety days of a busy account take minutes to read. So one task reads at a time, it
//! reads no further than its answer, and what was read serves later deliveries too. Each method takes the asker's own
//! `aws`, whose deadline says how long that asker will wait.

mod deletions;
mod makers;

use std::cell::RefCell;
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{Mutex, MutexGuard};

use crate::aws::cloudtrail::{EventPage, LOOKUP_EVENTS, Lookup};
use crate::aws::{self, Aws, AwsError};
use crate::model::call::Cause;
use crate::time::Clock;

/// A cache that no batch has used for this long is dropped. It outlasts the hourly retry.
const CACHE_LIFETIME: SignedDuration = SignedDuration::from_mins(90);

/// What is kept of one account's and region's history from one batch to the next. A record never changes.
#[derive(Clone, Default)]
pub struct HistoryCache(Rc<RefCell<Records>>);

#[derive(Default)]
struct Records {
    deletions: deletions::Cache,
    makers: makers::Cache,
    last_read_at: Option<Timestamp>,
}

impl HistoryCache {
    pub fn is_worth_keeping(&self, now: Timestamp) -> bool {
        self.0.borrow().last_read_at.is_some_and(|at| now.duration_since(at) < CACHE_LIFETIME)
    }
}

#[derive(Clone)]
pub struct EventHistory(Rc<Shared>);

struct Shared {
    clock: Clock,
    cache: HistoryCache,
    /// Held by the task that reads a page.
    turn: Mutex<()>,
    /// Once a call has failed, nobody else in the batch spends time on another.
    failure: RefCell<Option<AwsError>>,
    deletions: RefCell<deletions::Reading>,
    makers: RefCell<makers::Asked>,
}

impl EventHistory {
    pub fn new(clock: Clock, cache: &HistoryCache) -> Self {
        Self(Rc::new(Shared {
            clock,
            cache: cache.clone(),
            turn: Mutex::default(),
            failure: RefCell::default(),
            deletions: RefCell::new(deletions::Reading::new(clock.now())),
            makers: RefCell::default(),
        }))
    }

    /// Why some asker of this batch got no answer, if one got none.
    pub fn failure(&self) -> Option<AwsError> {
        self.0.failure.borrow().clone()
    }

    async fn take_turn(&self, aws: &Aws) -> aws::Result<MutexGuard<'_, ()>> {
        let turn = aws.deadline().allow(self.0.turn.lock()).await;
        turn.ok_or_else(|| self.0.failure.borrow_mut().get_or_insert(AwsError::late(&LOOKUP_EVENTS)).clone())
    }

    async fn read_page(&self, aws: &Aws, lookup: &Lookup) -> aws::Result<EventPage> {
        // Where only time ran out, another asker may have more.
        if let Some(failure) = self.failure().filter(|failure| failure.cause != Cause::Late) {
            return Err(failure);
        }
        let page = aws.lookup_events(lookup).await;
        match &page {
            Ok(_) => self.0.cache.0.borrow_mut().last_read_at = Some(self.0.clock.now()),
            Err(error) => *self.0.failure.borrow_mut() = Some(error.clone()),
        }
        page
    }
}
