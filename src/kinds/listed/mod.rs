//! The one driver for every family that a listing serves, which is all but the network's.
//!
//! Such a family states its facts, implements `Details` to assess its resources, and `Lister` for its calls.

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

use std::ops::Deref;

use crate::model::claims::clusters_named;
use crate::model::kind::Family;
use crate::model::{ClusterName, Kind, Resource};
use crate::plan::ownership::Marks;
use crate::plan::{Draft, Item, Sweep, SweepSpec};
pub use case::{Case, report};
pub use inventory::{Coverage, Inventory, Listing};
#[cfg(feature = "aws")]
pub use sweeper::{Lister, reader};
#[cfg(feature = "aws")]
pub use wanted::Wanted;

/// One resource as a listing shows it. `D` is what is particular to its family.
#[derive(Clone, Debug)]
pub struct Listed<D> {
    pub resource: Resource,
    /// The call for the rest of it said that it does not exist. Only a later listing can show that.
    pub was_not_found: bool,
    pub details: D,
}

impl<D> Deref for Listed<D> {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

impl<D> Listed<D> {
    pub fn new(resource: Resource, details: D) -> Self {
        Self { resource, was_not_found: false, details }
    }

    pub fn not_found(self) -> Self {
        Self { was_not_found: true, ..self }
    }

    pub fn marks<'a>(&'a self, sweep: &'a Sweep) -> Marks<'a> {
        Marks { tags: &self.tags, cluster: &sweep.cluster }
    }
}

/// A family's pure code.
pub trait Details: Sized + 'static {
    const FAMILY: Family;
    /// The kind that stands for the family, as when it could not be read.
    const KIND: Kind;

    fn is_asked_for(spec: &SweepSpec) -> bool {
        spec.may_remove(Self::KIND)
    }

    /// False if nothing could be the cluster's, so that no call is needed.
    fn is_worth_reading(_: &Sweep) -> bool {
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

    /// Whether a sweep may have to look at it, though it does not name that sweep's cluster.
    fn may_be_anyones(listed: &Listed<Self>) -> bool {
        Self::is_a_chore(listed)
    }

    /// Whether this sweep is to assess a resource that names its cluster, or that may be anyone's.
    fn concerns(listed: &Listed<Self>, sweep: &Sweep) -> bool {
        Self::clusters(listed).contains(&sweep.cluster)
    }

    /// Whether it is no cluster's, and any sweep that asks for the family may remove it, as with our expired snapshots.
    /// Only one sweep in each batch sees such a chore.
    fn is_a_chore(_: &Listed<Self>) -> bool {
        false
    }

    fn add_to(draft: &mut Draft, resources: &[&Listed<Self>]);

    /// What the journal is to keep of it, besides its tags.
    fn describe(_: &Listed<Self>) -> Option<String> {
        None
    }
}
