//! Observes and acts for any family that one listing serves.
//!
//! A sweep that may remove the family's resources lists them at each scan, and fails if it cannot. Any other only
//! glances at them: one listing serves the whole batch, has little time, and changes no status if it fails.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, ready};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::wanted::{Question, Wanted};
use super::{Coverage, Details, Inventory, Listed};
use crate::aws::{self, Aws};
use crate::kinds::family::{Aftermath, Depth, Effect, Reader, Sighting, Sweeper};
use crate::model::kind::Removal;
use crate::model::portrait::Features;
use crate::model::{ClusterName, Obstacles};
use crate::plan::freshness::{Change, Evidence, Seen, oldest_usable_evidence};
use crate::plan::liveness::Liveness;
use crate::plan::{ClusterSelector, FamilyRule, Item, KeepList, Plan};
use crate::share::{Batch, Patience, SharedRead};

const PATIENCE: Patience = Patience::millis(100, 1000);
/// A glance takes no longer than this, and no more than this share of the time that is left.
const GLANCE_TIME: Duration = Duration::from_secs(15);
const GLANCE_SHARE_OF_TIME_LEFT: f64 = 0.125;

/// A family's calls.
pub trait Lister: Details {
    /// False if no resource names a cluster, so that a listing of everything would show none.
    const NAMES_CLUSTERS: bool = true;

    /// It may return more than is wanted.
    async fn list(aws: &Aws, wanted: &Wanted) -> aws::Result<Vec<Listed<Self>>>;

    /// Like `list`, for a family of which a part may be out of reach without that being a failure.
    async fn list_within_reach(aws: &Aws, wanted: &Wanted) -> aws::Result<(Vec<Listed<Self>>, Coverage)> {
        Ok((Self::list(aws, wanted).await?, Coverage::Whole))
    }

    /// Makes the call for the items of one change. `resources` are those items' own, in their order.
    async fn remove(aws: &Aws, change: &Change, resources: &[&Listed<Self>], selector: &ClusterSelector) -> Effect;
}

struct Listing<L> {
    resources: Rc<Vec<Listed<L>>>,
    coverage: Coverage,
}

impl<L: Lister> Listing<L> {
    async fn read(aws: &Aws, wanted: &Wanted) -> aws::Result<Self> {
        let (resources, coverage) = L::list_within_reach(aws, wanted).await?;
        Ok(Self { resources: resources.into(), coverage })
    }

    fn part_for(&self, selector: &ClusterSelector, is_to_do: impl Fn(&Listed<L>) -> bool) -> Inventory<L> {
        Inventory::of(self.resources.clone(), selector, is_to_do).covering(self.coverage.clone())
    }
}

struct Glance<L> {
    wanted: Wanted,
    listing: aws::Result<Rc<Listing<L>>>,
}

pub struct ListedReader<L> {
    batch: Batch,
    rounds: SharedRead<Question, Listing<L>>,
    /// The question of every sweep that only reports the family, so that the first glance serves them all.
    questions_to_report: RefCell<BTreeSet<Question>>,
    last_glance: Mutex<Option<Glance<L>>>,
    /// The clusters whose sweeps ask for the family. The first does its chores.
    removers: RefCell<BTreeSet<ClusterName>>,
    /// Every sweep's keep list, each of which spares a chore.
    keep_lists: RefCell<Vec<KeepList>>,
}

impl<L: Lister> ListedReader<L> {
    pub fn shared(batch: &Batch) -> Rc<dyn Reader> {
        let (questions_to_report, last_glance, removers, keep_lists) = Default::default();
        let rounds = SharedRead::new(&batch.company, PATIENCE);
        Rc::new(Self { batch: batch.clone(), rounds, questions_to_report, last_glance, removers, keep_lists })
    }

    async fn glance(&self, selector: &ClusterSelector) -> aws::Result<Rc<Listing<L>>> {
        let (question, mut last) = (Question::to_report(selector), self.last_glance.lock().await);
        if let Some(glance) = last.as_ref().filter(|glance| glance.wanted.covers(&question)) {
            return glance.listing.clone();
        }
        let wanted = Wanted::AnswersTo(self.questions_to_report.borrow().clone());
        let time = GLANCE_TIME.min(self.batch.aws.deadline().left().mul_f64(GLANCE_SHARE_OF_TIME_LEFT));
        let listing = Listing::read(&self.batch.aws.within(time), &wanted).await.map(Rc::new);
        last.insert(Glance { wanted, listing }).listing.clone()
    }

    async fn list_everything(&self) -> aws::Result<Vec<Sighting>> {
        if !L::NAMES_CLUSTERS {
            return Ok(Vec::new());
        }
        let listing = Listing::read(&self.batch.aws, &Wanted::Everything).await.map(Rc::new);
        *self.last_glance.lock().await = Some(Glance { wanted: Wanted::Everything, listing: listing.clone() });
        let sightings = |listed: &Listed<L>| {
            L::clusters(listed).into_iter().map(|name| (name, listed.vpc.clone())).collect::<Vec<_>>()
        };
        Ok(listing?.resources.iter().flat_map(sightings).collect())
    }
}

impl<L: Lister> Reader for ListedReader<L> {
    fn sweeper(self: Rc<Self>, selector: &ClusterSelector, _: &Aws) -> Box<dyn Sweeper> {
        self.keep_lists.borrow_mut().push(selector.keep.clone());
        if L::is_asked_for(selector) {
            self.removers.borrow_mut().insert(selector.cluster.clone());
        } else {
            self.questions_to_report.borrow_mut().insert(Question::to_report(selector));
        }
        let (selector, inventory) = (selector.clone(), Inventory::default());
        Box::new(ListedSweeper { reader: self, selector, inventory, has_glanced: false, evidence: None })
    }

    fn survey(&self) -> LocalBoxFuture<'_, aws::Result<Vec<Sighting>>> {
        self.list_everything().boxed_local()
    }
}

struct ListedSweeper<L> {
    reader: Rc<ListedReader<L>>,
    selector: ClusterSelector,
    inventory: Inventory<L>,
    has_glanced: bool,
    /// When the inventory was read, unless AWS has since said that something is not as it was listed.
    evidence: Option<Evidence>,
}

impl<L: Lister> ListedSweeper<L> {
    async fn look(&mut self, plan: &Plan) -> aws::Result<()> {
        if !L::is_worth_reading(&self.selector) {
            return Ok(());
        }
        if L::is_asked_for(&self.selector) {
            return self.list(plan).await;
        }
        if !self.has_glanced {
            self.inventory = match self.reader.glance(&self.selector).await {
                Ok(listing) => listing.part_for(&self.selector, |_| false),
                Err(error) => Inventory::default().covering(Coverage::Failed(error.to_string())),
            };
            self.has_glanced = true;
        }
        Ok(())
    }

    async fn list(&mut self, plan: &Plan) -> aws::Result<()> {
        let ListedReader { batch, rounds, removers, keep_lists, .. } = &*self.reader;
        let pending = plan.items().filter(|item| item.kind == L::KIND && item.is_pending());
        let question = Question::to_remove(&self.selector, pending.map(|item| item.id.clone()).collect());
        let fetch = async |questions: &BTreeSet<Question>| {
            Listing::read(&batch.aws, &Wanted::AnswersTo(questions.clone())).await
        };
        let listing = rounds.read([question].into(), Instant::now(), fetch).await?;
        let does_chores = removers.borrow().first() == Some(&self.selector.cluster);
        let is_to_do =
            |chore: &Listed<L>| does_chores && !keep_lists.borrow().iter().any(|list| list.contains(&chore.id));
        self.inventory = listing.value.part_for(&self.selector, is_to_do);
        self.evidence = Some(Evidence { read_at: listing.at, found_at: Instant::now() });
        Ok(())
    }
}

impl<L: Lister> Sweeper for ListedSweeper<L> {
    fn rule(&self) -> &dyn FamilyRule {
        &self.inventory
    }

    fn note_proof(&mut self, selector: &ClusterSelector, _: &Seen<Liveness>) {
        self.selector = selector.clone();
    }

    fn scan<'a>(&'a mut self, plan: &'a Plan) -> LocalBoxFuture<'a, aws::Result<()>> {
        self.look(plan).boxed_local()
    }

    fn look_for_holds<'a>(&'a mut self, _: &'a Plan, _: Depth) -> LocalBoxFuture<'a, Obstacles> {
        ready(Obstacles::new()).boxed_local()
    }

    fn refresh<'a>(&'a mut self, wave: &'a [Item], plan: &'a Plan) -> LocalBoxFuture<'a, aws::Result<Obstacles>> {
        async move {
            let oldest_usable = oldest_usable_evidence(Instant::now());
            if !wave.is_empty() && self.evidence.is_none_or(|evidence| evidence.read_at < oldest_usable) {
                self.list(plan).await?;
            }
            Ok(Obstacles::new())
        }
        .boxed_local()
    }

    fn evidence(&self, _: &Item) -> Option<Evidence> {
        self.evidence
    }

    fn features(&self, item: &Item) -> Features {
        self.inventory.features(item)
    }

    fn remove<'a>(&'a self, aws: Aws, change: &'a Change) -> LocalBoxFuture<'a, Effect> {
        async move {
            let find = |item| self.inventory.find(item).expect("a ready item is in the inventory");
            L::remove(&aws, change, &change.items().iter().map(find).collect::<Vec<_>>(), &self.selector).await
        }
        .boxed_local()
    }

    fn note(&mut self, item: &Item, effect: &Effect) {
        match effect {
            // It stays in the inventory until a listing no longer shows it.
            Effect::Removed if item.kind.spec().removal == Removal::Eventual => {}
            Effect::Removed | Effect::AlreadyGone => self.inventory.forget(item),
            Effect::Busy(_) => self.evidence = None,
            Effect::Stuck(_) | Effect::Denied(_) | Effect::Late => {}
        }
        // A later sweep of the batch must not report what this one has removed.
        if let Ok(mut glance) = self.reader.last_glance.try_lock() {
            *glance = None;
        }
    }

    fn poll<'a>(&'a mut self, _: &'a Plan) -> LocalBoxFuture<'a, ()> {
        ready(()).boxed_local()
    }

    fn aftermath(&self) -> Aftermath {
        Aftermath::default()
    }
}
