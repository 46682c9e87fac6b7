//! Assesses the network family: what goes, what stays, and what holds what. Pure.

mod balancers;
mod groups;
pub mod holds;
mod names;
pub mod ownership;
pub mod ports;
mod view;

use super::inventory::Inventory;
use crate::model::kind::Family;
use crate::plan::{Assessor, Draft, Item};
pub use balancers::former_target_groups;
pub use groups::{holder_behind, is_being_released};
pub use view::View;

impl Assessor for Inventory {
    fn family(&self) -> Family {
        Family::Network
    }

    /// A step may look up the verdicts of the steps before it, so their order matters.
    fn add_to(&self, draft: &mut Draft) {
        let view = View::of(self);
        balancers::add_what_could_not_be_read(draft, &view);
        balancers::add_balancers(draft, &view);
        balancers::add_target_groups(draft, &view);
        balancers::add_untagged_target_groups(draft, &view);
        balancers::add_edges_to_what_is_in_front(draft, &view);
        groups::add_detached_interfaces(draft, &view);
        groups::add_groups(draft, &view);
        ports::add_port_rules(draft, &view);
        ports::add_shared_rules(draft, &view);
    }

    fn exists(&self, item: &Item) -> bool {
        let mut interfaces = self.detached_interfaces.iter().chain(&self.group_users);
        self.groups.contains_key(&item.id)
            || self.elb_resources().any(|resource| resource.id == item.id && resource.created == item.created)
            || self.rules.iter().any(|rule| rule.id == item.id)
            || interfaces.any(|interface| interface.id == item.id)
    }
}
