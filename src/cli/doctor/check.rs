//! What came of one check. Its fields are a public format.

use serde::Serialize;

use crate::model::{AccountId, RegionName};

#[derive(Serialize)]
pub struct Check {
    /// What was checked, such as `trail`.
    pub check: &'static str,
    /// Set where the check is made in several accounts, or regions.
    pub account: Option<AccountId>,
    pub region: Option<RegionName>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub verdict: Verdict,
    pub finding: String,
    pub remedy: Option<String>,
    /// A command that the remedy leads up to.
    pub command: Option<String>,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// It may be as you want it, but you should know.
    Note,
    /// What had to be read could not be.
    Unchecked,
    Fault,
}

impl Diagnosis {
    pub fn ok(finding: impl Into<String>) -> Self {
        Self { verdict: Verdict::Ok, finding: finding.into(), remedy: None, command: None }
    }

    pub fn note(finding: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Note, finding: finding.into(), remedy: Some(remedy.into()), command: None }
    }

    pub fn unchecked(finding: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Unchecked, ..Self::note(finding, remedy) }
    }

    pub fn fault(finding: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Fault, ..Self::note(finding, remedy) }
    }

    /// For a check whose read failed.
    pub fn unread(why: String) -> Self {
        Self::unchecked(why, "Run doctor again once that read can succeed.")
    }

    pub fn with_command(self, command: String) -> Self {
        Self { command: Some(command), ..self }
    }

    pub fn of(self, check: &'static str) -> Check {
        Check { check, account: None, region: None, diagnosis: self }
    }
}
