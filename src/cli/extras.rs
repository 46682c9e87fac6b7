//! Turns `--also-delete`, `--dns-zone` and `--snapshot-days` into the settings of the further kinds.

use itertools::Itertools;

use super::args::{DnsZoneFlags, Plan, Selection};
use super::exit::Failure;
use crate::model::extras::{AlsoDelete, Extras};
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
    pub fn extras(&self) -> Result<Extras, Failure> {
        let extras = settings::extras(&settings::from_environment)?;
        let zones = extras.dns_zones.iter().chain(self.dns_zone.iter().flat_map(|zones| &zones.0));
        Ok(Extras { dns_zones: zones.unique().cloned().collect(), ..extras })
    }
}

impl Plan {
    pub fn extras(&self) -> Result<Extras, Failure> {
        let extras = self.dns_zones.extras()?;
        let also_delete = self.selection.further_kinds().within(&AlsoDelete::every_word());
        Ok(Extras { also_delete, snapshot_days: self.snapshot_days.or(extras.snapshot_days), ..extras })
    }
}
