//! Which groups, rules and interfaces to read by their ids, and what their answers do to an inventory. Pure.
//!
//! Reading again only what a plan touches takes a call or two, however long the listing of the whole VPC takes.

use std::collections::{BTreeSet, HashSet};

use super::assess::ownership::{judge_balancer, judge_group, judge_interface};
use super::assess::ports;
use super::inventory::{Inventory, NetworkInterface, SecurityGroup};
use crate::model::claims::names_cluster;
use crate::model::rule::Rule;
use crate::model::{Kind, ResourceId};
use crate::plan::ownership::Ownership;
use crate::plan::{ItemState, Plan, Sweep};

/// What to read about one id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Group,
    RulesOfGroup,
    UsersOfGroup,
    /// The groups with a rule that names it. A listing shows these too.
    ReferrersOfGroup,
    Interface,
}

pub type Questions = BTreeSet<(Topic, ResourceId)>;

/// The answers to the questions of a whole batch.
#[derive(Default)]
pub struct Details {
    pub groups: Vec<SecurityGroup>,
    pub referrers: Vec<SecurityGroup>,
    pub rules: Vec<Rule>,
    pub users: Vec<NetworkInterface>,
    pub interfaces: Vec<NetworkInterface>,
}

/// All that the next plan's groups, rules and interfaces will rest on.
pub fn questions(sweep: &Sweep, inventory: &Inventory, earlier: &Plan) -> Questions {
    let mut questions = Questions::new();
    let mut ask = |topic, id: &ResourceId| questions.insert((topic, id.clone()));

    let doomed_groups = inventory.groups.values().filter(|group| judge_group(sweep, group).is_delete());
    let doomed_groups: HashSet<&ResourceId> = doomed_groups.map(|group| &group.id).collect();
    for group in &doomed_groups {
        ask(Topic::Group, group);
        ask(Topic::UsersOfGroup, group);
    }

    let port_filter = PortFilter::new(sweep, inventory, earlier);
    for holder in inventory.groups.values() {
        let names_doomed_group = holder.refers_to.iter().any(|id| *id != holder.id && doomed_groups.contains(id));
        let keeps_shared_rules =
            ports::has_shared_rules(holder) && matches!(judge_group(sweep, holder), Ownership::Keep { .. });
        if names_doomed_group || keeps_shared_rules || port_filter.may_close_a_port_of(holder) {
            ask(Topic::Group, &holder.id);
            ask(Topic::RulesOfGroup, &holder.id);
        }
    }

    for interface in &inventory.detached_interfaces {
        // An interface that was found as a group's user may have other groups, which it cannot be judged without.
        let has_unread_group = interface.groups.iter().any(|group| !inventory.groups.contains_key(group));
        if has_unread_group || judge_interface(sweep, interface, &inventory.groups).is_delete() {
            ask(Topic::Interface, &interface.id);
            for group in &interface.groups {
                ask(Topic::Group, group);
            }
        }
    }

    // The report has to say whether each of these has gone or has only changed.
    for item in earlier.items() {
        if item.kind == Kind::NetworkInterface && (item.is_pending() || item.state == ItemState::Spared) {
            ask(Topic::Interface, &item.id);
        } else if let Some(rule) = item.rule.as_ref().filter(|rule| may_still_be_listed(rule, inventory)) {
            ask(Topic::RulesOfGroup, &rule.group_id);
        }
    }
    questions
}

/// A group's own listing gives no rule ids, but shows whether it still has a rule like this one.
fn may_still_be_listed(rule: &Rule, inventory: &Inventory) -> bool {
    let Some(holder) = inventory.groups.get(&rule.group_id) else { return false };
    match &rule.referenced_group_id {
        Some(named) => holder.refers_to.contains(named),
        None => rule.description.as_ref().is_some_and(|text| holder.rule_descriptions.contains(text)),
    }
}

/// Picks the groups whose port rules may be the sweep's to close.
struct PortFilter<'a> {
    cluster: &'a str,
    doomed: HashSet<&'a str>,
    listed: HashSet<&'a str>,
}

impl<'a> PortFilter<'a> {
    fn new(sweep: &'a Sweep, inventory: &'a Inventory, earlier: &'a Plan) -> Self {
        let mut doomed: HashSet<&str> = ports::doomed_balancers(earlier).map(|(name, _)| name).collect();
        let mut listed = HashSet::new();
        for balancer in &inventory.balancers {
            listed.insert(balancer.name.as_str());
            if judge_balancer(sweep, balancer).is_delete() {
                doomed.insert(&balancer.name);
            }
        }
        Self { cluster: &sweep.cluster, doomed, listed }
    }

    fn may_close_a_port_of(&self, holder: &SecurityGroup) -> bool {
        let is_the_clusters = names_cluster(&holder.tags, self.cluster);
        let mut served = ports::balancers_served_by(holder);
        served.any(|name| self.doomed.contains(name) || (is_the_clusters && !self.listed.contains(name)))
    }
}

impl Inventory {
    /// Replaces what was known with the answers to our own `questions`. What was asked for and is absent has gone.
    pub fn update(&mut self, questions: &Questions, details: &Details) {
        let asked = |topic, id: &ResourceId| questions.contains(&(topic, id.clone()));

        self.groups.retain(|id, _| !asked(Topic::Group, id));
        let groups = details.groups.iter().filter(|group| asked(Topic::Group, &group.id));
        let referrers = details
            .referrers
            .iter()
            .filter(|group| group.refers_to.iter().any(|id| asked(Topic::ReferrersOfGroup, id)));
        self.groups.extend(groups.chain(referrers).map(|group| (group.id.clone(), group.clone())));

        self.rules = details.rules.iter().filter(|rule| asked(Topic::RulesOfGroup, &rule.group_id)).cloned().collect();

        let users =
            details.users.iter().filter(|user| user.groups.iter().any(|group| asked(Topic::UsersOfGroup, group)));
        self.group_users = users.cloned().collect();

        let reread = details.interfaces.iter().filter(|interface| asked(Topic::Interface, &interface.id));
        self.detached_interfaces.retain(|interface| !asked(Topic::Interface, &interface.id));
        self.detached_interfaces.extend(reread.cloned());
        // A user that has been detached since the listing may be the cluster's to delete.
        for user in self.group_users.iter().filter(|user| user.available && !user.managed) {
            if self.detached_interfaces.iter().all(|known| known.id != user.id) {
                self.detached_interfaces.push(user.clone());
            }
        }
    }
}
