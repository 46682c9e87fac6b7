//! The kinds of resource, a folder for each family. `registry.rs` lists them.

pub mod dns_record;
#[cfg(feature = "aws")]
pub mod family;
pub mod guardduty;
pub mod instance;
pub mod instance_profile;
pub mod launch_template;
pub mod listed;
pub mod log_group;
pub mod network;
pub mod oidc_provider;
pub mod reported;
pub mod volume;
pub mod vpc;

/// What is kept of one account and region from one invocation to the next.
#[cfg(feature = "aws")]
#[derive(Clone, Default)]
pub struct Caches {
    tags: std::rc::Rc<network::scan::TagCache>,
    pub history: crate::share::HistoryCache,
}

#[cfg(feature = "aws")]
impl Caches {
    pub fn is_worth_keeping(&self, now: jiff::Timestamp) -> bool {
        self.tags.is_worth_keeping(now) || self.history.is_worth_keeping(now)
    }
}
