//! The daily audit. It has a queue of its own, so that no request ever waits behind its tasks.
//!
//! Nothing here can make a `Change`, so a task changes no resource, whoever sends it.

mod close;
mod look;
mod start;

use super::InvocationContext;
use super::log::{Level, Subject};
use crate::audit::archive::Archive;
use crate::audit::task::{Step, Task};
use crate::model::Obstacle;
use crate::model::message::Received;

/// The audit's part of one invocation.
pub struct Auditor<'a> {
    context: &'a InvocationContext<'a>,
    archive: Archive,
    queue: &'a str,
}

/// What becomes of a task's message.
enum Progress {
    Done,
    /// It is to come back, for this reason.
    PutOff(String),
}

impl<'a> Auditor<'a> {
    pub fn new(context: &'a InvocationContext<'a>) -> Result<Self, String> {
        let function = context.function;
        let queue = function.settings.audit_queue_url.as_deref().ok_or("the audit needs SWEEPER_AUDIT_QUEUE_URL")?;
        let archive = context.archive().ok_or("the audit needs SWEEPER_JOURNAL_TABLE")?;
        Ok(Self { context, archive, queue })
    }

    /// Returns the ids of the messages that must come back. An error is one that a person should hear of.
    pub async fn handle_tasks(&self, messages: Vec<Received>) -> Result<Vec<String>, String> {
        let function = self.context.function;
        let mut owed = Vec::new();
        for message in messages {
            if let Progress::PutOff(reason) = self.handle_task(&message).await? {
                self.say(Level::Info, &message, &format!("the audit's task will come back: {reason}"));
                if let Err(trouble) = self.context.settler().put_off(self.queue, &message, true).await {
                    self.say(Level::Warn, &message, &trouble);
                }
                owed.push(message.id);
            }
        }
        function.log.usage_metrics(function.cloud.take_usage());
        Ok(owed)
    }

    async fn handle_task(&self, message: &Received) -> Result<Progress, String> {
        let task = match Task::parse(&message.body) {
            Ok(task) => task,
            Err(why) => return Ok(self.drop_task(message, &why)),
        };
        let is_overdue = task.is_overdue(self.archive.clock.now());
        match &task.step {
            Step::Look(_) if is_overdue => Ok(self.drop_task(message, "its audit's time is up")),
            Step::Look(location) => self.look(task.audit, location, message).await,
            Step::Close => self.close(task.audit, is_overdue, message).await,
        }
    }

    fn drop_task(&self, message: &Received, why: &str) -> Progress {
        self.say(Level::Warn, message, &format!("a message of the audit's queue was dropped: {why}"));
        Progress::Done
    }

    fn say(&self, level: Level, message: &Received, text: &str) {
        self.context.function.log.say(level, Subject { message_id: Some(&message.id), cluster: None }, text);
    }
}

fn table_failure(obstacle: Obstacle) -> String {
    format!("the audit could not use the journal's table: {}", obstacle.why)
}
