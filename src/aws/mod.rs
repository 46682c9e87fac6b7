//! Calling AWS: clients, pacing, the one loop that retries, and what errors mean.
//!
//! The calls that concern no kind of resource are here too. SDK types stay in this folder and in each family's `aws`.

pub mod autoscaling;
mod call;
mod clients;
mod cloud;
pub mod cloudformation;
pub mod cloudtrail;
mod damage;
mod date;
pub mod dynamodb;
pub mod ec2;
mod eks;
mod error;
pub mod eventbridge;
pub mod iam;
mod in_process;
mod notify;
mod organizations;
mod pace;
mod sqs;
mod sts;
pub mod vpc;
pub mod vpc_parts;

pub use call::{Aws, Usage, all_pages};
pub(crate) use clients::client;
pub use cloud::Cloud;
pub use damage::AnswerFormat;
pub use error::{AwsError, unless_gone};
pub use in_process::HttpHandler;
pub use notify::Topic;
pub use sts::Caller;

use crate::model::call::{Call, Cause};

pub type Result<T> = std::result::Result<T, AwsError>;

/// A part of an answer that AWS always sends, even if only as an empty list. Its absence must not pass for "none".
pub fn required<T>(call: &Call, part: Option<T>) -> Result<T> {
    part.ok_or_else(|| AwsError::new(call, Cause::Transient, "gave an incomplete answer"))
}

pub fn timestamp(time: Option<aws_smithy_types::DateTime>) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_nanosecond(time?.as_nanos()).ok()
}
