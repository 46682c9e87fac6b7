//! What a command runs against. The entry point chooses it, so that no command has to know of the sandbox.

use async_trait::async_trait;

use crate::aws::Cloud;
use crate::journal::LocalFile;
use crate::time::Clock;

#[async_trait(?Send)]
pub trait Backend {
    async fn cloud(&self, profile: Option<&str>, region: Option<&str>, api_budget: u32) -> Cloud;

    fn clock(&self) -> Clock;

    /// The error says why there is none.
    fn local_journal(&self) -> Result<LocalFile, String>;

    /// Whether the output has to say that none of this is real.
    fn is_simulated(&self) -> bool;

    /// Has the deployed function take what is in its queue, where it does not do so by itself.
    async fn run_the_function(&self);
}

/// AWS, and this machine.
pub struct RealAws;

#[async_trait(?Send)]
impl Backend for RealAws {
    async fn cloud(&self, profile: Option<&str>, region: Option<&str>, api_budget: u32) -> Cloud {
        Cloud::load(profile, region, api_budget).await
    }

    fn clock(&self) -> Clock {
        Clock::System
    }

    fn local_journal(&self) -> Result<LocalFile, String> {
        LocalFile::of_this_user()
    }

    fn is_simulated(&self) -> bool {
        false
    }

    async fn run_the_function(&self) {}
}
