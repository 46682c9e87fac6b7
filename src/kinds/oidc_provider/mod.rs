//! IAM's OIDC provider for an EKS cluster's issuer. An account can have only 100.

pub mod assess;
#[cfg(feature = "aws")]
mod aws;
#[cfg(test)]
mod tests;

use crate::model::call::{Call, Cause, Purpose};
use crate::model::ids::Arn;
use crate::model::kind::{Extent, KindSpec, Swept};
use crate::model::names::made_of;

const LIST: Call = Call::iam("iam:ListOpenIDConnectProviders", Purpose::Read, &[]);
const GET: Call = Call::iam("iam:GetOpenIDConnectProvider", Purpose::Read, &[("NoSuchEntity", Cause::Gone)]);
const DELETE: Call = Call::iam("iam:DeleteOpenIDConnectProvider", Purpose::Change, &[("NoSuchEntity", Cause::Gone)]);

/// Each cluster has an issuer of its own, so no namesake protects it.
pub const OIDC_PROVIDER: KindSpec = KindSpec {
    noun: "OIDC provider",
    swept: Swept::Optional("oidc-provider"),
    extent: Extent::Vpc,
    is_in_state: |_, id| {
        Arn::parse(id).is_some_and(|arn| arn.resource.starts_with("oidc-provider/oidc"))
            && id.contains("/id/")
            && made_of(id, "-.:/")
    },
    metric: "DeletedOidcProviders",
    reads: &[&LIST, &GET],
    changes: &[&DELETE],
    ..KindSpec::USUAL
};
