//! The hourly pass: the retry of dead letters, and catching up in the stack's own account and region.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures::future::{join, join_all};

use super::log::{Level, Subject};
use super::{Function, InvocationContext};
use crate::settle::letter::Letter;
use crate::settle::pass::Pass;

impl InvocationContext<'_> {
    /// Returns how many letters went back. It fails if any work was left undone, so that the error alarm goes off.
    pub(super) async fn hourly_pass(&self) -> Result<usize, String> {
        let Function { cloud, region, log, .. } = self.function;
        let aws = cloud.own_account(region, &self.time.work);
        let (moved, caught_up) = join(self.retry_dead_letters(), self.catch_up(&aws, &self.home())).await;
        log.catch_up_metrics(caught_up.queued.len(), cloud.take_usage());
        match caught_up.failure {
            Some(failure) if moved.is_ok() => Err(format!("catching up stopped short: {}", failure.reason)),
            _ => moved,
        }
    }

    async fn retry_dead_letters(&self) -> Result<usize, String> {
        let Function { cloud, settings, region, log, .. } = self.function;
        let (time, started) = (self.time, cloud.clock.now());
        if settings.retry_for.is_zero() {
            return Ok(0);
        }
        let aws = cloud.own_account(region, &time.work);
        let hide_for = time.settling.left() + Duration::from_secs(30);
        let mut pass = Pass::new(&aws, &settings.dead_letter_queue_url, cloud.clock, hide_for);
        let (mut moved, mut first_failures, mut failure) = (Vec::new(), 0, None);
        // A request that fails again at once comes back during the pass, and must not go round twice.
        let mut sent_back = HashSet::new();
        // Only a hash is kept, since a body can be large. Two letters that share one cost the second an hour.
        let hasher = RandomState::new();
        let identity = |letter: &Letter| hasher.hash_one((&letter.message.body, letter.first_failed_at));
        loop {
            let mut letters = pass.more().await.inspect_err(|error| failure = Some(error.clone())).unwrap_or_default();
            if letters.is_empty() {
                break;
            }
            letters.retain(|letter| {
                let has_been_round = letter.message.sent >= started && sent_back.contains(&identity(letter));
                letter.is_due_for_retry(settings.retry_for, started) && !has_been_round
            });
            let results = join_all(letters.iter().map(|letter| pass.send_back(letter, &settings.queue_url))).await;
            let mut unannounced = Vec::new();
            for (letter, result) in letters.iter().zip(results) {
                let subject = subject_of(letter);
                sent_back.insert(identity(letter));
                if let Err(error) = result {
                    log.say(Level::Warn, subject, &format!("the dead letter stays: {error}"));
                    failure = Some(error);
                } else {
                    log.say(Level::Info, subject, "the dead letter was sent back");
                    moved.push(letter.message.id.clone());
                    if letter.is_unmarked() {
                        unannounced.push(letter);
                    }
                }
            }
            first_failures += unannounced.len();
            join_all(unannounced.into_iter().map(|letter| self.announce(letter))).await;
        }
        pass.end(&cloud.own_account(region, &time.settling), &moved).await;
        log.retry_metrics(first_failures, cloud.take_usage());
        match failure {
            Some(error) => Err(format!("the retry stopped short after {} dead letters: {error}", moved.len())),
            None => Ok(moved.len()),
        }
    }

    async fn announce(&self, letter: &Letter) {
        if let Err(trouble) = self.settler().announce_failure(letter).await {
            self.function.log.say(Level::Warn, subject_of(letter), &trouble);
        }
    }
}

fn subject_of(letter: &Letter) -> Subject<'_> {
    Subject { message_id: Some(&letter.message.id), cluster: letter.cluster.as_deref() }
}
