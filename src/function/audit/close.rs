//! An audit's last task: once every look has ended, it logs the metrics and sends the digest.

use jiff::Timestamp;

use super::{Auditor, Progress, table_failure};
use crate::audit::archive::Detail;
use crate::audit::digest;
use crate::model::message::Received;

impl Auditor<'_> {
    pub(super) async fn close(&self, id: Timestamp, is_overdue: bool, message: &Received) -> Result<Progress, String> {
        if self.archive.has_ended(id).await.map_err(table_failure)? {
            return Ok(Progress::Done);
        }
        let Some(audit) = self.archive.audit(id, Detail::WithoutResources).await.map_err(table_failure)? else {
            return Ok(self.drop_task(message, &format!("no audit started at {id}")));
        };
        if !audit.has_every_outcome() && !is_overdue {
            return Ok(Progress::PutOff("some looks have not ended".into()));
        }
        // The end goes first, so that a topic which fails costs the digest and not the audit.
        self.archive.add_end(id).await.map_err(table_failure)?;
        let (findings, lost_deletions) = audit.sum_up();
        self.context.function.log.audit_metrics(&findings, lost_deletions.len());

        let settler = self.context.settler();
        let next_step = settler.next_step("To see all of it", "orphans --last-audit");
        let sent = settler.notify(&digest::of(&findings, &lost_deletions, next_step)).await;
        sent.map(|()| Progress::Done).map_err(|error| format!("the audit's digest was not sent: {error}"))
    }
}
