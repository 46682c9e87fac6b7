//! Karpenter's launch templates.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Bucket, Call, Cause, Purpose, ec2_read};
use crate::model::kind::{Extent, KindSpec, Swept};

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
    id_prefix: Some("lt"),
    metric: "DeletedLaunchTemplates",
    reads: &[&LIST],
    changes: &[&DELETE],
    ..KindSpec::USUAL
};
