//! One listing of an account, shared by a batch, and the part of it that bears on one cluster. Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::assess::{former_target_groups, ports};
use super::inventory::{ElbResource, Inventory, NetworkInterface, SecurityGroup};
use crate::model::claims::clusters_named;
use crate::model::{ClusterName, ResourceId, Tags};
use crate::plan::Plan;

/// Resources in the order of their listing, each of which can be found under any number of keys.
struct Indexed<T> {
    all: Vec<T>,
    positions: HashMap<Key, Vec<usize>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Id(ResourceId),
    /// A tag names this cluster.
    Cluster(ClusterName),
    /// It uses this security group, has a rule that names it, or is a target group of this load balancer.
    Needs(ResourceId),
    /// It is a load balancer of this name, or a group with a port open for one.
    BalancerName(Box<str>),
    DnsName(Box<str>),
}

impl<T> Indexed<T> {
    fn new(all: Vec<T>, keys_of: fn(&T) -> Vec<Key>) -> Self {
        let mut positions: HashMap<Key, Vec<usize>> = HashMap::new();
        for (position, resource) in all.iter().enumerate() {
            for key in keys_of(resource) {
                positions.entry(key).or_default().push(position);
            }
        }
        Self { all, positions }
    }

    fn find(&self, key: Key) -> impl Iterator<Item = &T> {
        self.positions.get(&key).into_iter().flatten().map(|position| &self.all[*position])
    }
}

fn cluster_keys(tags: &Tags) -> impl Iterator<Item = Key> {
    clusters_named(tags).map(|cluster| Key::Cluster(cluster.into()))
}

fn elb_keys(resource: &ElbResource) -> Vec<Key> {
    let mut keys = vec![Key::Id(resource.id.clone())];
    keys.extend(resource.attached.iter().cloned().map(Key::Needs));
    keys.extend(resource.dns_name.as_deref().map(|name| Key::DnsName(name.into())));
    keys.extend(resource.kind.is_balancer().then(|| Key::BalancerName(resource.name.as_str().into())));
    keys
}

fn group_keys(group: &SecurityGroup) -> Vec<Key> {
    let mut keys = vec![Key::Id(group.id.clone())];
    keys.extend(cluster_keys(&group.tags));
    keys.extend(group.refers_to.iter().cloned().map(Key::Needs));
    keys.extend(ports::balancers_served_by(group).map(|name| Key::BalancerName(name.into())));
    keys
}

fn interface_keys(interface: &NetworkInterface) -> Vec<Key> {
    cluster_keys(&interface.tags).chain(interface.groups.iter().cloned().map(Key::Needs)).collect()
}

/// What is known of a listed load balancer's or target group's tags.
#[derive(Clone)]
pub enum TagsRead {
    NotRead,
    Read(Tags),
    /// The call for its tags said that it does not exist, and no listing has borne that out.
    NotFound,
    /// A later listing lacks it.
    Gone,
}

/// The groups and the detached interfaces were read first, so a load balancer that they name and that is not here has
/// really gone. The target groups were read last, so those of every load balancer that is here are here too.
pub struct Listing {
    groups: Indexed<SecurityGroup>,
    detached: Indexed<NetworkInterface>,
    /// Of the whole region, and without their tags.
    elb: Indexed<ElbResource>,
}

impl Listing {
    pub fn new(groups: Vec<SecurityGroup>, detached: Vec<NetworkInterface>, elb: Vec<ElbResource>) -> Self {
        // Paging can repeat an entry while the account changes.
        let elb = elb.into_iter().unique_by(|resource| resource.id.clone()).collect();
        Self {
            groups: Indexed::new(groups, group_keys),
            detached: Indexed::new(detached, interface_keys),
            elb: Indexed::new(elb, elb_keys),
        }
    }

    pub fn groups(&self) -> &[SecurityGroup] {
        &self.groups.all
    }

    pub fn detached_interfaces(&self) -> &[NetworkInterface] {
        &self.detached.all
    }

    pub fn elb_resources(&self) -> &[ElbResource] {
        &self.elb.all
    }

    pub fn elb_resource(&self, id: &ResourceId) -> Option<&ElbResource> {
        self.elb.find(Key::Id(id.clone())).next()
    }

    /// A target group's load balancers. It can go on listing one that has been deleted.
    pub fn balancers_of<'a>(&'a self, target_group: &'a ElbResource) -> impl Iterator<Item = &'a ElbResource> {
        target_group.attached.iter().filter_map(|id| self.elb_resource(id))
    }

    /// All that bears on the cluster's plan, apart from the rules and the groups' users, which are read afterwards.
    ///
    /// `tagged` are the load balancers and target groups whose tags name the cluster, or were not found.
    pub fn part_for(
        &self,
        cluster: &ClusterName,
        earlier: &Plan,
        tagged: &[&ElbResource],
        tags_of: impl Fn(&ElbResource) -> TagsRead,
    ) -> Inventory {
        let mut part = Part { listing: self, elb: BTreeMap::new(), groups: BTreeMap::new(), detached: BTreeMap::new() };
        part.add_own_elb_resources(tagged.iter().copied());
        part.add_own_groups_and_interfaces(cluster);
        part.add_what_was_planned(earlier);
        part.add_what_those_lead_to();
        part.into_inventory(tags_of)
    }
}

/// The part of a listing that has been picked so far.
struct Part<'a> {
    listing: &'a Listing,
    elb: BTreeMap<&'a ResourceId, &'a ElbResource>,
    groups: BTreeMap<&'a ResourceId, &'a SecurityGroup>,
    detached: BTreeMap<&'a ResourceId, &'a NetworkInterface>,
}

impl<'a> Part<'a> {
    fn add_elb(&mut self, key: Key) {
        self.elb.extend(self.listing.elb.find(key).map(|resource| (&resource.id, resource)));
    }

    fn add_groups(&mut self, key: Key) {
        self.groups.extend(self.listing.groups.find(key).map(|group| (&group.id, group)));
    }

    fn add_detached(&mut self, key: Key) {
        self.detached.extend(self.listing.detached.find(key).map(|interface| (&interface.id, interface)));
    }

    fn add_own_elb_resources(&mut self, tagged: impl Iterator<Item = &'a ElbResource>) {
        for resource in tagged {
            self.elb.insert(&resource.id, resource);
            self.add_elb(Key::Needs(resource.id.clone()));
            if resource.kind.is_balancer() {
                self.add_groups(Key::BalancerName(resource.name.as_str().into()));
            }
        }
    }

    fn add_own_groups_and_interfaces(&mut self, cluster: &ClusterName) {
        self.add_detached(Key::Cluster(cluster.clone()));
        for group in self.listing.groups.find(Key::Cluster(cluster.clone())) {
            self.groups.insert(&group.id, group);
            self.add_groups(Key::Needs(group.id.clone()));
            self.add_elb(Key::Needs(group.id.clone()));
            self.add_detached(Key::Needs(group.id.clone()));
        }
    }

    /// The report has to say what became of these, even if nothing ties them to the cluster any more.
    fn add_what_was_planned(&mut self, earlier: &Plan) {
        for id in earlier.items().map(|item| &item.id).chain(earlier.leftovers().map(|leftover| &leftover.id)) {
            self.add_elb(Key::Id(id.clone()));
            self.add_groups(Key::Id(id.clone()));
        }
        let planned = earlier.items().map(|item| &item.dns_name);
        for name in planned.chain(earlier.journaled().iter().map(|recorded| &recorded.features.dns_name)).flatten() {
            self.add_elb(Key::DnsName(name.as_str().into()));
        }
        for rule in earlier.items().filter_map(|item| item.rule.as_ref()) {
            self.add_groups(Key::Id(rule.group_id.clone()));
        }
        for (name, _) in ports::doomed_balancers(earlier) {
            self.add_groups(Key::BalancerName(name.into()));
        }
        for (group, _) in former_target_groups(earlier) {
            self.add_elb(Key::Id(group.clone()));
        }
    }

    /// An interface is judged by its groups, a port rule by its load balancer, and so is a target group.
    fn add_what_those_lead_to(&mut self) {
        for interface in self.detached.clone().into_values() {
            interface.groups.iter().for_each(|group| self.add_groups(Key::Id(group.clone())));
        }
        for holder in self.groups.clone().into_values() {
            ports::balancers_served_by(holder).for_each(|name| self.add_elb(Key::BalancerName(name.into())));
        }
        for group in self.elb.clone().into_values().filter(|resource| !resource.kind.is_balancer()) {
            group.attached.iter().for_each(|balancer| self.add_elb(Key::Id(balancer.clone())));
        }
    }

    fn into_inventory(self, tags_of: impl Fn(&ElbResource) -> TagsRead) -> Inventory {
        let mut inventory = Inventory {
            unused_port_rules: self.unused_port_rules(),
            groups: self.groups.into_iter().map(|(id, group)| (id.clone(), group.clone())).collect(),
            detached_interfaces: self.detached.into_values().cloned().collect(),
            ..Inventory::default()
        };
        for resource in self.elb.into_values() {
            match tags_of(resource) {
                TagsRead::NotRead => inventory.add_elb_resource(resource.clone()),
                TagsRead::Read(tags) => {
                    inventory.add_elb_resource(ElbResource { tags: Some(tags), ..resource.clone() })
                }
                TagsRead::NotFound => {
                    inventory.not_found.insert(resource.id.clone());
                    inventory.add_elb_resource(resource.clone());
                }
                TagsRead::Gone => {}
            }
        }
        inventory
    }

    fn unused_port_rules(&self) -> BTreeSet<(ResourceId, String)> {
        let mut unused = BTreeSet::new();
        for holder in self.groups.values() {
            for description in &holder.rule_descriptions {
                let Some(name) = ports::balancer_named_by(description) else { continue };
                if self.listing.elb.find(Key::BalancerName(name.into())).next().is_none() {
                    unused.insert((holder.id.clone(), description.clone()));
                }
            }
        }
        unused
    }
}
