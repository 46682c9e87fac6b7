//! What every resource has, whatever its kind.

use jiff::Timestamp;

use super::{Kind, ResourceId, Tags, VpcId};

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub kind: Kind,
    pub id: ResourceId,
    pub name: Option<String>,
    pub vpc: Option<VpcId>,
    pub created: Option<Timestamp>,
    pub tags: Tags,
    pub monthly_usd: Option<f64>,
}

impl Resource {
    /// It has the price of its kind, if all of that kind cost the same.
    pub fn new(kind: Kind, id: impl Into<ResourceId>) -> Self {
        let (name, vpc, created, tags) = Default::default();
        Self { kind, id: id.into(), name, vpc, created, tags, monthly_usd: kind.monthly_usd() }
    }

    pub fn key(&self) -> ResourceKey {
        self.kind.key(&self.id)
    }

    pub fn label(&self) -> String {
        self.kind.label(&self.id, self.name.as_deref())
    }
}

/// Tells a resource from all others. An id alone does not, since two kinds may both go by names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceKey {
    pub kind: Kind,
    pub id: ResourceId,
}
