//! When to try again what AWS said was still in use.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::inventory::Kind;
use crate::plan::{Item, Obstacle, Obstacles, Severity};

/// Half a minute in all: a target group can stay in use for 20 s after its load balancer's deletion.
const DELAYS_MS: [u64; 7] = [250, 500, 1000, 2000, 4000, 8000, 16000];

#[derive(Default)]
pub struct Retries {
    refusals: HashMap<String, usize>,
    due: HashMap<String, Instant>,
}

impl Retries {
    /// Counts a refusal, and returns the obstacle that stands until the next try.
    pub fn postpone(&mut self, item: &Item, why: &str) -> Obstacle {
        let refusals = self.refusals.entry(item.id.clone()).or_default();
        // A rule that has changed needs a fresh look, not a pause.
        let needs_no_pause = item.kind == Kind::SecurityGroupRule && *refusals < 2;
        let delay = if needs_no_pause { Some(&0) } else { DELAYS_MS.get(*refusals) };
        *refusals += 1;
        let severity = match delay {
            Some(delay) => {
                self.due.insert(item.id.clone(), Instant::now() + Duration::from_millis(*delay));
                Severity::Brief
            }
            None if item.kind == Kind::LoadBalancer => Severity::Held,
            None => Severity::Passing,
        };
        Obstacle::new(severity, why)
    }

    pub fn lift_due(&mut self, obstacles: &mut Obstacles) {
        for (id, _) in self.due.extract_if(|_, due| *due <= Instant::now()) {
            obstacles.remove(&id);
        }
    }

    pub fn until_next(&self) -> Duration {
        self.due.values().min().map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()))
    }
}
