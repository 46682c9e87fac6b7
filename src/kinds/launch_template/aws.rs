//! EC2's calls for launch templates.

use aws_sdk_ec2::types as sdk;
use itertools::Itertools;

use super::assess::{NAME_PREFIX, OLD_NAME_PREFIX, Template};
use super::{DELETE, LIST};
use crate::aws::ec2::{describe, pattern_filter, tags};
use crate::aws::{Aws, Result, timestamp};
use crate::kinds::family::Effect;
use crate::kinds::listed::{Listed, Lister, Wanted};
use crate::model::{Kind, Resource};
use crate::plan::Sweep;
use crate::plan::freshness::Change;

const PAGE_SIZE: i32 = 200;

fn template(template: sdk::LaunchTemplate) -> Listed<Template> {
    let is_managed_by_aws = template.operator.is_some_and(|operator| operator.managed == Some(true));
    let resource = Resource {
        name: template.launch_template_name,
        created: timestamp(template.create_time),
        tags: tags(template.tags),
        ..Resource::new(Kind::LaunchTemplate, template.launch_template_id.unwrap_or_default())
    };
    Listed::new(resource, Template { is_managed_by_aws })
}

impl Lister for Template {
    async fn list(aws: &Aws, wanted: &Wanted) -> Result<Vec<Listed<Self>>> {
        let names = [NAME_PREFIX, OLD_NAME_PREFIX].map(|prefix| format!("{prefix}*"));
        let filters = [vec![vec![pattern_filter("launch-template-name", &names)]], wanted.by_owned_tag()].concat();
        let request = aws.ec2().describe_launch_templates().include_managed_resources(true);
        let found: Vec<Listed<Self>> =
            describe!(aws, LIST, request.clone(), filters, launch_templates, template, PAGE_SIZE);
        Ok(found.into_iter().unique_by(|template| template.id.clone()).collect())
    }

    async fn remove(aws: &Aws, change: &Change, _: &[&Listed<Self>], _: &Sweep) -> Effect {
        let request = aws.ec2().delete_launch_template().launch_template_id(change.item().id.to_string());
        Effect::of(aws.call(&DELETE, || request.clone().send()).await.map(drop))
    }
}
