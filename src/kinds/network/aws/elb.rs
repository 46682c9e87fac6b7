//! The calls of both load balancing APIs.

use std::cell::Cell;
use std::collections::HashMap;

use futures::FutureExt;
use jiff::Timestamp;

use crate::aws::{Aws, AwsError, Result, all_pages, client, required, timestamp, unless_gone};
use crate::kinds::network::calls;
use crate::kinds::network::inventory::{ElbKind, ElbResource, TargetHealth};
use crate::model::call::Cause;
use crate::model::event_history::Maker;
use crate::model::{ResourceId, Tags};

const PAGE_SIZE: i32 = 400;
pub const TAGS_PER_CALL: usize = 20;

/// A page's resources, and the next one's marker.
type Page = (Vec<ElbResource>, Option<String>);

fn resource(kind: ElbKind, id: Option<String>, name: Option<String>, vpc: Option<String>) -> ElbResource {
    let (id, name) = (id.unwrap_or_default().into(), name.unwrap_or_default());
    let vpc = vpc.filter(|vpc| !vpc.is_empty()).map(Into::into);
    ElbResource {
        kind,
        id,
        name,
        vpc,
        created: None,
        dns_name: None,
        attached: Vec::new(),
        tags: None,
        maker: Maker::NotAsked,
    }
}

fn ids(texts: Option<Vec<String>>) -> Vec<ResourceId> {
    texts.into_iter().flatten().map(Into::into).collect()
}

impl Aws {
    fn elb(&self) -> aws_sdk_elasticloadbalancing::Client {
        client!(self, aws_sdk_elasticloadbalancing, Xml)
    }

    fn elbv2(&self) -> aws_sdk_elasticloadbalancingv2::Client {
        client!(self, aws_sdk_elasticloadbalancingv2, Xml)
    }

    /// Every resource of the kind in the region, since these APIs have no filters.
    pub async fn list(&self, kind: ElbKind) -> Result<Vec<ElbResource>> {
        match kind {
            ElbKind::Classic => all_pages(&calls::LIST_CLASSIC, async |marker| self.classic_page(marker).await).await,
            ElbKind::V2 => all_pages(&calls::LIST_BALANCERS, async |marker| self.v2_page(marker).await).await,
            ElbKind::TargetGroup => {
                all_pages(&calls::LIST_TARGET_GROUPS, async |marker| self.target_group_page(marker).await).await
            }
        }
    }

    async fn classic_page(&self, marker: Option<String>) -> Result<Page> {
        let request = self.elb().describe_load_balancers().page_size(PAGE_SIZE).set_marker(marker);
        let page = self.call(&calls::LIST_CLASSIC, || request.clone().send()).await?;
        let found = required(&calls::LIST_CLASSIC, page.load_balancer_descriptions)?.into_iter().map(|b| ElbResource {
            created: timestamp(b.created_time),
            dns_name: b.dns_name,
            attached: ids(b.security_groups),
            ..resource(ElbKind::Classic, b.load_balancer_name.clone(), b.load_balancer_name, b.vpc_id)
        });
        Ok((found.collect(), page.next_marker))
    }

    async fn v2_page(&self, marker: Option<String>) -> Result<Page> {
        let request = self.elbv2().describe_load_balancers().page_size(PAGE_SIZE).set_marker(marker);
        let page = self.call(&calls::LIST_BALANCERS, || request.clone().send()).await?;
        let found = required(&calls::LIST_BALANCERS, page.load_balancers)?.into_iter().map(|b| ElbResource {
            created: timestamp(b.created_time),
            dns_name: b.dns_name,
            attached: ids(b.security_groups),
            ..resource(ElbKind::V2, b.load_balancer_arn, b.load_balancer_name, b.vpc_id)
        });
        Ok((found.collect(), page.next_marker))
    }

    async fn target_group_page(&self, marker: Option<String>) -> Result<Page> {
        let request = self.elbv2().describe_target_groups().page_size(PAGE_SIZE).set_marker(marker);
        let page = self.call(&calls::LIST_TARGET_GROUPS, || request.clone().send()).await?;
        let found = required(&calls::LIST_TARGET_GROUPS, page.target_groups)?.into_iter().map(|group| ElbResource {
            attached: ids(group.load_balancer_arns),
            ..resource(ElbKind::TargetGroup, group.target_group_arn, group.target_group_name, group.vpc_id)
        });
        Ok((found.collect(), page.next_marker))
    }

    /// The tags of up to `TAGS_PER_CALL` resources, or `None` if any of them has gone.
    pub async fn tags(&self, kind: ElbKind, ids: &[ResourceId]) -> Result<Option<HashMap<ResourceId, Tags>>> {
        let ids = ids.iter().map(ToString::to_string).collect();
        unless_gone(match kind {
            ElbKind::Classic => self.classic_tags(ids).await,
            ElbKind::V2 | ElbKind::TargetGroup => self.v2_tags(ids).await,
        })
    }

    async fn classic_tags(&self, names: Vec<String>) -> Result<HashMap<ResourceId, Tags>> {
        let request = self.elb().describe_tags().set_load_balancer_names(Some(names));
        let output = self.call(&calls::CLASSIC_TAGS, || request.clone().send()).await?;
        let mut found = HashMap::new();
        for entry in required(&calls::CLASSIC_TAGS, output.tag_descriptions)? {
            let tags = entry.tags.into_iter().flatten().map(|tag| (tag.key, tag.value.unwrap_or_default()));
            found.insert(entry.load_balancer_name.unwrap_or_default().into(), tags.collect());
        }
        Ok(found)
    }

    async fn v2_tags(&self, arns: Vec<String>) -> Result<HashMap<ResourceId, Tags>> {
        let request = self.elbv2().describe_tags().set_resource_arns(Some(arns));
        let output = self.call(&calls::V2_TAGS, || request.clone().send()).await?;
        let mut found = HashMap::new();
        for entry in required(&calls::V2_TAGS, output.tag_descriptions)? {
            let tags = entry.tags.into_iter().flatten();
            let tags = tags.map(|tag| (tag.key.unwrap_or_default(), tag.value.unwrap_or_default()));
            found.insert(entry.resource_arn.unwrap_or_default().into(), tags.collect());
        }
        Ok(found)
    }

    /// `None` if the resource has gone. "Not found" shows that only if a listing bears it out.
    async fn unless_unlisted<T>(&self, kind: ElbKind, id: &ResourceId, answer: Result<T>) -> Result<Option<T>> {
        match answer {
            Err(error) if error.cause == Cause::Gone => {
                let is_listed = self.list(kind).await?.iter().any(|listed| listed.id == *id);
                if is_listed { Err(error.with_remark("though it is still listed")) } else { Ok(None) }
            }
            answer => answer.map(Some),
        }
    }

    /// The instances of a classic load balancer. One that has gone has none.
    pub async fn instance_health(&self, balancer: &ResourceId) -> Result<Vec<TargetHealth>> {
        let request = self.elb().describe_instance_health().load_balancer_name(balancer.to_string());
        let answer = self.call(&calls::INSTANCE_HEALTH, || request.clone().send()).await;
        let Some(output) = self.unless_unlisted(ElbKind::Classic, balancer, answer).await? else {
            return Ok(Vec::new());
        };
        let targets =
            required(&calls::INSTANCE_HEALTH, output.instance_states)?.into_iter().map(|instance| TargetHealth {
                target: instance.instance_id.unwrap_or_default().into(),
                state: instance.state.unwrap_or_default(),
                reason: None,
            });
        Ok(targets.collect())
    }

    /// The targets of a target group. One that has gone has none.
    pub async fn target_health(&self, target_group: &ResourceId) -> Result<Vec<TargetHealth>> {
        let request = self.elbv2().describe_target_health().target_group_arn(target_group.to_string());
        let answer = self.call(&calls::TARGET_HEALTH, || request.clone().send()).await;
        let Some(output) = self.unless_unlisted(ElbKind::TargetGroup, target_group, answer).await? else {
            return Ok(Vec::new());
        };
        let mut targets = Vec::new();
        for entry in required(&calls::TARGET_HEALTH, output.target_health_descriptions)? {
            let health = entry.target_health();
            targets.push(TargetHealth {
                target: entry.target().and_then(|target| target.id()).unwrap_or_default().into(),
                state: health.and_then(|health| health.state()).map_or("", |state| state.as_str()).into(),
                reason: health.and_then(|health| health.reason()).map(|reason| reason.as_str().into()),
            });
        }
        Ok(targets)
    }

    pub async fn has_deletion_protection(&self, arn: &ResourceId) -> Result<bool> {
        let request = self.elbv2().describe_load_balancer_attributes().load_balancer_arn(arn.to_string());
        let answer = self.call(&calls::ATTRIBUTES, || request.clone().send()).await;
        let Some(output) = self.unless_unlisted(ElbKind::V2, arn, answer).await? else { return Ok(false) };
        let attributes = required(&calls::ATTRIBUTES, output.attributes)?;
        Ok(attributes.iter().any(|a| a.key() == Some("deletion_protection.enabled") && a.value() == Some("true")))
    }

    /// The name is all that the call takes, and another load balancer may have it by the time of a second attempt.
    /// So after an attempt that may have worked, the name is looked up before the call is repeated.
    pub async fn delete_classic_balancer(&self, name: &ResourceId, created: Option<Timestamp>) -> Result<()> {
        let may_have_gone = Cell::new(false);
        let attempt = async || {
            if may_have_gone.get() && !self.classic_balancer_exists(name, created).await? {
                return Ok(());
            }
            if self.is_late() {
                return Err(AwsError::late(&calls::DELETE_CLASSIC));
            }
            may_have_gone.set(true);
            let sent = self.elb().delete_load_balancer().load_balancer_name(name.to_string()).send().await;
            let result = sent.map(drop).map_err(|error| AwsError::from_sdk(&calls::DELETE_CLASSIC, &error));
            may_have_gone.set(!result.as_ref().is_err_and(|error| error.cause == Cause::Throttled));
            result
        };
        self.repeat(&calls::DELETE_CLASSIC, &|| attempt().boxed_local()).await
    }

    async fn classic_balancer_exists(&self, name: &str, created: Option<Timestamp>) -> Result<bool> {
        let request = self.elb().describe_load_balancers().load_balancer_names(name);
        let answer = self.call(&calls::LIST_CLASSIC, || request.clone().send()).await;
        let Some(output) = unless_gone(answer)? else { return Ok(false) };
        let found = required(&calls::LIST_CLASSIC, output.load_balancer_descriptions)?;
        Ok(found.iter().any(|b| b.load_balancer_name() == Some(name) && timestamp(b.created_time) == created))
    }

    pub async fn delete_balancer(&self, arn: &ResourceId) -> Result<()> {
        let request = self.elbv2().delete_load_balancer().load_balancer_arn(arn.to_string());
        self.call(&calls::DELETE_BALANCER, || request.clone().send()).await.map(drop)
    }

    pub async fn delete_target_group(&self, arn: &ResourceId) -> Result<()> {
        let request = self.elbv2().delete_target_group().target_group_arn(arn.to_string());
        self.call(&calls::DELETE_TARGET_GROUP, || request.clone().send()).await.map(drop)
    }
}
