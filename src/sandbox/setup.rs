//! What has been deployed: the stack, and what it relies on in each account and region.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{ACCOUNT, DEAD_LETTERS, JOURNAL_TABLE, REGION, REQUESTS, queue_url};

/// The stack, as CloudFormation describes it.
pub struct Deployment {
    /// `None` if there is no stack.
    pub name: Option<&'static str>,
    pub status: &'static str,
    pub parameters: BTreeMap<&'static str, String>,
    pub outputs: BTreeMap<&'static str, String>,
    /// `None` if the journal's table has been deleted.
    pub table_status: Option<&'static str>,
}

impl Default for Deployment {
    fn default() -> Self {
        let outputs = [
            ("RequestQueueUrl", queue_url(REQUESTS)),
            ("RequestQueueArn", request_queue_arn()),
            ("DeadLetterQueueUrl", queue_url(DEAD_LETTERS)),
            ("JournalTableName", JOURNAL_TABLE.into()),
            ("JournalDays", "400".into()),
            ("FunctionRoleArn", function_role_arn()),
        ];
        let parameters = [("Mode", "delete".into())];
        Self {
            name: Some("cluster-sweeper"),
            status: "CREATE_COMPLETE",
            parameters: parameters.into(),
            outputs: outputs.into(),
            table_status: Some("ACTIVE"),
        }
    }
}

pub fn request_queue_arn() -> String {
    format!("arn:aws:sqs:{REGION}:{ACCOUNT}:{REQUESTS}")
}

pub fn function_role_arn() -> String {
    format!("arn:aws:iam::{ACCOUNT}:role/FunctionRole")
}

/// What one account and region has, besides the resources that a sweep looks at.
#[derive(Default)]
pub struct Setup {
    pub rules: Vec<EventRule>,
    /// Each logs its own region only.
    pub trails: Vec<Trail>,
    /// Each event bus's policy, by the bus's name.
    pub buses: BTreeMap<String, Option<Value>>,
    /// By their ARNs.
    pub topics: BTreeMap<String, Topic>,
    /// By their names, without the path.
    pub roles: BTreeMap<String, Role>,
}

#[derive(Default)]
pub struct Topic {
    pub confirmed_subscriptions: usize,
    /// The KMS key with which it is encrypted.
    pub key: Option<&'static str>,
}

pub struct EventRule {
    pub name: String,
    pub state: &'static str,
    pub pattern: Value,
    pub target: String,
}

impl EventRule {
    pub fn for_eks(target: &str) -> Self {
        Self {
            name: "EksRule".into(),
            state: "ENABLED",
            pattern: json!({ "source": ["aws.eks"] }),
            target: target.into(),
        }
    }
}

pub struct Trail {
    pub name: String,
    pub is_logging: bool,
    /// Set for an organisation's trail, as a member account sees it.
    pub owner: Option<&'static str>,
    /// Set for a multi-region trail: the region in which it was made.
    pub home_region: Option<&'static str>,
    /// The answer to `GetEventSelectors`.
    pub selectors: Value,
}

impl Trail {
    pub fn logging() -> Self {
        let selectors = json!({ "EventSelectors": [{ "ReadWriteType": "All", "IncludeManagementEvents": true }] });
        Self { name: "management".into(), is_logging: true, owner: None, home_region: None, selectors }
    }
}

pub struct Role {
    pub path: String,
    pub trust: Value,
    /// Its inline policies, by their names.
    pub policies: BTreeMap<String, Value>,
}
