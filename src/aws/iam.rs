//! What IAM's calls share, and the reads of one role or instance profile.

use aws_sdk_iam::types::Tag;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;

use super::{Aws, Result, client, required, timestamp, unless_gone};
use crate::model::Tags;
use crate::model::call::{Call, Cause, Purpose};

const NO_SUCH_ENTITY: &[(&str, Cause)] = &[("NoSuchEntity", Cause::Gone)];
const GET_ROLE: Call = Call::iam("iam:GetRole", Purpose::Read, NO_SUCH_ENTITY);
const GET_ROLE_POLICY: Call = Call::iam("iam:GetRolePolicy", Purpose::Read, NO_SUCH_ENTITY);

pub const GET_INSTANCE_PROFILE: Call = Call::iam("iam:GetInstanceProfile", Purpose::Read, NO_SUCH_ENTITY);

/// Both policies are JSON.
pub struct Role {
    pub arn: String,
    pub trust_policy: String,
    pub has_boundary: bool,
    /// `None` if it has no inline policy of the name that was asked for.
    pub inline_policy: Option<String>,
}

impl Aws {
    pub fn iam(&self) -> aws_sdk_iam::Client {
        client!(self, aws_sdk_iam, Xml)
    }

    /// When the instance profile was made. `None` if there is none of that name.
    pub async fn instance_profile_created(&self, name: &str) -> Result<Option<Timestamp>> {
        let request = self.iam().get_instance_profile().instance_profile_name(name);
        let answer = unless_gone(self.call(&GET_INSTANCE_PROFILE, || request.clone().send()).await)?;
        let created = answer.map(|output| timestamp(output.instance_profile.map(|profile| profile.create_date)));
        created.map(|created| required(&GET_INSTANCE_PROFILE, created)).transpose()
    }

    /// `None` if there is no such role. `name` has no path.
    pub async fn role(&self, name: &str, policy_name: &str) -> Result<Option<Role>> {
        let request = self.iam().get_role().role_name(name);
        let Some(output) = unless_gone(self.call(&GET_ROLE, || request.clone().send()).await)? else { return Ok(None) };
        let role = required(&GET_ROLE, output.role)?;
        let request = self.iam().get_role_policy().role_name(name).policy_name(policy_name);
        let policy = unless_gone(self.call(&GET_ROLE_POLICY, || request.clone().send()).await)?;
        Ok(Some(Role {
            arn: role.arn,
            has_boundary: role.permissions_boundary.is_some(),
            trust_policy: decoded(&required(&GET_ROLE, role.assume_role_policy_document)?),
            inline_policy: policy.map(|policy| decoded(&policy.policy_document)),
        }))
    }
}

/// IAM gives a policy in the encoding of a URL.
fn decoded(document: &str) -> String {
    percent_decode_str(document).decode_utf8_lossy().into()
}

pub fn tags(tags: Option<Vec<Tag>>) -> Tags {
    tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect()
}
