//! SQS's queues: visibility, receipts and redrive.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::{DEAD_LETTERS, REQUESTS, World};

#[derive(Clone, Debug)]
pub struct Message {
    pub id: String,
    pub body: String,
    pub attributes: BTreeMap<String, String>,
    pub sent: Timestamp,
    pub receives: u32,
    pub visible_at: Instant,
    pub deduplication_id: Option<String>,
}

impl Message {
    pub fn receipt(&self) -> String {
        format!("{}#{}", self.id, self.receives)
    }

    pub fn is_visible(&self) -> bool {
        self.visible_at <= Instant::now()
    }
}

impl World {
    pub fn queue(&mut self, name: &str) -> &mut Vec<Message> {
        self.queues.entry(name.into()).or_default()
    }

    pub fn send(&mut self, queue: &str, body: &str) -> &mut Message {
        self.messages_sent += 1;
        let id = format!("{:08x}-0000-4000-8000-000000000000", self.messages_sent);
        let (sent, visible_at, attributes) = (self.clock.now(), Instant::now(), BTreeMap::new());
        let queue = self.queue(queue);
        queue.push(Message {
            id,
            body: body.into(),
            attributes,
            sent,
            receives: 0,
            visible_at,
            deduplication_id: None,
        });
        queue.last_mut().expect("it was just pushed")
    }

    pub fn receive(&mut self, queue: &str, count: usize, hide_for: Duration) -> Vec<Message> {
        if queue == REQUESTS {
            let limit = self.redrive_after;
            let spent: Vec<_> = self.queue(queue).extract_if(.., |m| m.is_visible() && m.receives >= limit).collect();
            self.queue(DEAD_LETTERS).extend(spent);
        }
        let visible = self.queue(queue).iter_mut().filter(|message| message.is_visible()).take(count);
        let hand_out = |message: &mut Message| {
            message.receives += 1;
            message.visible_at = Instant::now() + hide_for;
            message.clone()
        };
        visible.map(hand_out).collect()
    }

    pub fn acknowledge(&mut self, queue: &str, receipt: &str) {
        let id = receipt.split('#').next().unwrap_or_default();
        self.queue(queue).retain(|message| message.id != id || message.receipt() != receipt);
    }
}
