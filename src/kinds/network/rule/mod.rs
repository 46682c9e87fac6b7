//! The network family's rule: what goes, what stays, and what waits for what. Pure.

mod balancers;
mod groups;
pub mod holds;
mod names;
pub mod ownership;
pub mod ports;
mod view;

use super::inventory::Inventory;
use crate::model::kind::Family;
use crate::plan::{FamilyRule, Item, Planner};
pub use balancers::former_target_groups;
pub use groups::is_being_released;
pub use view::View;

impl FamilyRule for Inventory {
    fn family(&self) -> Family {
        Family::Network
    }

    /// Each step looks at the items of the steps before it, so their order matters.
    fn add_to(&self, planner: &mut Planner) {
        let view = View::of(self);
        balancers::add_what_could_not_be_read(planner, &view);
        balancers::add_balancers(planner, &view);
        balancers::note_gone_balancers(planner, &view);
        balancers::add_target_groups(planner, &view);
        balancers::add_untagged_target_groups(planner, &view);
        balancers::queue_balancers_that_are_targets(planner, &view);
        groups::add_detached_interfaces(planner, &view);
        groups::add_groups(planner, &view);
        ports::add_port_rules(planner, &view);
        ports::add_shared_rules(planner, &view);
    }

    fn exists(&self, item: &Item) -> bool {
        let mut interfaces = self.detached_interfaces.iter().chain(&self.group_users);
        self.groups.contains_key(&item.id)
            || self.elb_resources().any(|resource| resource.id == item.id && resource.created == item.created)
            || self.rules.iter().any(|rule| rule.id == item.id)
            || interfaces.any(|interface| interface.id == item.id)
    }
}
