//! What the families have in common that one listing serves, and that go only on request.
//!
//! Such a family states its facts, implements `Details` as its pure rule, and `Lister` for its calls.

mod case;
#[cfg(test)]
pub mod fixture;
mod inventory;
#[cfg(feature = "aws")]
mod sweeper;
#[cfg(test)]
mod tests;
#[cfg(feature = "aws")]
mod wanted;

use jiff::Timestamp;

use crate::model::claims::clusters_named;
use crate::model::kind::Family;
use crate::model::{ClusterName, Kind, ResourceId, ResourceKey, Tags, VpcId};
use crate::plan::ownership::Marks;
use crate::plan::{ClusterSelector, Item, Planner};
pub use case::{Case, report};
pub use inventory::{Coverage, Inventory};
#[cfg(feature = "aws")]
pub use sweeper::{ListedReader, Lister};
#[cfg(feature = "aws")]
pub use wanted::Wanted;

/// One resource as a listing shows it. `D` is what is particular to its family.
#[derive(Clone, Debug)]
pub struct Listed<D> {
    pub kind: Kind,
    pub id: ResourceId,
    pub name: Option<String>,
    pub vpc: Option<VpcId>,
    pub created: Option<Timestamp>,
    pub tags: Tags,
    pub monthly_usd: Option<f64>,
    /// The call for the rest of it said that it does not exist. Only a later listing can show that.
    pub was_not_found: bool,
    pub details: D,
}

impl<D> Listed<D> {
    pub fn new(kind: Kind, id: impl Into<ResourceId>, details: D) -> Self {
        let (name, vpc, created, tags, monthly_usd) = Default::default();
        Self { kind, id: id.into(), name, vpc, created, tags, monthly_usd, was_not_found: false, details }
    }

    pub fn not_found(self) -> Self {
        Self { was_not_found: true, ..self }
    }

    pub fn key(&self) -> ResourceKey {
        self.kind.key(&self.id)
    }

    pub fn marks<'a>(&'a self, selector: &'a ClusterSelector) -> Marks<'a> {
        Marks { tags: &self.tags, cluster: &selector.cluster }
    }
}

/// A family's pure rule.
pub trait Details: Sized + 'static {
    const FAMILY: Family;
    /// The kind that stands for the family, as when it could not be read.
    const KIND: Kind;

    fn is_asked_for(selector: &ClusterSelector) -> bool {
        selector.may_remove(Self::KIND)
    }

    /// False if nothing could be the cluster's, so that no call is needed.
    fn is_worth_reading(_: &ClusterSelector) -> bool {
        true
    }

    /// The part of the family that has the item, if its listing can lack whole parts, as that of DNS records can zones.
    fn part_with(_: &Item) -> Option<&str> {
        None
    }

    /// The clusters that a resource names.
    fn clusters(listed: &Listed<Self>) -> Vec<ClusterName> {
        clusters_named(&listed.tags).map(Into::into).collect()
    }

    /// Whether the rule is to see the resource in this cluster's sweep.
    fn concerns(listed: &Listed<Self>, selector: &ClusterSelector) -> bool {
        Self::clusters(listed).contains(&selector.cluster)
    }

    /// Whether it is no cluster's, and any sweep that asks for the family may remove it, as with our expired snapshots.
    /// Only one sweep in each batch sees such a chore.
    fn is_a_chore(_: &Listed<Self>) -> bool {
        false
    }

    fn add_to(planner: &mut Planner, resources: &[&Listed<Self>]);

    /// What the journal is to keep of it, besides its tags.
    fn describe(_: &Listed<Self>) -> Option<String> {
        None
    }
}
