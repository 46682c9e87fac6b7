//! Carries out what `decide` says is to happen to a message.

use super::Delivery;
use super::decide::{self, Disposition, Notified};
use super::letter::{self, Letter};
use crate::aws::Cloud;
use crate::model::message::{Outgoing, Received};
use crate::model::{AccountId, RegionName};
use crate::settings::Settings;
use crate::time::Deadline;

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
    /// The function's own account and region.
    pub account: &'a AccountId,
    pub region: &'a RegionName,
    pub deadline: &'a Deadline,
}

impl Settler<'_> {
    /// Acknowledges only once the recipients have heard and any dead letter is sent.
    pub async fn settle(&self, delivery: &Delivery<'_>) -> Settled {
        let Delivery { message, report, .. } = delivery;
        let aws = self.cloud.own_account(self.region, self.deadline);
        let (heard, mut troubles) = match decide::owes_report(report.status, message) {
            true => self.tell_recipients(delivery).await,
            false => (Notified::All, Vec::new()),
        };
        let mut disposition = decide::disposition(report.status, delivery.faulty, heard);
        let mut first_failure = false;
        if let Disposition::DeadLetter { retry } = disposition {
            let now = self.cloud.clock.now();
            let attributes = letter::attributes(delivery, retry, &troubles, now);
            let letter = Outgoing { body: &message.body, attributes, fifo: None };
            match aws.send_message(&self.settings.dead_letter_queue_url, &letter).await {
                Ok(_) if letter::first_failed_at(message).is_some() => {}
                Ok(id) => {
                    first_failure = true;
                    // The letter is a new message. With the request's `sent`, its mark could be taken for the sender's.
                    let filed = Received { id, attributes: letter.attributes, sent: now, ..Received::clone(message) };
                    troubles.extend(self.announce_failure(&Letter::read(filed, now)).await.err());
                }
                Err(error) => {
                    troubles.push(format!("the dead letter was not sent: {error}"));
                    disposition = Disposition::Redeliver { back_off: true };
                }
            }
        }
        let Disposition::Redeliver { back_off } = disposition else {
            return Settled { acknowledged: true, first_failure, troubles };
        };
        troubles.extend(self.put_off(&self.settings.queue_url, message, back_off).await.err());
        Settled { acknowledged: false, first_failure, troubles }
    }

    /// Sets when a message that is not acknowledged comes back. The error is only for the log.
    pub async fn put_off(&self, queue: &str, message: &Received, back_off: bool) -> Result<(), String> {
        let delay = decide::delay(back_off, message.receives, fastrand::f64());
        let aws = self.cloud.own_account(self.region, self.deadline);
        let delayed = aws.redeliver_after(queue, &message.receipt, delay).await;
        delayed
            .map_err(|error| format!("the message will come back only after the queue's visibility timeout: {error}"))
    }
}
