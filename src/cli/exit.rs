//! Exit codes, and errors as a person reads them.

use super::Console;
use super::render::{RED, paint};
use crate::aws::AwsError;
use crate::model::report::{Action, Outcome, Report, Status};
use crate::plan::Finding;
use crate::settings::BadSetting;
use crate::text::{few, printable};

/// From the best to the worst. With several clusters, the worst counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Clean,
    Pending,
    TimedOut,
    Blocked,
    Refused,
    Error,
    Misuse,
    Interrupted,
    /// That of the command which `teardown` ran.
    OfTheCommand(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Clean => 0,
            Self::Error => 1,
            Self::Misuse => 2,
            Self::Pending => 3,
            Self::Blocked => 4,
            Self::Refused => 5,
            Self::TimedOut => 6,
            Self::Interrupted => 130,
            Self::OfTheCommand(code) => code,
        }
    }

    /// The worst of the reports' codes. With `require_match`, a report that found nothing at all is a failure.
    pub(super) fn of_all(reports: &[Report], require_match: bool) -> Result<Self, Failure> {
        let unmatched = reports.iter().filter(|report| report.matched == 0 && Self::of(report) == Self::Clean);
        let subject = |report: &Report| match (report.cluster.as_ref()?, &report.vpc_id) {
            (cluster, Some(vpc)) => Some(format!("{cluster} in {vpc}")),
            (cluster, None) => Some(cluster.to_string()),
        };
        let unmatched = few(unmatched.filter_map(subject), ", ");
        if require_match && !unmatched.is_empty() {
            let failure = Failure::new(format!("nothing bears the tags of {unmatched}, and --require-match is set"));
            return Err(failure.hint("check the name, the account, the region and --vpc"));
        }
        Ok(reports.iter().map(Self::of).max().unwrap_or(Self::Clean))
    }

    pub(super) fn of(report: &Report) -> Self {
        let has_work = report.resources.iter().any(|r| r.action != Action::Keep && r.outcome != Outcome::Gone);
        match (report.status, report.forecast) {
            (Status::Clean, _) => Self::Clean,
            (Status::Reported, Some(Status::Clean)) if !has_work && report.omitted.is_none() => Self::Clean,
            (Status::Blocked, _) | (_, Some(Status::Blocked)) => Self::Blocked,
            (Status::Refused | Status::Superseded, _) | (_, Some(Status::Refused | Status::Superseded)) => {
                Self::Refused
            }
            (Status::Reported, _) => Self::Pending,
            (Status::Waiting | Status::Exhausted, _) => Self::TimedOut,
            (Status::Invalid | Status::Ignored, _) => Self::Error,
        }
    }
}

pub struct Failure {
    exit: Exit,
    pub message: String,
    hint: Option<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { exit: Exit::Error, message: message.into(), hint: None }
    }

    pub fn misuse(message: impl Into<String>) -> Self {
        Self::new(message).exiting(Exit::Misuse)
    }

    pub fn interrupted() -> Self {
        Self::new("interrupted").exiting(Exit::Interrupted)
    }

    pub fn exiting(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn report(self, console: &dyn Console) -> Exit {
        // Whatever failed after Ctrl-C failed because of it.
        let failure = if console.interruption().is_cancelled() && self.exit != Exit::Interrupted {
            Self::interrupted()
        } else {
            self
        };
        console.note(&format!("{} {}", paint(RED, "error:"), printable(&failure.message)));
        failure.hint.inspect(|hint| console.note(&format!("hint: {}", printable(hint))));
        failure.exit
    }
}

impl From<BadSetting> for Failure {
    fn from(error: BadSetting) -> Self {
        Self::misuse(error.to_string())
    }
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self::new(finding.reason)
    }
}

impl From<AwsError> for Failure {
    fn from(error: AwsError) -> Self {
        Self::new(error.obstacle().why)
    }
}
