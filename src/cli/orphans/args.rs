//! The grammar of `orphans`.

use clap::{Args, ValueEnum};

use crate::cli::args::{DnsZoneFlags, KeepTagFlags, StackFlag};
use crate::cli::since::Since;
use crate::model::{AccountId, names};
use crate::plan::NamePatterns;

#[derive(Args)]
pub struct Orphans {
    /// Show only the clusters with such a name, as in 'ci-*'
    #[arg(value_name = "PATTERN", value_parser = pattern, value_delimiter = ',')]
    pub patterns: Vec<String>,
    /// Leave out the clusters with such a name; repeat it, or use commas
    #[arg(long, value_name = "PATTERN", value_parser = pattern, value_delimiter = ',')]
    pub exclude: Vec<String>,
    /// Show only the clusters whose newest resource is this old, such as 30d, or from before a date
    #[arg(long, value_name = "AGE", value_parser = Since::parse)]
    pub older_than: Option<Since>,
    /// Show each cluster's values of this tag, such as its owner; repeat it, or use commas
    #[arg(long, value_name = "KEY", value_parser = tag_key, value_delimiter = ',')]
    pub show_tag: Vec<String>,
    /// How to print the result [default: table]
    #[arg(long, ignore_case = true)]
    pub format: Option<Format>,
    /// Look in this account, in place of your own; repeat it, or use commas
    #[arg(long, value_name = "ID", value_parser = names::account, value_delimiter = ',')]
    pub account: Vec<AccountId>,
    /// Look in every account of your organisation
    #[arg(long, alias = "organisation", conflicts_with = "account", requires = "role_name")]
    pub organization: bool,
    /// The role to assume in each account but that of your credentials
    #[arg(long, value_name = "NAME", value_parser = names::role)]
    pub role_name: Option<String>,
    /// Look in every region that each account can use
    #[arg(long)]
    pub all_regions: bool,
    /// Show what the deployed function's last audit found, and scan nothing; --region is then the function's
    #[arg(long, conflicts_with_all = ["organization", "all_regions", "keep_tag", "dns_zone"])]
    pub last_audit: bool,
    #[command(flatten)]
    pub stack: StackFlag,
    /// The journal's table, in place of the stack's
    #[arg(long, value_name = "NAME", value_parser = names::table, requires = "last_audit")]
    pub journal_table: Option<String>,
    #[command(flatten)]
    pub keep_tags: KeepTagFlags,
    #[command(flatten)]
    pub dns_zones: DnsZoneFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
    Html,
}

fn pattern(text: &str) -> Result<String, String> {
    NamePatterns::new([text.trim()]).map(|_| text.trim().into())
}

fn tag_key(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("it is empty (an unset variable?)".into()),
        key => Ok(key.into()),
    }
}
