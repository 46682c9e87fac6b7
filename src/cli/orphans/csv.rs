//! The orphans as CSV, which `--from` reads back.

use itertools::Itertools;

use super::view::View;
use crate::audit::findings::{BRIEF_REASON_BYTES, Gap};
use crate::cli::csv;
use crate::formats::orphan_list::{KEEP_COLUMN, key};
use crate::model::orphan::{Orphan, Unclaimed};
use crate::text::clip;

#[derive(Default)]
struct Row {
    cluster: String,
    account: String,
    region: String,
    vpc: String,
    /// One for each key of `--show-tag`.
    tags: Vec<String>,
    monthly_usd: String,
    age_days: String,
    resources: String,
    note: String,
    command: String,
    key: String,
    /// For a cluster's owner to fill in.
    keep: String,
}

impl Row {
    fn cells(self) -> Vec<String> {
        let place = vec![self.cluster, self.account, self.region, self.vpc];
        let rest = vec![self.monthly_usd, self.age_days, self.resources, self.note, self.command, self.key, self.keep];
        [place, self.tags, rest].concat()
    }
}

/// An account that was not read has a row too, so that the file cannot pass for the whole picture.
pub fn of(view: &View) -> String {
    let orphans = view.findings.orphans.iter().map(|orphan| of_an_orphan(view, orphan));
    let gaps = view.findings.gaps_by_account().map(|gaps| of_an_accounts_gaps(view, gaps));
    let unclaimed = view.findings.unclaimed.iter().map(|unclaimed| of_what_is_unclaimed(view, unclaimed));
    csv::write([header(view)].into_iter().chain(orphans).chain(unclaimed).chain(gaps).map(Row::cells))
}

fn header(view: &View) -> Row {
    Row {
        cluster: "cluster".into(),
        account: "account".into(),
        region: "region".into(),
        vpc: "vpcId".into(),
        tags: view.tag_keys.iter().map(|key| format!("tag:{key}")).collect(),
        monthly_usd: "monthlyUsd".into(),
        age_days: "ageDays".into(),
        resources: "resources".into(),
        note: "note".into(),
        command: "command".into(),
        key: key::COLUMN.into(),
        keep: KEEP_COLUMN.into(),
    }
}

fn of_an_orphan(view: &View, orphan: &Orphan) -> Row {
    Row {
        cluster: orphan.cluster.to_string(),
        account: orphan.account.to_string(),
        region: orphan.region.to_string(),
        vpc: orphan.vpc_id.as_deref().unwrap_or_default().into(),
        tags: view.tags_of(orphan),
        monthly_usd: format!("{:.2}", orphan.monthly_usd),
        age_days: view.days_old(orphan).map(|days| days.to_string()).unwrap_or_default(),
        resources: orphan.contents(),
        note: orphan.reason.iter().map(|reason| format!("set apart: {reason}")).chain(orphan.deletion()).join("; "),
        command: view.clean_command(orphan).unwrap_or_default(),
        key: key::of(orphan),
        keep: String::new(),
    }
}

fn of_what_is_unclaimed(view: &View, unclaimed: &Unclaimed) -> Row {
    Row {
        account: unclaimed.account.to_string(),
        region: unclaimed.region.to_string(),
        tags: vec![String::new(); view.tag_keys.len()],
        monthly_usd: unclaimed.monthly_usd.map(|usd| format!("{usd:.2}")).unwrap_or_default(),
        resources: format!("{} {}", unclaimed.kind, unclaimed.id),
        note: format!("unclaimed: {}", unclaimed.detail),
        key: key::NONE.into(),
        ..Row::default()
    }
}

fn of_an_accounts_gaps(view: &View, gaps: &[Gap]) -> Row {
    Row {
        account: gaps[0].account.to_string(),
        region: gaps.iter().flat_map(|gap| &gap.region).join(" "),
        tags: vec![String::new(); view.tag_keys.len()],
        note: format!("not read: {}", clip(&gaps[0].reason, BRIEF_REASON_BYTES)),
        key: key::NONE.into(),
        ..Row::default()
    }
}
