//! Whether the deletion of an EKS cluster can reach the request queue. Pure.

use itertools::Itertools;

use super::check::Diagnosis;
use super::deployed::Deployed;
use crate::aws::eventbridge::EventRule;
use crate::cli::render::shell_word;
use crate::model::Obstacle;

const EKS_SOURCE: &str = "\"aws.eks\"";

pub struct SeenTrail {
    pub name: String,
    pub state: Result<TrailState, Obstacle>,
}

#[derive(Clone, Copy)]
pub enum TrailState {
    LogsWrites,
    /// It is the organisation's and is logging, but AWS does not show a member account which events it selects.
    LogsForTheOrganization,
    Stopped,
    LeavesOutWrites,
}

pub fn off() -> Diagnosis {
    Diagnosis::note(
        "it is off, so deleting an EKS cluster starts no sweep",
        "If it should, deploy with EksTrigger=true.",
    )
}

/// `rules` are those whose target is the request queue.
pub fn own_rule(rules: Vec<EventRule>) -> Diagnosis {
    let remedy = "Deploy with EksTrigger=false and then with true, which makes the rule anew.";
    rule_among(&rules, "the request queue", remedy)
}

/// `rules` are those whose target is the stack's default bus.
pub fn forwarding_rule(rules: Vec<EventRule>, stack: &Deployed) -> Diagnosis {
    let remedy = format!("Deploy forward-events.yaml there, with SweeperBusArn={}.", stack.default_bus_arn());
    rule_among(&rules, "the stack's bus", &remedy)
}

fn rule_among(rules: &[EventRule], target: &str, remedy_if_missing: &str) -> Diagnosis {
    let takes_eks = |rule: &&EventRule| rule.pattern.as_ref().is_some_and(|pattern| pattern.contains(EKS_SOURCE));
    match rules.iter().filter(takes_eks).max_by_key(|rule| rule.is_enabled) {
        Some(rule) if rule.is_enabled => Diagnosis::ok(format!("a rule sends EKS's events to {target}")),
        Some(EventRule { name, .. }) => {
            Diagnosis::fault(format!("the rule {name} is disabled"), "In its account and region, run:")
                .with_command(format!("aws events enable-rule --name {}", shell_word(name)))
        }
        None => Diagnosis::fault(format!("no rule sends EKS's events to {target}"), remedy_if_missing),
    }
}

/// `trails` are those that cover one region.
pub fn trail(trails: Vec<SeenTrail>) -> Diagnosis {
    let (mut problems, mut in_doubt) = (Vec::new(), None);
    for SeenTrail { name, state } in trails {
        match state {
            Ok(TrailState::LogsWrites) => return Diagnosis::ok(format!("{name} is logging")),
            Ok(TrailState::Stopped) => problems.push(format!("the trail {name} is not logging")),
            Ok(TrailState::LeavesOutWrites) => problems.push(format!("the trail {name} leaves out write events")),
            Ok(TrailState::LogsForTheOrganization) => {
                let finding =
                    format!("the organisation's trail {name} is logging, but its selectors cannot be read from there");
                in_doubt =
                    Some(Diagnosis::note(finding, "Check in the account that owns it that it logs write events."));
            }
            Err(obstacle) => _ = in_doubt.get_or_insert(Diagnosis::unread(obstacle.why)),
        }
    }
    if let Some(diagnosis) = in_doubt {
        return diagnosis;
    }
    let problem = if problems.is_empty() { "there is no trail".into() } else { problems.iter().join(", and ") };
    Diagnosis::fault(
        format!("{problem}, so only EKS's own events can arrive, and those are best-effort"),
        "Have a trail log write management events there.",
    )
}
