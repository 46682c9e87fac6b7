//! The network family: load balancers, target groups, network interfaces, security groups and their rules.
//!
//! They stay together because what becomes of each depends on the others': a group is held by a load balancer's
//! interfaces, a rule goes for the sake of the group that it names, and a port rule for its load balancer's.

pub mod assess;
#[cfg(feature = "aws")]
pub mod aws;
pub mod calls;
mod details;
pub mod facts;
pub mod inventory;
mod listing;
#[cfg(feature = "aws")]
mod remove;
#[cfg(feature = "aws")]
pub mod scan;
#[cfg(feature = "aws")]
mod sweeper;
#[cfg(test)]
mod tests;
