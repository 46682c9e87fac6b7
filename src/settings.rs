//! The function's environment variables, checked.

use std::ops::RangeInclusive;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

use crate::model::ids::Arn;
use crate::model::names::{self, list};
use crate::model::notice::NoticeFormat;
use crate::model::optional::{self, AlsoDelete, KindOptions, SnapshotDays};
use crate::model::{AccountId, RegionName, Scope};
use crate::plan::{KeepTags, NameGuard, NamePatterns, Policy};
use crate::text::quoted;

/// Every variable and its default. The queues have none.
pub const VARIABLES: [(&str, &str); 28] = [
    ("SWEEPER_MODE", "report"),
    ("SWEEPER_QUEUE_URL", ""),
    ("SWEEPER_DEAD_LETTER_QUEUE_URL", ""),
    ("SWEEPER_MAX_RECEIVES", "60"),
    ("SWEEPER_WAIT_SECONDS", "60"),
    ("SWEEPER_RETRY_HOURS", "24"),
    ("SWEEPER_CLUSTERS", "*"),
    ("SWEEPER_PROTECTED_CLUSTERS", ""),
    ("SWEEPER_KEEP_TAGS", ""),
    ("SWEEPER_MAX_DELETIONS", "1000"),
    ("SWEEPER_ALSO_DELETE", ""),
    ("SWEEPER_DNS_ZONES", ""),
    ("SWEEPER_SNAPSHOT_DAYS", ""),
    ("SWEEPER_API_BUDGET_PERCENT", "40"),
    ("SWEEPER_EKS_TRIGGER", "false"),
    ("SWEEPER_EKS_SCOPE", "controllers"),
    ("SWEEPER_AUDIT", "false"),
    ("SWEEPER_AUDIT_QUEUE_URL", ""),
    ("SWEEPER_ACCOUNTS", ""),
    ("SWEEPER_ROLE_NAME", ""),
    ("SWEEPER_REGIONS", ""),
    ("SWEEPER_EVENT_BUS", ""),
    ("SWEEPER_NOTIFY_TOPIC_ARN", ""),
    ("SWEEPER_NOTIFY_FORMAT", "text"),
    ("SWEEPER_STACK_NAME", ""),
    ("SWEEPER_JOURNAL_TABLE", ""),
    ("SWEEPER_JOURNAL_DAYS", "400"),
    ("SWEEPER_LOG_LEVEL", "INFO"),
];

pub(crate) const DEFAULT_STACK_NAME: &str = "cluster-sweeper";
pub(crate) const DEFAULT_JOURNAL_DAYS: u32 = 400;
/// An entry has to outlive its sweep, which can take 14 days in the queue and as many in retries.
pub(crate) const JOURNAL_DAYS: RangeInclusive<u32> = 30..=3653;

#[derive(Clone, Debug)]
pub struct Settings {
    pub deletes: bool,
    pub queue_url: String,
    pub dead_letter_queue_url: String,
    pub max_receives: u32,
    pub wait: Duration,
    pub retry_for: Duration,
    pub policy: Policy,
    pub keep_tags: KeepTags,
    /// With no kinds: each request names its own.
    pub options: KindOptions,
    pub api_budget_percent: u32,
    /// The rule is the trigger. The function needs to know of it only for the audit.
    pub has_eks_trigger: bool,
    pub eks_scope: Scope,
    pub audits: bool,
    pub audit_queue_url: Option<String>,
    pub other_accounts: OtherAccounts,
    pub role_name: String,
    /// If empty, any region may be swept.
    pub regions: Vec<RegionName>,
    pub event_bus: Option<String>,
    pub notify_topic: Option<Topic>,
    pub notify_format: NoticeFormat,
    /// For the commands in notices.
    pub stack_name: String,
    pub journal_table: Option<String>,
    pub journal_days: u32,
    pub log_level: LevelFilter,
    /// The metrics' dimension.
    pub function_name: String,
    /// `sam local invoke` makes up the function's ARN.
    pub runs_locally: bool,
}

/// An SNS topic.
#[derive(Clone, Debug)]
pub struct Topic {
    pub arn: String,
    pub region: RegionName,
}

/// The accounts that may be swept, besides the function's own.
#[derive(Clone, Debug, PartialEq)]
pub enum OtherAccounts {
    Listed(Vec<AccountId>),
    /// Any account in which the role can be assumed. IAM limits that to the organisation.
    Organization,
}

impl OtherAccounts {
    pub fn allows(&self, account: &AccountId) -> bool {
        match self {
            Self::Listed(accounts) => accounts.contains(account),
            Self::Organization => true,
        }
    }

    fn is_empty(&self) -> bool {
        *self == Self::Listed(Vec::new())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{variable}: {problem}")]
pub struct BadSetting {
    variable: &'static str,
    problem: String,
}

impl Settings {
    pub fn read(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, BadSetting> {
        let variables = Variables(&lookup);
        let number = |name, range| variables.read(name, |text| number_in(text, range));
        let other_accounts = variables.read("SWEEPER_ACCOUNTS", other_accounts)?;
        Ok(Self {
            deletes: variables.read("SWEEPER_MODE", mode_deletes)?,
            queue_url: variables.read("SWEEPER_QUEUE_URL", required)?,
            dead_letter_queue_url: variables.read("SWEEPER_DEAD_LETTER_QUEUE_URL", required)?,
            max_receives: number("SWEEPER_MAX_RECEIVES", 1..=990)?,
            wait: Duration::from_secs(number("SWEEPER_WAIT_SECONDS", 0..=900)?.into()),
            retry_for: Duration::from_hours(number("SWEEPER_RETRY_HOURS", 0..=336)?.into()),
            policy: Policy { also_delete: variables.read("SWEEPER_ALSO_DELETE", allowed_kinds)?, ..policy(&lookup)? },
            options: KindOptions { zones_may_be_elsewhere: !other_accounts.is_empty(), ..options(&lookup)? },
            keep_tags: keep_tags(&lookup)?,
            api_budget_percent: number("SWEEPER_API_BUDGET_PERCENT", 1..=u32::MAX)?,
            has_eks_trigger: variables.read("SWEEPER_EKS_TRIGGER", switch)?,
            eks_scope: variables.read("SWEEPER_EKS_SCOPE", str::parse)?,
            audits: variables.read("SWEEPER_AUDIT", switch)?,
            audit_queue_url: variables.read("SWEEPER_AUDIT_QUEUE_URL", |text| Ok(required(text).ok()))?,
            role_name: variables.read("SWEEPER_ROLE_NAME", |text| role_name(text, &other_accounts))?,
            other_accounts,
            regions: variables.read("SWEEPER_REGIONS", regions)?,
            event_bus: variables.read("SWEEPER_EVENT_BUS", event_bus)?,
            notify_topic: variables.read("SWEEPER_NOTIFY_TOPIC_ARN", topic)?,
            notify_format: variables.read("SWEEPER_NOTIFY_FORMAT", str::parse)?,
            stack_name: variables.read("SWEEPER_STACK_NAME", stack_name)?,
            journal_table: variables.read("SWEEPER_JOURNAL_TABLE", journal_table)?,
            journal_days: number("SWEEPER_JOURNAL_DAYS", JOURNAL_DAYS)?,
            log_level: variables.read("SWEEPER_LOG_LEVEL", log_level)?,
            function_name: lookup("AWS_LAMBDA_FUNCTION_NAME").unwrap_or_else(|| "cluster-sweeper".into()),
            runs_locally: lookup("AWS_SAM_LOCAL").is_some(),
        })
    }
}

/// The limits on names and deletions, which the command line obeys too. It may ask for any kind.
pub(crate) fn policy(lookup: &dyn Fn(&str) -> Option<String>) -> Result<Policy, BadSetting> {
    // Falling back to `*` here would widen what may be deleted.
    if lookup("SWEEPER_CLUSTERS").is_some_and(|text| list(&text).next().is_none()) {
        return Err(BadSetting { variable: "SWEEPER_CLUSTERS", problem: "it is empty; * allows every name".into() });
    }
    let variables = Variables(lookup);
    let patterns = |variable| variables.read(variable, |text| NamePatterns::new(list(text)));
    let (protected, allowed) = ("SWEEPER_PROTECTED_CLUSTERS", "SWEEPER_CLUSTERS");
    Ok(Policy {
        names: vec![
            NameGuard::Protected(patterns(protected)?, protected.into()),
            NameGuard::Only(patterns(allowed)?, allowed.into()),
        ],
        max_deletions: variables.read("SWEEPER_MAX_DELETIONS", |text| number_in(text, 1..=u32::MAX))? as usize,
        also_delete: AlsoDelete::every_word(),
    })
}

/// The zones and the snapshots' days, which the command line takes too.
pub(crate) fn options(lookup: &dyn Fn(&str) -> Option<String>) -> Result<KindOptions, BadSetting> {
    let variables = Variables(lookup);
    Ok(KindOptions {
        also_delete: AlsoDelete::default(),
        dns_zones: variables.read("SWEEPER_DNS_ZONES", optional::dns_zones)?,
        zones_may_be_elsewhere: false,
        snapshot_days: variables.read("SWEEPER_SNAPSHOT_DAYS", snapshot_days)?,
    })
}

fn snapshot_days(text: &str) -> Result<Option<SnapshotDays>, String> {
    if text.is_empty() { Ok(None) } else { text.parse().map(Some) }
}

/// `all` is refused, since it would come to allow each kind that a later release adds.
fn allowed_kinds(text: &str) -> Result<AlsoDelete, String> {
    let kinds: AlsoDelete = text.parse()?;
    let is_spelled_out = kinds.within(&AlsoDelete::default()) == kinds;
    if is_spelled_out { Ok(kinds) } else { Err("name each kind, in place of all".into()) }
}

/// The team's own keep tags, which the command line obeys too.
pub(crate) fn keep_tags(lookup: &dyn Fn(&str) -> Option<String>) -> Result<KeepTags, BadSetting> {
    Variables(lookup).read("SWEEPER_KEEP_TAGS", str::parse)
}

pub(crate) fn from_environment(variable: &str) -> Option<String> {
    std::env::var_os(variable).map(|value| value.to_string_lossy().into_owned())
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    fn read<T>(&self, variable: &'static str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, BadSetting> {
        let given = self.0(variable).unwrap_or_default();
        let default = VARIABLES.iter().find(|(name, _)| *name == variable).map_or("", |(_, default)| default);
        let text = if given.trim().is_empty() { default } else { given.trim() };
        parse(text).map_err(|problem| BadSetting { variable, problem })
    }
}

fn number_in(text: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("{} is not a whole number from {} to {}", quoted(text), range.start(), range.end()))
}

fn mode_deletes(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "report" => Ok(false),
        "delete" => Ok(true),
        _ => Err(format!("{} is not report or delete", quoted(text))),
    }
}

fn switch(text: &str) -> Result<bool, String> {
    text.to_ascii_lowercase().parse().map_err(|_| format!("{} is not true or false", quoted(text)))
}

fn log_level(text: &str) -> Result<LevelFilter, String> {
    text.parse().map_err(|_| format!("{} is not INFO or DEBUG", quoted(text)))
}

fn required(text: &str) -> Result<String, String> {
    if text.is_empty() { Err("it is not set".into()) } else { Ok(text.into()) }
}

pub(crate) fn other_accounts(text: &str) -> Result<OtherAccounts, String> {
    if ["organization", "organisation"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Ok(OtherAccounts::Organization);
    }
    list(text).map(names::account).collect::<Result<_, _>>().map(OtherAccounts::Listed)
}

fn regions(text: &str) -> Result<Vec<RegionName>, String> {
    let regions: Vec<RegionName> = list(text).map(names::region).collect::<Result<_, _>>()?;
    // Taking a list of nothing but commas for an empty one would allow every region.
    if regions.is_empty() && !text.is_empty() { Err(format!("{} names no region", quoted(text))) } else { Ok(regions) }
}

fn role_name(text: &str, other_accounts: &OtherAccounts) -> Result<String, String> {
    match text.trim_start_matches('/') {
        "" if other_accounts.is_empty() => Ok(String::new()),
        "" => Err("it is needed when SWEEPER_ACCOUNTS is set".into()),
        _ => names::role(text),
    }
}

fn event_bus(text: &str) -> Result<Option<String>, String> {
    match text {
        "" => Ok(None),
        name if names::made_of(name, "._-/:") => Ok(Some(name.into())),
        _ => Err(format!("{} is not an event bus's name or ARN", quoted(text))),
    }
}

fn topic(text: &str) -> Result<Option<Topic>, String> {
    match Arn::parse(text).filter(|arn| arn.service == "sns") {
        None if text.is_empty() => Ok(None),
        Some(_) if text.ends_with(".fifo") => Err("a FIFO topic can reach neither email nor a chat".into()),
        Some(arn) if names::made_of(arn.resource, "_-") => {
            Ok(Some(Topic { arn: text.into(), region: names::region(arn.region)? }))
        }
        _ => Err(format!("{} is not an SNS topic's ARN", quoted(text))),
    }
}

fn stack_name(text: &str) -> Result<String, String> {
    match text {
        "" => Ok(DEFAULT_STACK_NAME.into()),
        name if names::made_of(name, "-") => Ok(name.into()),
        _ => Err(format!("{} is not a stack's name", quoted(text))),
    }
}

fn journal_table(text: &str) -> Result<Option<String>, String> {
    if text.is_empty() { Ok(None) } else { names::table(text).map(Some) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> Result<Settings, BadSetting> {
        Settings::read(|asked| match asked {
            _ if asked == name => Some(value.into()),
            "SWEEPER_QUEUE_URL" | "SWEEPER_DEAD_LETTER_QUEUE_URL" => Some("NotARealQueue".into()),
            _ => None,
        })
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for (name, value) in [
            ("SWEEPER_MODE", "delet"),
            ("SWEEPER_QUEUE_URL", " "),
            ("SWEEPER_MAX_RECEIVES", "0"),
            ("SWEEPER_WAIT_SECONDS", "1m"),
            ("SWEEPER_RETRY_HOURS", "-1"),
            ("SWEEPER_CLUSTERS", " , "),
            ("SWEEPER_PROTECTED_CLUSTERS", "prod-["),
            ("SWEEPER_PROTECTED_CLUSTERS", "prod-*;staging"),
            ("SWEEPER_PROTECTED_CLUSTERS", "\"prod-*\""),
            ("SWEEPER_KEEP_TAGS", "ManagedBy=terra*"),
            ("SWEEPER_API_BUDGET_PERCENT", "0"),
            ("SWEEPER_EKS_SCOPE", "all"),
            ("SWEEPER_AUDIT", "daily"),
            ("SWEEPER_LOG_LEVEL", "verbose"),
            ("SWEEPER_ACCOUNTS", "123"),
            ("SWEEPER_ACCOUNTS", "organization,111122223333"),
            ("SWEEPER_REGIONS", "eu-west-1a"),
            ("SWEEPER_REGIONS", ","),
            ("SWEEPER_JOURNAL_TABLE", "my table"),
            ("SWEEPER_JOURNAL_DAYS", "29"),
            ("SWEEPER_NOTIFY_TOPIC_ARN", "platform"),
            ("SWEEPER_NOTIFY_TOPIC_ARN", "arn:aws:sns:eu-west-1:111122223333:platform.fifo"),
            ("SWEEPER_NOTIFY_TOPIC_ARN", "arn:aws:sns:eu-west-1:111122223333:platform:its-subscription"),
            ("SWEEPER_NOTIFY_FORMAT", "slack"),
            ("SWEEPER_STACK_NAME", "a; b"),
            ("SWEEPER_ROLE_NAME", "arn:aws:iam::111122223333:role/x"),
        ] {
            let error = read(name, value).unwrap_err().to_string();
            assert!(error.starts_with(name), "{name}={value}: {error}");
        }
        assert!(read("SWEEPER_ACCOUNTS", "111122223333").unwrap_err().to_string().starts_with("SWEEPER_ROLE_NAME"));
    }

    #[test]
    fn the_command_line_keeps_entries_as_long_as_the_function_does() {
        assert_eq!(read("SWEEPER_JOURNAL_DAYS", "").unwrap().journal_days, DEFAULT_JOURNAL_DAYS);
    }

    #[test]
    fn only_an_explicit_mode_deletes() {
        assert!(!read("SWEEPER_MODE", "").unwrap().deletes);
        assert!(read("SWEEPER_MODE", " Delete\n").unwrap().deletes);
    }
}
