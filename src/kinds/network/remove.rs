//! Acting: makes the one call that a change stands for, and says what its answer means.

use super::assess::holds;
use super::inventory::ElbKind;
use crate::aws::{self, Aws, AwsError};
use crate::kinds::family::{Busy, Effect};
use crate::model::call::Cause;
use crate::model::rule::Rule;
use crate::model::{Kind, Obstacle, ResourceId, Severity};
use crate::plan::freshness::Change;

pub async fn remove(aws: &Aws, change: &Change) -> Effect {
    let item = change.item();
    let rules: Vec<&Rule> = change.items().iter().filter_map(|item| item.rule.as_ref()).collect();
    match ElbKind::of(item.kind) {
        Some(ElbKind::Classic) => Effect::of(aws.delete_classic_balancer(&item.id, item.created).await),
        Some(ElbKind::V2) => delete_balancer(aws, &item.id).await,
        Some(ElbKind::TargetGroup) => Effect::of(aws.delete_target_group(&item.id).await),
        None if item.kind == Kind::NetworkInterface => Effect::of(aws.delete_interface(&item.id).await),
        None if item.kind == Kind::SecurityGroup => Effect::of(aws.delete_group(&item.id).await),
        None if item.kind == Kind::SecurityGroupRule => effect_of_revoking(aws.revoke(&rules).await),
        None => unreachable!("{} is not of the network family", item.label()),
    }
}

async fn delete_balancer(aws: &Aws, arn: &ResourceId) -> Effect {
    match aws.delete_balancer(arn).await {
        // The same code serves for other refusals, which only the message tells apart.
        Err(error) if error.cause == Cause::Protected => {
            Effect::Stuck(match error.to_string().contains("protection") {
                true => holds::deletion_protection(),
                false => Obstacle::new(Severity::Blocked, format!("is protected: {error}")),
            })
        }
        Err(error) if error.cause == Cause::InUse => why_in_use(aws, arn, &error).await,
        result => Effect::of(result),
    }
}

/// AWS does not say what is using a load balancer, and only one of the possible users can be listed.
async fn why_in_use(aws: &Aws, arn: &ResourceId, refusal: &AwsError) -> Effect {
    let services = match aws.endpoint_services().await {
        Ok(services) => services,
        Err(error) => return Effect::Stuck(error.obstacle().in_step("deleted, and the reason could not be read")),
    };
    if let Some(hold) = holds::hold_if_behind_a_service(arn, &services) {
        return Effect::Stuck(hold);
    }
    // Unlike the other kinds, a load balancer that stays in use does not come free by itself.
    Effect::Busy(Busy {
        why: format!("{} ({refusal})", holds::HIDDEN_USERS),
        needs_pause: true,
        if_it_lasts: Severity::Held,
    })
}

/// One rule that has gone fails the whole call, and the others may still be there.
fn effect_of_revoking(result: aws::Result<()>) -> Effect {
    match result {
        Err(error) if error.cause == Cause::Gone => Effect::Busy(Busy {
            why: format!("has changed: {error}"),
            needs_pause: false,
            if_it_lasts: Severity::Passing,
        }),
        result => Effect::of(result),
    }
}
