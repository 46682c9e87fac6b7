//! The stack that is checked, as its parameters and outputs show it.

use crate::aws::cloudformation::StackDescription;
use crate::cli::render::shell_word;
use crate::cli::session::Session;
use crate::model::names::list;
use crate::model::optional::AlsoDelete;
use crate::model::{Location, RegionName};
use crate::settings::{self, OtherAccounts};

pub struct Deployed {
    pub home: Location,
    pub partition: String,
    pub function_role_arn: String,
    pub request_queue_arn: String,
    pub journal_table: String,
    pub other_accounts: OtherAccounts,
    description: StackDescription,
    /// What leads one of our commands to this stack.
    options: String,
}

impl Deployed {
    pub fn new(session: &Session, name: &str, description: StackDescription) -> Result<Self, String> {
        let output = |output: &str| {
            let status = &description.status;
            let missing = || format!("the stack {name}, which is {status}, has no output {output}");
            description.outputs.get(output).cloned().ok_or_else(missing)
        };
        let (function_role_arn, request_queue_arn) = (output("FunctionRoleArn")?, output("RequestQueueArn")?);
        let accounts = description.parameters.get("Accounts").map_or("", String::as_str);
        let other_accounts = settings::other_accounts(accounts)
            .map_err(|problem| format!("the parameter Accounts of the stack {name} cannot be read: {problem}"))?;
        Ok(Self {
            home: Location { account: session.account.clone(), region: session.region.clone() },
            partition: session.identity.partition.clone(),
            function_role_arn,
            request_queue_arn,
            journal_table: output("JournalTableName")?,
            other_accounts,
            description,
            options: format!("--stack {} {}", shell_word(name), session.own_options(&session.region)),
        })
    }

    pub fn status(&self) -> &str {
        &self.description.status
    }

    /// `None` if it is empty.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.description.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn output(&self, name: &str) -> Option<&str> {
        self.description.outputs.get(name).map(String::as_str)
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.parameter(switch) == Some("true")
    }

    pub fn deletes(&self) -> bool {
        self.parameter("Mode") == Some("delete")
    }

    pub fn also_delete(&self) -> AlsoDelete {
        self.parameter("AlsoDelete").and_then(|words| words.parse().ok()).unwrap_or_default()
    }

    /// The regions from which deletions are expected. If the stack lists none, that is its own.
    pub fn regions(&self) -> Vec<RegionName> {
        match self.parameter("Regions") {
            Some(regions) => list(regions).map(Into::into).collect(),
            None => vec![self.home.region.clone()],
        }
    }

    pub fn default_bus_arn(&self) -> String {
        let Location { account, region } = &self.home;
        format!("arn:{}:events:{region}:{account}:event-bus/default", self.partition)
    }

    /// One of our commands, for this stack.
    pub fn command(&self, command: &str) -> String {
        format!("cluster-sweeper {command} {}", self.options)
    }
}
