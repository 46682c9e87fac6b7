//! Settling a message: the only place where one is acknowledged, delayed or dead-lettered.

pub mod decide;
mod finalizers;
pub mod letter;

use crate::aws::{Cloud, Outgoing, Received};
use crate::report::Report;
use crate::request::Request;
use crate::settings::Settings;
use crate::time::Deadline;
use decide::{Disposition, Heard};

/// A message whose sweep is over.
pub struct Verdict<'a> {
    pub message: &'a Received,
    /// As much of the request as could be read.
    pub request: &'a Request,
    pub report: &'a Report,
    /// It waits because of throttling or an error.
    pub faulty: bool,
}

pub struct Settled {
    pub acknowledged: bool,
    /// It was dead-lettered, and never had been before.
    pub first_failure: bool,
    /// What went wrong while settling.
    pub troubles: Vec<String>,
}

pub struct Settler<'a> {
    pub cloud: &'a Cloud,
    pub settings: &'a Settings,
    pub region: &'a str,
    pub deadline: &'a Deadline,
}

impl Settler<'_> {
    /// Acknowledges only once the finalizers have heard and any dead letter is sent.
    pub async fn settle(&self, verdict: &Verdict<'_>) -> Settled {
        let Verdict { message, report, .. } = verdict;
        let aws = self.cloud.own_account(self.region, self.deadline);
        let (heard, mut troubles) = match decide::owes_report(report.status, &message.attributes) {
            true => self.tell_finalizers(verdict).await,
            false => (Heard::All, Vec::new()),
        };
        let mut disposition = decide::disposition(report.status, verdict.faulty, heard);
        let mut first_failure = false;
        if let Disposition::DeadLetter { retry } = disposition {
            let attributes = letter::attributes(verdict, retry, &troubles, self.cloud.clock.now());
            let letter = Outgoing { body: &message.body, attributes, fifo: None };
            match aws.send_message(&self.settings.dead_letter_queue_url, &letter).await {
                Ok(_) => first_failure = !message.attributes.contains_key(letter::FIRST_FAILED_AT),
                Err(error) => {
                    troubles.push(format!("the dead letter was not sent: {error}"));
                    disposition = Disposition::Redeliver { back_off: true };
                }
            }
        }
        let Disposition::Redeliver { back_off } = disposition else {
            return Settled { acknowledged: true, first_failure, troubles };
        };
        let delay = decide::delay(back_off, message.receives, fastrand::f64());
        if let Err(error) = aws.redeliver_after(&self.settings.queue_url, &message.receipt, delay).await {
            troubles.push(format!("the message will come back only after the queue's visibility timeout: {error}"));
        }
        Settled { acknowledged: false, first_failure, troubles }
    }
}
