//! One cluster's part of a family's listing.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Details, Listed};
use crate::model::ResourceKey;
use crate::model::kind::Family;
use crate::model::portrait::Features;
use crate::plan::{ClusterSelector, FamilyRule, Item, Planner};

/// What one cluster's sweep has seen of a family.
pub struct Inventory<D> {
    /// The whole batch's.
    listing: Rc<Vec<Listed<D>>>,
    /// The positions in it of what concerns this cluster.
    own: Vec<usize>,
    /// What has been removed since the listing.
    removed: BTreeSet<ResourceKey>,
    coverage: Coverage,
}

/// How much of a family has been read.
#[derive(Clone, Default)]
pub enum Coverage {
    #[default]
    NotLookedFor,
    /// The listing failed, for this reason.
    Failed(String),
    /// Only these parts were read. `why_not_all` is set if another was tried.
    Parts {
        read: Vec<String>,
        why_not_all: Option<String>,
    },
    Whole,
}

impl Coverage {
    fn why_not_whole(&self) -> Option<&str> {
        match self {
            Self::Failed(why) | Self::Parts { why_not_all: Some(why), .. } => Some(why),
            _ => None,
        }
    }
}

impl<D> Default for Inventory<D> {
    fn default() -> Self {
        Self { listing: Rc::default(), own: Vec::new(), removed: BTreeSet::new(), coverage: Coverage::NotLookedFor }
    }
}

impl<D: Details> Inventory<D> {
    /// `is_to_do` picks the chores that this sweep is to do.
    pub fn of(listing: Rc<Vec<Listed<D>>>, selector: &ClusterSelector, is_to_do: impl Fn(&Listed<D>) -> bool) -> Self {
        let is_own = |listed| D::concerns(listed, selector) || (D::is_a_chore(listed) && is_to_do(listed));
        let own = (0..listing.len()).filter(|position| is_own(&listing[*position])).collect();
        Self { listing, own, coverage: Coverage::Whole, ..Self::default() }
    }

    pub fn covering(self, coverage: Coverage) -> Self {
        Self { coverage, ..self }
    }

    pub fn resources(&self) -> Vec<&Listed<D>> {
        let own = self.own.iter().map(|position| &self.listing[*position]);
        own.filter(|listed| !self.removed.contains(&listed.key())).collect()
    }

    pub fn find(&self, item: &Item) -> Option<&Listed<D>> {
        self.listing
            .iter()
            .find(|listed| (listed.kind, &listed.id, listed.created) == (item.kind, &item.id, item.created))
    }

    pub fn features(&self, item: &Item) -> Features {
        let features = |listed: &Listed<D>| Features {
            tags: listed.tags.clone(),
            description: D::describe(listed),
            ..Features::default()
        };
        self.find(item).map(features).unwrap_or_default()
    }

    pub fn forget(&mut self, item: &Item) {
        self.removed.insert(item.key());
    }
}

impl<D: Details> FamilyRule for Inventory<D> {
    fn family(&self) -> Family {
        D::FAMILY
    }

    fn add_to(&self, planner: &mut Planner) {
        if let Some(why) = self.coverage.why_not_whole() {
            planner.add_unread(D::KIND, why);
        }
        let (not_found, found): (Vec<_>, Vec<_>) =
            self.resources().into_iter().partition(|listed| listed.was_not_found);
        for listed in not_found {
            planner.add_not_found(listed.key(), listed.name.as_deref());
        }
        D::add_to(planner, &found);
    }

    fn exists(&self, item: &Item) -> bool {
        let may_be_it = |listed: &Listed<D>| listed.was_not_found && listed.key() == item.key();
        !self.removed.contains(&item.key()) && (self.find(item).is_some() || self.listing.iter().any(may_be_it))
    }

    fn why_unread(&self, item: &Item) -> Option<String> {
        match &self.coverage {
            Coverage::Whole => None,
            Coverage::Parts { read, .. } if read.iter().any(|part| D::part_with(item) == Some(part)) => None,
            coverage => Some(coverage.why_not_whole().unwrap_or("this delivery did not look there").into()),
        }
    }
}
