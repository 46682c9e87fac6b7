//! Settling a message: the only place where one is acknowledged, delayed or dead-lettered.

pub mod decide;
pub mod letter;
#[cfg(feature = "aws")]
mod notices;
#[cfg(feature = "aws")]
pub mod pass;
#[cfg(feature = "aws")]
mod recipients;
#[cfg(feature = "aws")]
pub mod settler;

use crate::formats::request::Request;
use crate::model::message::Received;
use crate::model::report::Report;

/// A message whose sweep is over.
pub struct Delivery<'a> {
    pub message: &'a Received,
    /// As much of the request as could be read.
    pub request: &'a Request,
    pub report: &'a Report,
    /// It waits because of throttling or an error.
    pub faulty: bool,
    /// Set where there is a journal.
    pub sweep: Option<SweepMark<'a>>,
}

/// What a dead letter carries of its sweep, so that a retry goes on with it.
pub struct SweepMark<'a> {
    pub id: &'a str,
    pub asked_at: jiff::Timestamp,
}
