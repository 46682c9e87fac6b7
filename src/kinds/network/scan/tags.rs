//! Reads the tags of one kind of resource for a whole batch, in calls that are as full as they can be.
//!
//! Each task reads what it needs, and fills each call up with what others need. So no task waits for a scan that is
//! larger than its own, a failure touches only the tasks that needed those tags, and every answer is kept.

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use futures::future::try_join_all;
use itertools::Itertools;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::aws::{self, Aws};
use crate::kinds::network::aws::TAGS_PER_CALL;
use crate::kinds::network::inventory::{ElbKind, ElbResource, Identity};
use crate::kinds::network::listing::TagsRead;
use crate::model::ResourceId;
use crate::model::call::Cause;
use crate::plan::freshness::Seen;
use crate::share::{Batch, BatchingWindow, SharedRead, TaskGuard};

/// How long a call that is not full waits for more ids.
const WINDOW: BatchingWindow = BatchingWindow::millis(100, 3000);
/// One task's calls in flight. The pacer, not this, sets the rate.
const CONCURRENT_CALLS: usize = 4;
/// A listing this recent is used again to see which of a call's resources has gone.
const LISTING_REUSE: Duration = Duration::from_secs(10);

pub type TagAnswer = Seen<TagsRead>;

pub struct TagReader {
    kind: ElbKind,
    batch: Batch,
    answers: RefCell<HashMap<Identity, TagAnswer>>,
    /// What some task needs and none is reading yet.
    wanted: RefCell<BTreeSet<Identity>>,
    in_flight: RefCell<HashSet<Identity>>,
    call_ended: Notify,
    tasks_reading: Rc<Cell<usize>>,
    listing: SharedRead<(), HashSet<ResourceId>>,
    /// When a task last came with resources to read.
    found_at: Cell<Instant>,
}

/// What one task still needs.
struct Need<'a> {
    aws: &'a Aws,
    since: Instant,
    /// Those that it has not yet put into a call, or seen another task put into one.
    /// Every task of a batch may need thousands, so they are references into the shared listing.
    unclaimed: RefCell<Vec<&'a ElbResource>>,
    /// Successful calls, less failed ones.
    credit: Cell<isize>,
    /// Cleared once a call is denied, since that may have been for another task's resource.
    fills_calls_up: Cell<bool>,
}

/// Marks the resources of one call as being read, until it ends in whatever way.
struct Claim<'a> {
    reader: &'a TagReader,
    resources: Vec<Identity>,
    /// The first this many are the task's own.
    own: usize,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut in_flight = self.reader.in_flight.borrow_mut();
        for resource in &self.resources {
            in_flight.remove(resource);
        }
        self.reader.call_ended.notify_waiters();
    }
}

impl TagReader {
    pub fn new(kind: ElbKind, batch: &Batch) -> Self {
        let (answers, wanted, in_flight, call_ended, tasks_reading) = Default::default();
        let listing = SharedRead::new(&batch.tasks, BatchingWindow::millis(0, 0));
        let (batch, found_at) = (batch.clone(), Instant::now().into());
        Self { kind, batch, answers, wanted, in_flight, call_ended, tasks_reading, listing, found_at }
    }

    /// The latest answer about a resource in this delivery.
    pub fn answer(&self, resource: &Identity) -> Option<Ref<'_, TagAnswer>> {
        Ref::filter_map(self.answers.borrow(), |answers| answers.get(resource)).ok()
    }

    /// Sees to it that each resource has an answer from a call that began no earlier than `since`.
    pub async fn read(&self, aws: &Aws, mut resources: Vec<&ElbResource>, since: Instant) -> aws::Result<()> {
        let _guard = TaskGuard::take(&self.tasks_reading);
        self.found_at.set(Instant::now());
        let need = Need { aws, since, unclaimed: RefCell::default(), credit: 0.into(), fills_calls_up: true.into() };
        loop {
            resources.retain(|resource| !self.has_answer(&resource.identity(), since));
            if resources.is_empty() {
                return Ok(());
            }
            self.want(&need, &resources);
            try_join_all((0..CONCURRENT_CALLS).map(|_| self.make_calls(&need))).await?;
            // Other tasks may be reading the rest. Whatever they fail to read is ours again in the next round.
            for resource in &resources {
                while self.in_flight.borrow().contains(&resource.identity()) {
                    self.call_ended.notified().await;
                }
            }
        }
    }

    fn has_answer(&self, resource: &Identity, since: Instant) -> bool {
        self.answer(resource).is_some_and(|answer| answer.at >= since)
    }

    fn want<'a>(&self, need: &Need<'a>, resources: &[&'a ElbResource]) {
        let in_flight = self.in_flight.borrow();
        for resource in resources.iter().rev().filter(|resource| !in_flight.contains(&resource.identity())) {
            self.wanted.borrow_mut().insert(resource.identity());
            need.unclaimed.borrow_mut().push(resource);
        }
    }

    /// Makes one call after another, until every resource that the task needs has been claimed.
    async fn make_calls(&self, need: &Need<'_>) -> aws::Result<()> {
        loop {
            if !self.is_time_to_call(need) {
                self.batch.tasks.gather(WINDOW, || self.tasks_reading.get(), || self.is_time_to_call(need)).await;
            }
            let Some(claim) = self.claim(need) else { return Ok(()) };
            let Err(error) = self.read_claimed(need.aws, &claim.resources).await else {
                need.credit.update(|credit| credit + 1);
                continue;
            };
            // A long scan goes on past a failed call, for as long as more of its calls succeed than fail.
            need.credit.update(|credit| credit - 1);
            let may_pass = matches!(error.cause, Cause::Throttled | Cause::Transient) && need.credit.get() >= -1;
            let may_be_anothers_fault = error.is_final() && claim.resources.len() > claim.own;
            if may_be_anothers_fault {
                need.fills_calls_up.set(false);
            } else if !may_pass {
                return Err(error);
            }
        }
    }

    /// True once a call would be full, or the task has nothing left to put into one.
    fn is_time_to_call(&self, need: &Need) -> bool {
        let wanted = self.wanted.borrow();
        wanted.len() >= TAGS_PER_CALL
            || !need.unclaimed.borrow().iter().any(|resource| wanted.contains(&resource.identity()))
    }

    /// The next call's resources: the task's own, and then others' if there is room. `None` if it has none of its own.
    fn claim(&self, need: &Need) -> Option<Claim<'_>> {
        let (mut wanted, mut resources) = (self.wanted.borrow_mut(), Vec::new());
        while resources.len() < TAGS_PER_CALL {
            let Some(resource) = need.unclaimed.borrow_mut().pop().map(ElbResource::identity) else { break };
            if wanted.remove(&resource) && !self.has_answer(&resource, need.since) {
                resources.push(resource);
            }
        }
        let own = Some(resources.len()).filter(|own| *own > 0)?;
        if need.fills_calls_up.get() {
            resources.extend(std::iter::from_fn(|| wanted.pop_first()).take(TAGS_PER_CALL - own));
        }
        self.in_flight.borrow_mut().extend(resources.iter().cloned());
        Some(Claim { reader: self, resources, own })
    }

    /// One resource that has gone fails a whole call, and the error does not say which. A new listing shows that,
    /// unless it lags or the error is false. Then the call is halved until the resource is alone in it.
    async fn read_claimed(&self, aws: &Aws, resources: &[Identity]) -> aws::Result<()> {
        let (mut calls, mut has_listed, mut asked_again) = (vec![resources.to_vec()], false, HashSet::new());
        while let Some(mut part) = calls.pop() {
            let at = Instant::now();
            if let Some(mut found) = aws.tags(self.kind, &part.iter().map(|(id, _)| id.clone()).collect_vec()).await? {
                // An answer may leave out a resource that has no tags, or be faulty. So it is asked about once more.
                let left_out = part.extract_if(.., |(id, _)| !found.contains_key(id) && asked_again.insert(id.clone()));
                calls.push(left_out.collect());
                for resource in part {
                    let tags = found.remove(&resource.0).unwrap_or_default();
                    self.record(resource, Seen { value: TagsRead::Read(tags), at });
                }
            } else if !has_listed {
                has_listed = true;
                // An older listing than the one that found the resources would lack the newest of them.
                let since = self.found_at.get().max(at.checked_sub(LISTING_REUSE).unwrap_or(at));
                let listed = self.listing.read([()].into(), since, async |_| self.list_ids().await).await?;
                for unlisted in part.extract_if(.., |(id, _)| !listed.value.contains(id)) {
                    self.record(unlisted, Seen { value: TagsRead::Gone, at });
                }
                calls.push(part);
            } else if let [only] = &part[..] {
                self.record(only.clone(), Seen { value: TagsRead::NotFound, at });
            } else {
                calls.push(part.split_off(part.len() / 2));
                calls.push(part);
            }
            calls.retain(|part| !part.is_empty());
        }
        Ok(())
    }

    async fn list_ids(&self) -> aws::Result<HashSet<ResourceId>> {
        Ok(self.batch.aws.list(self.kind).await?.into_iter().map(|resource| resource.id).collect())
    }

    fn record(&self, resource: Identity, answer: TagAnswer) {
        self.answers.borrow_mut().insert(resource, answer);
    }
}
