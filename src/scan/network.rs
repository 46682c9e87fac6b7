//! Reads security groups, their rules and network interfaces.

use std::collections::{BTreeSet, HashSet};

use futures::future::try_join;
use itertools::Itertools;
use tokio::time::Instant;

use super::{Interest, Scanner};
use crate::aws::{self, InterfaceQuery};
use crate::inventory::{Group, Interface};
use crate::plan::{ownership, ports};

impl Scanner<'_> {
    pub async fn read_network(&mut self, interest: &Interest<'_>) -> aws::Result<()> {
        let (started, vpcs) = (Instant::now(), interest.vpcs());
        let detached = self.aws.interfaces(InterfaceQuery::Detached(vpcs.as_deref()));
        let (groups, detached) = try_join(self.aws.groups_in(vpcs.as_deref()), detached).await?;
        let groups = groups.into_iter().filter(|group| !self.was_removed(&group.id));
        self.inventory.groups = groups.map(|group| (group.id.clone(), group)).collect();
        self.inventory.detached_interfaces = self.still_present(detached);
        self.inventory.rules.clear();
        self.read_missing_rules(interest).await?;
        self.read_group_users(interest).await?;
        self.network_read = Some(started);
        Ok(())
    }

    /// After a pause or a slow step, groups and rules must be read again before any is touched.
    pub fn distrust_network(&mut self) {
        self.network_read = None;
        self.inventory.orphaned_port_rules.clear();
    }

    /// Reads the rules of the groups that hold one in the way, where that has not been done.
    pub async fn read_missing_rules(&mut self, interest: &Interest<'_>) -> aws::Result<()> {
        let doomed = self.doomed_groups(interest);
        let staying: HashSet<&str> = self.inventory.balancers.iter().map(|balancer| &*balancer.name).collect();
        let planned: HashSet<&str> = interest
            .targets
            .iter()
            .flat_map(|(_, plan)| plan.items())
            .filter_map(|item| item.name.as_deref())
            .collect();
        let holds_port_rule = |holder: &Group| {
            let names = holder.rule_descriptions.iter().filter_map(|description| ports::balancer_named_by(description));
            names
                .filter(|name| planned.contains(name) || !staying.contains(name))
                .any(|name| interest.targets.iter().any(|(target, plan)| ports::concerns(target, plan, holder, name)))
        };
        let names_doomed_group =
            |holder: &Group| holder.refers_to.iter().any(|id| *id != holder.id && doomed.contains(id));
        let read: HashSet<&str> = self.inventory.rules.iter().map(|rule| &*rule.group_id).collect();
        let unread = self.inventory.groups.values().filter(|group| !read.contains(&*group.id));
        let holders = unread.filter(|group| names_doomed_group(group) || holds_port_rule(group));
        let holders = holders.map(|group| group.id.clone()).collect_vec();
        let mut rules = self.aws.rules_of(&holders).await?;
        rules.retain(|rule| holders.contains(&rule.group_id) && !self.was_removed(&rule.id));
        self.inventory.rules.extend(rules);
        Ok(())
    }

    /// A failure leaves the users as they were, which at worst means waiting longer.
    pub async fn poll_group_users(&mut self, interest: &Interest<'_>) {
        let _ = self.read_group_users(interest).await;
    }

    async fn read_group_users(&mut self, interest: &Interest<'_>) -> aws::Result<()> {
        let doomed = self.doomed_groups(interest).into_iter().collect_vec();
        let users = self.aws.interfaces(InterfaceQuery::UsingGroups(&doomed)).await?;
        self.inventory.group_users = self.still_present(users);
        Ok(())
    }

    fn doomed_groups(&self, interest: &Interest<'_>) -> BTreeSet<String> {
        let is_doomed =
            |group: &&Group| interest.targets().any(|target| ownership::judge_group(target, group).is_delete());
        self.inventory.groups.values().filter(is_doomed).map(|group| group.id.clone()).collect()
    }

    fn still_present(&self, interfaces: Vec<Interface>) -> Vec<Interface> {
        interfaces
            .into_iter()
            .filter(|interface| !self.was_removed(&interface.id))
            .unique_by(|i| i.id.clone())
            .collect()
    }
}
