//! The instance profiles that Karpenter makes for its node classes. One that is left keeps its role from being deleted.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Call, Cause, Purpose};
use crate::model::kind::{Extent, KindSpec, Swept};
use crate::model::names::made_of;

const LIST: Call = Call::iam("iam:ListInstanceProfiles", Purpose::Read, &[]);
const GET: Call = Call::iam("iam:GetInstanceProfile", Purpose::Read, &[("NoSuchEntity", Cause::Gone)]);
const REMOVE_ROLE: Call =
    Call::iam("iam:RemoveRoleFromInstanceProfile", Purpose::Change, &[("NoSuchEntity", Cause::Gone)]);
const DELETE: Call = Call::iam(
    "iam:DeleteInstanceProfile",
    Purpose::Change,
    &[("NoSuchEntity", Cause::Gone), ("DeleteConflict", Cause::InUse)],
);

pub const INSTANCE_PROFILE: KindSpec = KindSpec {
    noun: "instance profile",
    swept: Swept::Optional("instance-profile"),
    extent: Extent::Region,
    is_in_state: |resource_type, id| resource_type.ends_with("_iam_instance_profile") && made_of(id, "-_."),
    metric: "DeletedInstanceProfiles",
    reads: &[&LIST, &GET],
    changes: &[&DELETE, &REMOVE_ROLE],
    ..KindSpec::USUAL
};
