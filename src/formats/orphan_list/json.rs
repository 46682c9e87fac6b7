//! Reads the JSON of `orphans`, or a list of orphans that `jq` has taken out of it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;

use super::{OrphanList, Texts};
use crate::text::{clip, printable};

const MAX_COMPLAINT_BYTES: usize = 200;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    orphans: Vec<Entry>,
    #[serde(default)]
    set_apart: Vec<IgnoredAny>,
    #[serde(default)]
    unread_accounts: Vec<IgnoredAny>,
    #[serde(default)]
    unread_regions: Vec<IgnoredAny>,
}

/// Only `reason` may be left out. Without any other field, more would be removed than the report showed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    cluster: String,
    account: String,
    region: String,
    vpc_id: String,
    found_at: String,
    further_kinds: Vec<String>,
    keep_tags: Vec<String>,
    reason: Option<String>,
}

pub fn read(text: &str) -> Result<OrphanList, String> {
    let document = if text.trim_start().starts_with('[') {
        serde_json::from_str(text).map(|orphans| Document { orphans, ..Document::default() })
    } else {
        serde_json::from_str(text)
    };
    let Document { orphans, set_apart, unread_accounts, unread_regions } =
        document.map_err(|error| complaint(&error))?;
    let passed_over = set_apart.len() + unread_accounts.len() + unread_regions.len();
    let mut list = OrphanList { rows: Vec::new(), passed_over };
    for (position, entry) in orphans.iter().enumerate() {
        let Entry { cluster, account, region, vpc_id: vpc, found_at, further_kinds, keep_tags, reason } = entry;
        if reason.is_some() {
            list.passed_over += 1;
            continue;
        }
        let (further_kinds, keep_tags) = (&further_kinds.join(","), &keep_tags.join(","));
        let texts = Texts { account, region, vpc, cluster, further_kinds, keep_tags, found_at };
        list.rows.push(texts.check().map_err(|why| format!("orphan {}: {why}", position + 1))?);
    }
    Ok(list)
}

fn complaint(error: &serde_json::Error) -> String {
    let what = match error.classify() {
        Category::Data => "it is JSON, but not what this release's orphans prints",
        Category::Eof => "it is cut short",
        Category::Syntax | Category::Io => "it is not one JSON value",
    };
    format!("{what} ({})", printable(&clip(&error.to_string(), MAX_COMPLAINT_BYTES)))
}
