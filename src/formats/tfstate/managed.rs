//! Picks the ids that a sweep could remove out of a state's resources.
//!
//! Each kind says what its ids look like. Going by their shape lets aliases and other providers count, and lets no
//! secret pass for an id.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use super::formats::{Attributes, Instance, Resource, ShownModule, ShownResource, V3Instance, V3Module, V3Resource};
use super::streaming::Scalar;
use crate::model::Kind;

/// What a state, or a part of one, manages.
#[derive(Debug, Default, PartialEq)]
pub struct Managed {
    /// Of the kinds of resource that a sweep can remove.
    pub ids: BTreeSet<String>,
    /// How many resources there are, of any kind.
    pub count: usize,
}

/// The instances of one resource, whose type may come later in the file than they do.
#[derive(Default)]
pub struct Instances {
    count: usize,
    /// For each instance that has any, the values that may be its id, the likeliest first.
    candidates: BTreeSet<Vec<String>>,
}

impl Managed {
    fn merge(&mut self, other: Self) {
        self.ids.extend(other.ids);
        self.count += other.count;
    }

    fn add_resource(&mut self, resource_type: &str, instances: Instances) {
        self.count += instances.count;
        let is_sweepable = |id: &String| Kind::all().any(|kind| kind.spec().could_remove(resource_type, id));
        for candidates in instances.candidates {
            self.ids.extend(candidates.into_iter().find(is_sweepable));
        }
    }
}

impl AddAssign<Attributes> for Instances {
    fn add_assign(&mut self, Attributes { id, arn, security_group_rule_id }: Attributes) {
        self.count += 1;
        self.candidates
            .insert([id, arn, security_group_rule_id].iter().filter_map(Scalar::text).map(String::from).collect());
    }
}

impl AddAssign<Instance> for Instances {
    fn add_assign(&mut self, instance: Instance) {
        *self += instance.attributes;
    }
}

impl AddAssign<V3Instance> for Instances {
    fn add_assign(&mut self, instance: V3Instance) {
        *self += Attributes { id: instance.id, ..instance.attributes.unwrap_or_default() };
    }
}

impl AddAssign<Resource> for Managed {
    fn add_assign(&mut self, resource: Resource) {
        if resource.mode != "data" {
            self.add_resource(&resource.r#type, resource.instances.0);
        }
    }
}

impl AddAssign<V3Module> for Managed {
    fn add_assign(&mut self, module: V3Module) {
        self.merge(module.resources.0);
    }
}

/// Version 3 tells a data source only by its address.
impl AddAssign<(String, V3Resource)> for Managed {
    fn add_assign(&mut self, (address, resource): (String, V3Resource)) {
        if address.starts_with("data.") {
            return;
        }
        let mut instances = resource.deposed.unwrap_or_default().0;
        if let Some(primary) = resource.primary {
            instances += primary;
        }
        self.add_resource(&resource.r#type, instances);
    }
}

impl AddAssign<ShownModule> for Managed {
    fn add_assign(&mut self, module: ShownModule) {
        self.merge(module.resources.0);
        self.merge(module.child_modules.0);
    }
}

impl AddAssign<ShownResource> for Managed {
    fn add_assign(&mut self, resource: ShownResource) {
        if resource.mode != "data" {
            let mut instances = Instances::default();
            instances += resource.values;
            self.add_resource(&resource.r#type, instances);
        }
    }
}
