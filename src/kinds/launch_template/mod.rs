//! Karpenter's launch templates.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Bucket, Call, Cause, Purpose, ec2_read};
use crate::model::kind::{Extent, KindSpec, Phase, Removal, Swept};
use crate::model::names::is_ec2_id;
use crate::model::report::Action;

const LIST: Call = ec2_read!("ec2:DescribeLaunchTemplates");
const DELETE: Call = Call {
    action: "ec2:DeleteLaunchTemplate",
    purpose: Purpose::Change,
    bucket: Some(&Bucket::ec2_change("ec2:DeleteLaunchTemplate")),
    errors: &[
        ("InvalidLaunchTemplateId.NotFound", Cause::Gone),
        ("InvalidLaunchTemplateName.NotFoundException", Cause::Gone),
    ],
};

pub const LAUNCH_TEMPLATE: KindSpec = KindSpec {
    noun: "launch template",
    swept: Swept::Optional("launch-template"),
    extent: Extent::Region,
    phase: Phase::Rest,
    removal: Removal::Immediate,
    action: Action::Delete,
    counts_towards_cap: true,
    is_checked_for_holds: false,
    goes_by_name: false,
    id_prefix: Some("lt"),
    is_in_state: |_, id| is_ec2_id(id, "lt"),
    usd_an_hour: 0.0,
    metric: "DeletedLaunchTemplates",
    reads: &[&LIST],
    changes: &[&DELETE],
};
