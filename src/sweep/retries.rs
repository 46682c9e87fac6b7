//! When to try again what AWS refused for now.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::kinds::family::Busy;
use crate::model::{Obstacle, Obstacles, ResourceKey, Severity};

/// Half a minute in all: a target group can stay in use for 20 s after its load balancer's deletion.
const DELAYS_MS: [u64; 7] = [250, 500, 1000, 2000, 4000, 8000, 16000];
/// What needs only a fresh look gets this many without a pause.
const RETRIES_WITHOUT_PAUSE: usize = 2;

#[derive(Default)]
pub struct Retries {
    refusals: HashMap<ResourceKey, usize>,
    /// When each one's next try is due, and what its refusal amounts to if it lasts.
    waiting: HashMap<ResourceKey, (Instant, Severity)>,
}

impl Retries {
    /// Counts a refusal, and returns the obstacle that stands until the next try.
    pub fn postpone(&mut self, key: &ResourceKey, busy: &Busy) -> Obstacle {
        let refusals = self.refusals.entry(key.clone()).or_default();
        let is_at_once = !busy.needs_pause && *refusals < RETRIES_WITHOUT_PAUSE;
        let delay = if is_at_once { Some(0) } else { DELAYS_MS.get(*refusals).copied() };
        *refusals += 1;
        let Some(delay) = delay else { return Obstacle::new(busy.if_it_lasts, &busy.why) };
        let due = Instant::now() + Duration::from_millis(delay);
        self.waiting.insert(key.clone(), (due, busy.if_it_lasts));
        Obstacle::new(Severity::Brief, &busy.why)
    }

    /// Takes away the obstacles whose next try is due.
    pub fn lift_due(&mut self, obstacles: &mut Obstacles) {
        for (key, _) in self.waiting.extract_if(|_, (due, _)| *due <= Instant::now()) {
            obstacles.remove(&key);
        }
    }

    /// With no time left to try again, a refusal that would need a person if it lasted is taken to have lasted.
    pub fn give_up(&mut self, obstacles: &mut Obstacles) {
        for (key, (_, if_it_lasts)) in self.waiting.extract_if(|_, (_, if_it_lasts)| *if_it_lasts >= Severity::Held) {
            obstacles.entry(key).and_modify(|obstacle| obstacle.severity = if_it_lasts);
        }
    }

    pub fn until_next(&self) -> Duration {
        let next = self.waiting.values().map(|(due, _)| *due).min();
        next.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()))
    }
}
