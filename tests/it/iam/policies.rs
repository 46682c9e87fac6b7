//! The templates' policies for one set of parameters. The crate `iam-rs` evaluates each, and this file combines its
//! answers as IAM does.

use iam_rs::{Decision, EvaluationOptions, IAMPolicy, IAMRequest, PolicyEvaluator};
use serde_json::{Value, json};

use super::access::{Access, ORGANIZATION};
use crate::cloudformation::{DeployedTemplate, as_text};

/// Who asks.
#[derive(Clone)]
pub struct Principal {
    /// As a policy's `Principal` would name it.
    name: Value,
    /// The condition keys that describe it.
    context: Value,
}

impl Principal {
    pub fn of_iam(arn: &str) -> Self {
        let context = json!({ "aws:PrincipalArn": arn, "aws:PrincipalOrgID": ORGANIZATION });
        Self { name: json!({ "AWS": arn }), context }
    }

    /// A service that acts for one of its rules or topics.
    pub fn of_service(service: &str, source_arn: &str) -> Self {
        Self { name: json!({ "Service": service }), context: json!({ "aws:SourceArn": source_arn }) }
    }
}

pub struct IamPolicy(PolicyEvaluator);

impl IamPolicy {
    pub fn of(documents: impl IntoIterator<Item = Value>) -> Self {
        // The evaluator fills in a policy's variables only in `Resource`, and this one is in a condition.
        let text = |document: Value| document.to_string().replace("${aws:PrincipalOrgID}", ORGANIZATION);
        let parse = |document| IAMPolicy::from_json(&text(document)).unwrap();
        Self(PolicyEvaluator::with_policies(documents.into_iter().map(parse).collect()))
    }

    /// A trust policy names no resource.
    fn of_trust(document: Value) -> Self {
        let options = EvaluationOptions { ignore_resource_constraints: true, ..EvaluationOptions::default() };
        Self(Self::of([document]).0.with_options(options))
    }

    pub fn decide(&self, principal: &Principal, access: &Access) -> Decision {
        let mut context = access.context.clone();
        context.extend(principal.context.as_object().unwrap().clone());
        context.entry("aws:SecureTransport").or_insert(json!(true));
        let request = json!({ "Principal": principal.name, "Action": access.action, "Resource": access.resource, "Context": context });
        self.0.evaluate(&serde_json::from_value::<IAMRequest>(request).unwrap()).unwrap().decision
    }
}

pub struct Role {
    pub principal: Principal,
    trust: IamPolicy,
    rights: IamPolicy,
    boundary: Option<IamPolicy>,
}

impl Role {
    /// `boundary` is the document that the role's `PermissionsBoundary` stands for, if it has one.
    pub fn of(stack: &DeployedTemplate, name: &str, boundary: &Value) -> Self {
        let role = stack.properties(name);
        let documents = [inline_policies(stack, name), managed_policies(stack, name)].concat();
        let mut principal = Principal::of_iam(&stack.arn_of(name));
        for tag in entries(&role["Tags"]) {
            principal.context[format!("aws:PrincipalTag/{}", as_text(&tag["Key"]))] = tag["Value"].clone();
        }
        Self {
            principal,
            trust: IamPolicy::of_trust(role["AssumeRolePolicyDocument"].clone()),
            rights: IamPolicy::of(documents),
            boundary: role.get("PermissionsBoundary").map(|_| IamPolicy::of([boundary.clone()])),
        }
    }

    pub fn may(&self, access: &Access) -> bool {
        let allows = |policy: &IamPolicy| policy.decide(&self.principal, access) == Decision::Allow;
        allows(&self.rights) && self.boundary.as_ref().is_none_or(allows)
    }

    pub fn trusts(&self, principal: &Principal) -> bool {
        self.trust.decide(principal, &Access::new("sts:AssumeRole", "arn:aws:iam:::role/any")) == Decision::Allow
    }
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The documents of a role's inline policies.
pub fn inline_policies(stack: &DeployedTemplate, role: &str) -> Vec<Value> {
    let role = stack.properties(role);
    entries(&role["Policies"]).map(|policy| policy["PolicyDocument"].clone()).collect()
}

/// The documents of the managed policies that are attached to a role.
pub fn managed_policies(stack: &DeployedTemplate, role: &str) -> Vec<Value> {
    let role = stack.properties(role);
    entries(&role["ManagedPolicyArns"]).map(|name| stack.properties(&as_text(name))["PolicyDocument"].take()).collect()
}

/// The policies of the queues that the function uses.
pub fn queue_policies(stack: &DeployedTemplate) -> IamPolicy {
    let names = ["RequestQueuePolicy", "DeadLetterQueuePolicy", "AuditQueuePolicy"];
    IamPolicy::of(names.map(|name| stack.properties(name)["PolicyDocument"].take()))
}
