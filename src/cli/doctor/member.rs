//! Whether a member account's role admits the function, and has the rights that the stack's settings need. Pure.

use itertools::Itertools;
use serde_json::{Value, json};

use super::check::{Diagnosis, Verdict};
use super::deployed::Deployed;
use super::policy::{PolicyDocument, principals};
use crate::aws::iam::Role;
use crate::aws::{autoscaling, cloudtrail, vpc};
use crate::model::Kind;
use crate::model::call::Call;
use crate::text::few;

/// The name of the inline policy in `member-role.yaml`.
pub const POLICY_NAME: &str = "sweep";
const MODE_CONDITION: &str = "aws:PrincipalTag/cluster-sweeper/mode";
/// What a sweep reads to check a tag's or an event's claim, whatever kinds it removes.
const EVIDENCE_READS: &[&Call] = &[&autoscaling::DESCRIBE_GROUPS, &cloudtrail::LOOKUP_EVENTS, &vpc::SUBNETS];
const TRY_IT: &str =
    "Try a dry run there, with send --account, --dry-run and --wait. Only a sweep tries the deletions.";

/// `wanted_arn` is the ARN that the function would assume.
pub fn role(found: Option<Role>, wanted_arn: &str, stack: &Deployed) -> Diagnosis {
    let function_role = &stack.function_role_arn;
    let Some(role) = found else {
        let remedy = format!("Deploy member-role.yaml there, with FunctionRoleArn={function_role}.");
        return Diagnosis::fault(format!("there is no role {wanted_arn}"), remedy);
    };
    if role.arn != wanted_arn {
        let finding = format!("the role is {}, and the function would assume {wanted_arn}", role.arn);
        return Diagnosis::fault(finding, "Make the stack's RoleName the role's path and name.");
    }
    let trust = PolicyDocument::parse(&role.trust_policy);
    let mut admissions =
        trust.statements_allowing("sts:AssumeRole").filter(|statement| admits(statement, stack)).collect_vec();
    if admissions.is_empty() {
        let remedy = format!("Update its stack with FunctionRoleArn={function_role}.");
        return Diagnosis::fault("it does not trust the function's role", remedy);
    }
    admissions.retain(|statement| stack.deletes() || !demands_delete_mode(statement));
    if admissions.is_empty() {
        let finding = "it is in delete mode, and admits no function that is in report mode";
        return Diagnosis::fault(finding, "Give both stacks the same Mode.");
    }
    let Some(policy) = role.inline_policy else {
        return Diagnosis::unchecked("member-role.yaml did not make it, so its rights are not known", TRY_IT);
    };
    // One statement that surely admits the function is enough.
    let is_in_doubt = admissions.into_iter().all(has_other_conditions);
    match rights(&PolicyDocument::parse(&policy), stack) {
        fault if fault.verdict == Verdict::Fault => fault,
        _ if is_in_doubt => Diagnosis::unchecked("its trust has conditions of your own", TRY_IT),
        _ if trust.has_a_deny() => Diagnosis::unchecked("its trust has a deny of your own", TRY_IT),
        _ if role.has_boundary => {
            Diagnosis::note("it has the rights, unless its permissions boundary takes them away", TRY_IT)
        }
        sound => sound,
    }
}

fn demands_delete_mode(statement: &Value) -> bool {
    statement["Condition"]["StringEquals"][MODE_CONDITION] == "delete"
}

/// Whether the statement has any condition but the one that `member-role.yaml` gives it in delete mode.
fn has_other_conditions(statement: &Value) -> bool {
    let condition = &statement["Condition"];
    !condition.is_null() && *condition != json!({ "StringEquals": { MODE_CONDITION: "delete" } })
}

fn admits(statement: &Value, stack: &Deployed) -> bool {
    let whole_account = format!("arn:{}:iam::{}:root", stack.partition, stack.home.account);
    principals(statement).any(|trusted| [&*stack.function_role_arn, &whole_account, "*"].contains(&trusted))
}

fn rights(policy: &PolicyDocument, stack: &Deployed) -> Diagnosis {
    // The stack's zones serve all its accounts, so a member that owns none of them needs no right to Route 53.
    let kinds = Kind::all().filter(|kind| *kind != Kind::DnsRecord).collect_vec();
    let reads = kinds.iter().map(|kind| kind.spec().reads).chain([EVIDENCE_READS]);
    let unreadable = reads.flat_map(|calls| lacking(policy, calls)).unique().collect_vec();
    if !unreadable.is_empty() {
        let finding = format!("it lacks {}", few(unreadable, ", "));
        return Diagnosis::fault(finding, "Update its stack to this release's member-role.yaml.");
    }
    if !stack.deletes() {
        return Diagnosis::ok("it trusts the function, and may read");
    }
    let also_delete = stack.also_delete();
    let removed = kinds.into_iter().filter(|kind| also_delete.covers(*kind));
    let unremovable = removed.filter(|kind| !lacking(policy, kind.spec().changes).is_empty()).collect_vec();
    if unremovable.iter().any(|kind| kind.word().is_none()) {
        Diagnosis::fault("it may only read, so sweeps there are blocked", "Update its stack with Mode=delete.")
    } else if !unremovable.is_empty() {
        let words = unremovable.iter().filter_map(|kind| kind.word()).unique().join(", ");
        Diagnosis::fault(
            format!("it may not remove {words}"),
            format!("Update its stack with AlsoDelete={also_delete}."),
        )
    } else {
        Diagnosis::ok("it trusts the function, and may delete")
    }
}

/// The actions among `calls` that the policy does not allow.
fn lacking(policy: &PolicyDocument, calls: &[&Call]) -> Vec<&'static str> {
    calls.iter().map(|call| call.action).filter(|action| !policy.allows(action)).collect()
}
