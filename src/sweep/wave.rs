//! A wave: some of a cluster's ready steps, taken together on fresh evidence and one proof.

use std::collections::{BTreeSet, HashMap};

use futures::future::{OptionFuture, join};
use futures::{StreamExt, stream};
use itertools::Itertools;
use tokio::time::Instant;
use tracing::debug;

use super::Event;
use super::task::{Interruption, PAUSE, Task};
use crate::kinds::family::{Busy, Effect};
use crate::model::call::Bucket;
use crate::model::report::Action;
use crate::model::{Obstacle, ResourceKey, Severity};
use crate::plan::freshness::{Change, ReadTimes, oldest_usable_proof};
use crate::plan::{Backup, Item, ItemState, NOT_FOUND};
use tokio::sync::OwnedSemaphorePermit;

/// One request's changes in flight. The pacer, not this, sets the rate.
const CONCURRENT_CHANGES: usize = 8;
/// After this many waves in a row that change nothing, their steps are given up for this delivery.
const MAX_FRUITLESS_WAVES: u32 = 3;

/// The items that go in one call.
type Step = Vec<Item>;

fn steps_of<'i>(items: impl Iterator<Item = &'i Item>) -> Vec<Step> {
    let by_call = items.sorted_by_key(|item| item.call()).chunk_by(|item| item.call());
    by_call.into_iter().map(|(_, items)| items.cloned().collect()).collect()
}

fn bucket_of(item: &Item) -> &'static Bucket {
    item.kind.spec().changes[0].bucket.expect("every change is paced")
}

/// How many calls there are from each bucket, the most first. Each item stands for one call.
fn calls_by_bucket<'i>(calls: impl Iterator<Item = &'i Item>) -> Vec<(&'static Bucket, usize)> {
    let buckets = calls.map(bucket_of).sorted_by_key(|bucket| bucket.name);
    let counted = buckets.dedup_by_with_count(|a, b| a.name == b.name).map(|(count, bucket)| (bucket, count));
    counted.sorted_by_key(|(_, count)| std::cmp::Reverse(*count)).collect()
}

/// A change that was tried, and what came of it.
struct Attempt {
    change: Change,
    effect: Effect,
    /// One of its calls got no answer, and may have worked.
    is_in_doubt: bool,
}

impl Task<'_> {
    pub(super) async fn run_wave(&mut self) -> Result<(), Interruption> {
        let steps = self.choose();
        let Some(_turn) = self.wait_for_turn(&steps).await else {
            self.poll().await;
            return Ok(());
        };
        let chosen: Vec<Item> = steps.concat();
        let (cluster, ready) = (&*self.sweep.cluster, self.plan.ready().count());
        debug!(cluster, ready, chosen = chosen.len(), "wave begins with its share of the rate limits");

        let holds = self.sweepers.refresh(&self.sweep, &self.plan, &chosen).await?;
        if self.is_out_of_time() {
            return Err(Interruption::TimeRanOut("checking what is to go"));
        }
        self.obstacles.extend(holds);
        self.replan();
        self.record_outdated_backups().await?;

        let chosen: BTreeSet<ResourceKey> = chosen.iter().map(|item| item.key()).collect();
        let (changes, why_not) = self.justify(&chosen).await?;
        let changes = self.record_changes(changes).await?;
        for Attempt { change, effect, is_in_doubt } in self.make(changes).await {
            for item in change.items() {
                self.note_attempt(item, &effect, is_in_doubt);
                self.note_effect(item, &effect);
            }
        }
        self.give_up_if_fruitless(&chosen, why_not);
        self.replan();
        self.record_outdated_backups().await
    }

    /// The ready steps, up to the request's fair share of each bucket.
    fn choose(&self) -> Vec<Step> {
        let mut chosen: Vec<Step> = Vec::new();
        let mut taken = HashMap::new();
        for step in steps_of(self.plan.ready()) {
            let bucket = bucket_of(&step[0]);
            let count: &mut usize = taken.entry(bucket.name).or_default();
            if *count < self.shared.turns.fair_share(bucket) {
                *count += 1;
                chosen.push(step);
            }
        }
        chosen
    }

    /// `None` if it is time to do something else first.
    ///
    /// A wave that frees no VPC stands in line behind every request's first wave, which can take minutes. So it leaves
    /// the line now and then, to see whether the cluster's groups have come free.
    async fn wait_for_turn(&self, steps: &[Step]) -> Option<Vec<OwnedSemaphorePermit>> {
        let calls = calls_by_bucket(steps.iter().map(|step| &step[0]));
        let turn = self.aws.deadline().allow(self.shared.turns.take(&calls));
        let has_more_urgent_work =
            !steps[0][0].kind.spec().phase.holds_the_vpc() && self.plan.is_stuck(Severity::Brief);
        if has_more_urgent_work { tokio::time::timeout(PAUSE, turn).await.ok()? } else { turn.await }
    }

    /// Turns the chosen steps that are still ready into changes. Also returns why any of them could not be.
    async fn justify(&mut self, chosen: &BTreeSet<ResourceKey>) -> Result<(Vec<Change>, Option<String>), Interruption> {
        let (mut supported, mut why_not) = self.with_their_read_times(chosen);
        let had_stranded_nodes = self.has_stranded_nodes();
        if self.is_open() {
            self.renew_proof_and_read_objections(&supported).await?;
        }
        if self.obey_keep_lists() {
            // A kept node is not stranded, and a kept volume holds its node. So the proof and the checks are made anew.
            let liveness = self.shared.proofs.renewed(&self.aws, &self.sweep.cluster, Instant::now()).await;
            self.take_proof(liveness)?;
            return Ok((Vec::new(), None));
        }
        // The plan rests on the proof where that shows nodes or a namesake.
        let rests_on_the_proof = had_stranded_nodes || self.has_stranded_nodes() || self.sweep.state.namesake.is_some();
        if rests_on_the_proof && !supported.is_empty() {
            self.replan();
            (supported, why_not) = self.with_their_read_times(chosen);
        }
        let Some(proof) = self.proof.as_ref().filter(|_| self.is_open()) else { return Ok((Vec::new(), None)) };
        let mut changes = Vec::new();
        for (step, read_times) in supported {
            let label = step[0].label();
            match Change::justified_by(step, &read_times, proof, Instant::now()) {
                Ok(change) => changes.push(change),
                Err(stale) => {
                    debug!(resource = label, "step not taken: {stale}");
                    why_not = Some(stale.to_string());
                }
            }
        }
        Ok((changes, why_not))
    }

    /// The chosen steps that are still ready and have evidence. Also returns why any of them has none.
    fn with_their_read_times(&self, chosen: &BTreeSet<ResourceKey>) -> (Vec<(Step, ReadTimes)>, Option<String>) {
        let (mut supported, mut why_not) = (Vec::new(), None);
        for step in steps_of(self.plan.ready().filter(|item| chosen.contains(&item.key()))) {
            match self.read_times_of(&step) {
                Some(read_times) => supported.push((step, read_times)),
                None => why_not = Some("what it rests on kept changing while it was read".to_owned()),
            }
        }
        (supported, why_not)
    }

    /// A call rests on the evidence of all its items.
    fn read_times_of(&self, step: &Step) -> Option<ReadTimes> {
        let each: Option<Vec<ReadTimes>> = step.iter().map(|item| self.sweepers.of(item).read_times(item)).collect();
        each?.into_iter().reduce(ReadTimes::and)
    }

    /// Proves again that the cluster has gone, unless the last proof will do for all these steps.
    ///
    /// It reads the journal's cancellations and keep lists meanwhile, since a short delivery has no time for one call after the other.
    async fn renew_proof_and_read_objections(&mut self, steps: &[(Step, ReadTimes)]) -> Result<(), Interruption> {
        let Some(read_times) = steps.iter().map(|(_, read_times)| *read_times).reduce(ReadTimes::and) else {
            return Ok(());
        };
        let since = oldest_usable_proof(&read_times, Instant::now());
        let is_too_old = self.proof.as_ref().is_none_or(|proof| proof.at < since);
        let renewal = is_too_old.then(|| self.shared.proofs.renewed(&self.aws, &self.sweep.cluster, since));
        let (liveness, read) = join(OptionFuture::from(renewal), self.recorder.read_objections()).await;
        read.map_err(Interruption::JournalFailed)?;
        liveness.map_or(Ok(()), |liveness| self.take_proof(liveness))
    }

    async fn make(&self, mut changes: Vec<Change>) -> Vec<Attempt> {
        // The bucket with the most calls is the slowest. Starting with it lets all of the wave's removals end together,
        // and so lets the steps that follow them share their calls.
        let order = calls_by_bucket(changes.iter().map(Change::item));
        changes.sort_by_key(|change| order.iter().position(|(bucket, _)| bucket.name == bucket_of(change.item()).name));
        stream::iter(changes).map(|change| self.make_one(change)).buffer_unordered(CONCURRENT_CHANGES).collect().await
    }

    async fn make_one(&self, change: Change) -> Attempt {
        change.items().iter().for_each(|item| self.tell(|| Event::Removing(item)));
        let aws = self.aws.for_change(&change);
        let effect = self.sweepers.of(change.item()).remove(&self.sweep, &aws, &change).await;
        debug!(resource = change.item().label(), items = change.items().len(), "step {effect}");
        if matches!(effect, Effect::Removed) {
            change.items().iter().for_each(|item| self.tell(|| Event::Removed(item)));
        }
        Attempt { change, effect, is_in_doubt: aws.is_in_doubt() }
    }

    /// Takes note of what a change did to one of its items.
    fn note_effect(&mut self, item: &Item, effect: &Effect) {
        self.sweepers.note(item, effect);
        let key = item.key();
        let obstacle = match effect {
            Effect::Late => return,
            Effect::Removed => {
                self.removals.push(item.kind);
                return self.advance(item, &ItemState::after(item.kind.spec().removal));
            }
            Effect::AlreadyGone => {
                self.advance(item, &ItemState::Vanished);
                // AWS also says this of what has just been made. The obstacle matters only if a listing shows it again.
                let why = NOT_FOUND.into();
                self.retries.postpone(&key, &Busy { why, needs_pause: true, if_it_lasts: Severity::Passing })
            }
            Effect::Busy(busy) => {
                // What is in use may have been written to since its backup.
                if let Backup::Saved(backup) = &item.backup {
                    self.plan.note_outdated_backup(backup);
                }
                self.retries.postpone(&key, busy)
            }
            Effect::Stuck(obstacle) => obstacle.clone(),
            Effect::Denied(obstacle) => {
                self.progress.has_denial = true;
                obstacle.clone()
            }
        };
        self.obstacles.insert(key, obstacle);
    }

    fn advance(&mut self, item: &Item, state: &ItemState) {
        self.plan.advance(&item.key(), state);
        self.progress.is_unpolled = true;
        // A revoke needs no scan of its own: a deletion follows it, or a scan has just preceded it.
        self.progress.is_unverified |= item.kind.spec().action == Action::Delete;
    }

    /// Keeps a task from reading for ever without acting, and makes it say why it could not.
    fn give_up_if_fruitless(&mut self, chosen: &BTreeSet<ResourceKey>, why_not: Option<String>) {
        let is_untouched = |key: &ResourceKey| {
            let is_still_to_do = |item: &Item| matches!(item.state, ItemState::Ready | ItemState::AwaitsListing);
            self.plan.get(key).is_some_and(is_still_to_do) && !self.obstacles.contains_key(key)
        };
        self.fruitless_waves = if chosen.iter().all(is_untouched) { self.fruitless_waves + 1 } else { 0 };
        if self.fruitless_waves >= MAX_FRUITLESS_WAVES && !self.is_out_of_time() {
            let why = why_not.unwrap_or("the rate limits admitted no call before its evidence grew too old".into());
            let obstacle = Obstacle::new(Severity::Fault, why).in_step("removed");
            self.obstacles.extend(chosen.iter().map(|key| (key.clone(), obstacle.clone())));
        }
    }
}
