//! Turns `--also-delete`, `--dns-zone` and `--snapshot-days` into the settings of the optional kinds.

use itertools::Itertools;

use super::args::{DnsZoneFlags, Plan, Selection};
use super::exit::Failure;
use crate::model::Scope;
use crate::model::optional::{AlsoDelete, KindOptions};
use crate::settings;

impl Selection {
    pub fn further_kinds(&self) -> AlsoDelete {
        let mut all = AlsoDelete::default();
        self.also_delete.iter().for_each(|kinds| all.extend(kinds));
        all
    }
}

impl DnsZoneFlags {
    /// The environment's settings, with the flags' zones added.
    pub fn options(&self) -> Result<KindOptions, Failure> {
        let options = settings::options(&settings::from_environment)?;
        let zones = options.dns_zones.iter().chain(self.dns_zone.iter().flat_map(|zones| &zones.0));
        Ok(KindOptions { dns_zones: zones.unique().cloned().collect(), ..options })
    }
}

impl Plan {
    pub fn options(&self) -> Result<KindOptions, Failure> {
        let options = self.dns_zones.options()?;
        let also_delete = self.selection.further_kinds().within(&AlsoDelete::every_word());
        if also_delete.has_the_network() && (self.selection.scope != Scope::Owned || self.from.is_some()) {
            let misuse = Failure::misuse("--also-delete network needs --scope owned, and does not go with --from");
            return Err(
                misuse.hint("it deletes the cluster's subnets, gateways and VPC, which an installer may still manage")
            );
        }
        Ok(KindOptions { also_delete, snapshot_days: self.snapshot_days.or(options.snapshot_days), ..options })
    }
}
