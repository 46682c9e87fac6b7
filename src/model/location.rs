//! One account and region.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cluster::Place;
use super::{AccountId, ClusterName, RegionName};
use crate::text::counted;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub account: AccountId,
    pub region: RegionName,
}

impl Location {
    pub fn of(&self, cluster: &ClusterName) -> Place {
        Place { account: self.account.clone(), region: self.region.clone(), cluster: cluster.clone() }
    }

    /// How many accounts and regions there are, or which if there is only one.
    pub fn in_words<'a>(locations: impl IntoIterator<Item = &'a Self>) -> String {
        let locations = locations.into_iter().collect_vec();
        let accounts = match &locations.iter().map(|location| &location.account).unique().collect_vec()[..] {
            [only] => format!("account {only}"),
            several => counted(several.len(), "account"),
        };
        match &locations.iter().map(|location| &location.region).unique().collect_vec()[..] {
            [only] => format!("{accounts}, {only}"),
            several => format!("{accounts}, {}", counted(several.len(), "region")),
        }
    }
}
