//! What each of AWS's errors means to us. A code that is particular to one call is among that call's facts.

use std::error::Error;

use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use itertools::Itertools;

use super::damage::DamagedAnswer;
use crate::model::call::{Call, Cause};
use crate::model::{Obstacle, Severity};
use crate::text::{clip, printable};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{call} {what}")]
pub struct AwsError {
    /// As IAM names it.
    pub call: &'static str,
    pub cause: Cause,
    what: String,
}

fn cause_of(call: &Call, code: &str, status: u16) -> Cause {
    if let Some((_, cause)) = call.errors.iter().find(|(known, _)| *known == code) {
        return *cause;
    }
    match code {
        "AccessDenied"
        | "AccessDeniedException"
        | "NotAuthorizedForSourceException"
        | "UnauthorizedOperation"
        | "AuthFailure"
        | "InvalidClientTokenId"
        | "UnrecognizedClientException"
        | "OptInRequired"
        | "OperationNotPermitted"
        | "CannotDelete" => Cause::Denied,
        "RequestLimitExceeded" | "TooManyRequestsException" | "OverLimit" => Cause::Throttled,
        _ if code.contains("Throttl") || status == 429 => Cause::Throttled,
        "" | "InternalFailure" | "InternalException" | "RequestTimeout" | "RequestTimeoutException" => Cause::Transient,
        "RequestExpired" | "ExpiredToken" | "ExpiredTokenException" => Cause::Expired,
        _ if status >= 500 => Cause::Transient,
        _ => Cause::Rejected,
    }
}

impl AwsError {
    pub fn new(call: &Call, cause: Cause, what: &str) -> Self {
        Self { call: call.action, cause, what: printable(&clip(what, 400)).into_owned() }
    }

    /// Adds a remark on how far the work had come.
    pub fn with_remark(self, remark: &str) -> Self {
        Self { what: format!("{}, {remark}", self.what), ..self }
    }

    pub fn late(call: &Call) -> Self {
        Self::new(call, Cause::Late, "was not reached in time")
    }

    pub fn from_code(call: &Call, code: &str, message: &str, status: u16) -> Self {
        // Step Functions may repeat the task token in its message.
        let says_more = !message.is_empty() && message != code && !call.action.starts_with("states:");
        let detail = if says_more { format!("{code}: {message}") } else { code.to_owned() };
        let cause = cause_of(call, code, status);
        let verb = if cause == Cause::Denied { "was denied" } else { "failed" };
        Self::new(call, cause, &format!("{verb} ({detail})"))
    }

    pub fn from_sdk<E>(call: &Call, error: &SdkError<E, HttpResponse>) -> Self
    where
        E: ProvideErrorMetadata + Error + 'static,
    {
        if let (Some(code), Some(response)) = (error.code(), error.raw_response()) {
            return Self::from_code(call, code, error.message().unwrap_or_default(), response.status().as_u16());
        }
        let chain = || std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
        if chain().any(|error| error.is::<DamagedAnswer>()) {
            return Self::new(call, Cause::Transient, &format!("failed ({DamagedAnswer})"));
        }
        if chain().any(|error| error.is::<CredentialsError>()) {
            let why = chain().last().map(ToString::to_string).unwrap_or_default();
            return Self::new(call, Cause::Denied, &format!("had no credentials ({})", without_attempts(&why)));
        }
        // A refusal with no code is a proxy's. It is no likelier to pass than one with a code that we do not know.
        if let Some(status @ 401..=407) = error.raw_response().map(|response| response.status().as_u16()) {
            return Self::new(call, Cause::Rejected, &format!("failed (HTTP {status}, with no code; check any proxy)"));
        }
        Self::new(call, Cause::Transient, &format!("failed ({})", chain().join(": ")))
    }

    pub fn is_worth_repeating(&self) -> bool {
        matches!(self.cause, Cause::Throttled | Cause::Transient)
    }

    /// Whether the same call would fail again at any later time.
    pub fn is_final(&self) -> bool {
        !self.is_worth_repeating() && !matches!(self.cause, Cause::Expired | Cause::Late | Cause::Panicked)
    }

    pub fn obstacle(&self) -> Obstacle {
        match self.cause {
            Cause::Denied | Cause::Protected => {
                Obstacle::new(Severity::Blocked, format!("{self}: check the permissions"))
            }
            Cause::InUse | Cause::Late => Obstacle::new(Severity::Passing, self.to_string()),
            Cause::Rejected | Cause::Exists => Obstacle::new(Severity::Rejected, self.to_string()),
            Cause::Gone | Cause::Expired | Cause::Throttled | Cause::Transient | Cause::Panicked => {
                Obstacle::new(Severity::Fault, self.to_string())
            }
        }
    }
}

/// The SDK's reason for having no credentials, without its many lines on each source that it tried.
fn without_attempts(why: &str) -> &str {
    let first_line = why.lines().next().unwrap_or_default();
    first_line.trim_end_matches("Attempted:").trim_end_matches(['.', ' '])
}

/// Turns "it does not exist" into `None`.
pub fn unless_gone<T>(result: super::Result<T>) -> super::Result<Option<T>> {
    match result {
        Err(error) if error.cause == Cause::Gone => Ok(None),
        other => other.map(Some),
    }
}
