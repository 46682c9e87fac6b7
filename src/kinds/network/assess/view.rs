//! An inventory with the indexes that planning needs.

use std::collections::HashMap;

use crate::kinds::network::inventory::{ElbResource, Inventory, NetworkInterface};
use crate::model::ResourceId;
use crate::model::rule::Rule;

type Index<'a, T> = HashMap<&'a str, Vec<&'a T>>;

pub struct View<'a> {
    pub inventory: &'a Inventory,
    by_id: HashMap<&'a ResourceId, &'a ElbResource>,
    by_attachment: Index<'a, ElbResource>,
    balancers_by_name: Index<'a, ElbResource>,
    balancers_by_interface: HashMap<String, &'a ElbResource>,
    users_by_group: Index<'a, NetworkInterface>,
    rules_by_named_group: Index<'a, Rule>,
}

fn look_up<'a, 'i, T>(index: &'i Index<'a, T>, key: &str) -> &'i [&'a T] {
    index.get(key).map_or(&[], Vec::as_slice)
}

impl<'a> View<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let mut view = Self {
            inventory,
            by_id: HashMap::new(),
            by_attachment: Index::new(),
            balancers_by_name: Index::new(),
            balancers_by_interface: HashMap::new(),
            users_by_group: Index::new(),
            rules_by_named_group: Index::new(),
        };
        for resource in inventory.elb_resources() {
            view.by_id.insert(&resource.id, resource);
            for attached in &resource.attached {
                view.by_attachment.entry(attached).or_default().push(resource);
            }
        }
        for balancer in &inventory.balancers {
            view.balancers_by_name.entry(&balancer.name).or_default().push(balancer);
            view.balancers_by_interface.insert(balancer.interface_description(), balancer);
        }
        for interface in &inventory.group_users {
            for group in &interface.groups {
                view.users_by_group.entry(group).or_default().push(interface);
            }
        }
        for rule in &inventory.rules {
            // A group's own rules go with it.
            if let Some(named) = rule.referenced_group_id.as_ref().filter(|named| **named != rule.group_id) {
                view.rules_by_named_group.entry(named).or_default().push(rule);
            }
        }
        view
    }

    pub fn elb_resource(&self, id: &ResourceId) -> Option<&'a ElbResource> {
        self.by_id.get(id).copied()
    }

    /// The load balancers that use a security group, or the target groups of a load balancer.
    pub fn attached_to(&self, id: &ResourceId) -> &[&'a ElbResource] {
        look_up(&self.by_attachment, id)
    }

    /// A target group's load balancers. It can go on listing one that has been deleted.
    pub fn balancers_of(&self, target_group: &ElbResource) -> Vec<&'a ElbResource> {
        target_group.attached.iter().filter_map(|id| self.elb_resource(id)).collect()
    }

    pub fn balancers_named(&self, name: &str) -> &[&'a ElbResource] {
        look_up(&self.balancers_by_name, name)
    }

    pub fn balancer_behind(&self, interface: &NetworkInterface) -> Option<&'a ElbResource> {
        self.balancers_by_interface.get(&interface.description).copied()
    }

    pub fn users_of(&self, group: &ResourceId) -> &[&'a NetworkInterface] {
        look_up(&self.users_by_group, group)
    }

    /// The rules of other groups that name this one.
    pub fn rules_naming(&self, group: &ResourceId) -> &[&'a Rule] {
        look_up(&self.rules_by_named_group, group)
    }
}
