use aws_credential_types::Credentials;
use jiff::Timestamp;

use super::{Aws, AwsError, Cause, Result, timestamp};

/// The account and partition that we run in.
#[derive(Clone, Debug)]
pub struct Caller {
    pub account: String,
    pub partition: String,
}

impl Caller {
    pub fn from_arn(arn: &str) -> Option<Self> {
        match arn.split(':').collect::<Vec<_>>()[..] {
            ["arn", partition, _, _, account, ..] if !account.is_empty() => {
                Some(Self { account: account.into(), partition: partition.into() })
            }
            _ => None,
        }
    }

    pub fn role_arn(&self, account: &str, role_name: &str) -> String {
        format!("arn:{}:iam::{account}:role/{role_name}", self.partition)
    }
}

impl Aws {
    pub async fn caller(&self) -> Result<Caller> {
        let name = "sts:GetCallerIdentity";
        let output = self.call(name, None, || self.clients.sts().get_caller_identity().send()).await?;
        output.arn().and_then(Caller::from_arn).ok_or_else(|| AwsError::new(name, Cause::Rejected, "gave no ARN"))
    }

    pub(super) async fn assume_role(&self, role_arn: &str) -> Result<(Credentials, Option<Timestamp>)> {
        let name = "sts:AssumeRole";
        let send = || self.clients.sts().assume_role().role_arn(role_arn).role_session_name("cluster-sweeper").send();
        let keys = self.call(name, None, send).await?.credentials;
        let keys = keys.ok_or_else(|| AwsError::new(name, Cause::Rejected, "gave no credentials"))?;
        let credentials =
            Credentials::new(keys.access_key_id, keys.secret_access_key, Some(keys.session_token), None, name);
        Ok((credentials, timestamp(Some(keys.expiration))))
    }
}
