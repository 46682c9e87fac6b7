//! EC2's instances and launch templates.

use serde_json::{Value, json};

use super::ec2::{operator, remove, select, tags};
use super::{Answer, Refusal, each};
use crate::sandbox::{Account, Request, Resource, Type};

/// Instances that were launched together share a reservation.
const INSTANCES_A_RESERVATION: usize = 3;
const NO_SUCH_INSTANCE: &str = "InvalidInstanceID.NotFound";

pub fn answer(account: &mut Account, operation: &str, request: &Request) -> Answer {
    match operation {
        "DescribeInstances" => {
            let (instances, token) = select(account, request, Type::Instance)?;
            let reservation = |together: &[&Resource]| json!({ "instancesSet": each(together.to_vec(), instance) });
            let reservations: Value = instances.chunks(INSTANCES_A_RESERVATION).map(reservation).collect();
            Ok(json!({ "reservationSet": reservations, "nextToken": token }))
        }
        "DescribeInstanceAttribute" => {
            let instance = account.get(request.text("InstanceId")).ok_or(Refusal(NO_SUCH_INSTANCE))?;
            let value = match request.text("Attribute") {
                "disableApiTermination" => instance.protected,
                "disableApiStop" => instance.has_stop_protection,
                _ => return Err(Refusal("InvalidParameterValue")),
            };
            Ok(json!({ "instanceId": instance.id, request.text("Attribute"): { "value": value } }))
        }
        "TerminateInstances" => remove(account, request, NO_SUCH_INSTANCE),
        "DescribeLaunchTemplates" => {
            let (templates, token) = select(account, request, Type::LaunchTemplate)?;
            Ok(json!({ "launchTemplates": each(templates, template), "nextToken": token }))
        }
        "DeleteLaunchTemplate" => remove(account, request, "InvalidLaunchTemplateId.NotFound"),
        _ => Err(Refusal("InvalidAction")),
    }
}

fn instance(instance: &Resource) -> Value {
    let instance_type = if instance.variant.is_empty() { "m5.large" } else { &instance.variant };
    json!({
        "instanceId": instance.id, "vpcId": instance.vpc, "instanceState": { "name": instance.state },
        "instanceType": instance_type, "launchTime": instance.created,
        "iamInstanceProfile": instance.values.first().map(|arn| json!({ "arn": arn })),
        "operator": operator(instance), "tagSet": tags(instance),
    })
}

fn template(template: &Resource) -> Value {
    json!({
        "launchTemplateId": template.id, "launchTemplateName": template.name, "createTime": template.created,
        "operator": operator(template), "tagSet": tags(template),
    })
}
