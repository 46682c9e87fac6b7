//! Which accounts and regions the function may work in, and how it gets there.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use super::InvocationContext;
use crate::aws::Aws;
use crate::model::Location;
use crate::plan::{Ending, Finding};

impl InvocationContext<'_> {
    /// The means to make calls in `location`: our own credentials, or those of the member role.
    pub(super) async fn reach(&self, location: &Location) -> Result<Aws, Finding> {
        let panicked = |_| Err(Finding { ending: Ending::Fault, reason: "assuming the role panicked".into() });
        match self.reason_to_stay_out(location) {
            Some(reason) => Err(Finding { ending: Ending::Refused, reason }),
            None => AssertUnwindSafe(self.enter(location)).catch_unwind().await.unwrap_or_else(panicked),
        }
    }

    fn reason_to_stay_out(&self, Location { account, region }: &Location) -> Option<String> {
        let settings = &self.function.settings;
        if !settings.regions.is_empty() && !settings.regions.contains(region) {
            Some(format!("region {region} is not among those that may be swept (SWEEPER_REGIONS)"))
        } else if *account != self.caller.account && !settings.other_accounts.allows(account) {
            Some(format!("account {account} is not among those that may be swept (SWEEPER_ACCOUNTS)"))
        } else {
            None
        }
    }

    async fn enter(&self, location: &Location) -> Result<Aws, Finding> {
        let cloud = &self.function.cloud;
        if location.account == self.caller.account {
            return Ok(cloud.own_account(&location.region, &self.time.work));
        }
        let role = self.caller.role_arn(&location.account, &self.function.settings.role_name);
        let assumed = cloud.assuming(&role, &self.session_name, location, &self.time.work).await;
        assumed.map_err(|error| Finding::of(&error.obstacle(), &format!("{role} could not be assumed:")))
    }
}
