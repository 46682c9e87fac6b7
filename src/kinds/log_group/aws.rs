//! CloudWatch Logs' calls.

use aws_sdk_cloudwatchlogs::types as sdk;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;

use super::rule::{LogGroup, PREFIXES, cluster_named_by};
use super::{DELETE, LIST, TAGS};
use crate::aws::{Aws, Result, all_pages, client, required, unless_gone};
use crate::kinds::family::Effect;
use crate::kinds::listed::{Listed, Lister, Wanted};
use crate::model::names::made_of;
use crate::model::{Kind, prices};
use crate::plan::ClusterSelector;
use crate::plan::freshness::Change;

/// For more clusters than this, listing every cluster's groups takes fewer calls than asking for each one's.
const MAX_CLUSTERS_BY_NAME: usize = 3;
const CONCURRENT_READS: usize = 4;

fn logs(aws: &Aws) -> aws_sdk_cloudwatchlogs::Client {
    client!(aws, aws_sdk_cloudwatchlogs, Json)
}

fn log_group(group: sdk::LogGroup) -> Listed<LogGroup> {
    let details = LogGroup {
        // The call for tags takes the ARN without its final `:*`.
        arn: group.arn().unwrap_or_default().trim_end_matches(":*").into(),
        retention_days: group.retention_in_days,
        is_protected: group.deletion_protection_enabled == Some(true),
    };
    Listed {
        created: group.creation_time.and_then(|millis| Timestamp::from_millisecond(millis).ok()),
        monthly_usd: group.stored_bytes.map(prices::logs_a_month),
        ..Listed::new(Kind::LogGroup, group.log_group_name.unwrap_or_default(), details)
    }
}

fn prefixes(wanted: &Wanted) -> Vec<String> {
    let Some(clusters) = wanted.clusters().filter(|clusters| clusters.len() <= MAX_CLUSTERS_BY_NAME) else {
        return PREFIXES.map(String::from).into();
    };
    let fit_for_a_name = clusters.iter().filter(|cluster| made_of(cluster, "-_."));
    fit_for_a_name.cartesian_product(PREFIXES).map(|(cluster, prefix)| format!("{prefix}{cluster}/")).collect()
}

async fn starting_with(aws: &Aws, prefix: String) -> Result<Vec<Listed<LogGroup>>> {
    let request = logs(aws).describe_log_groups().log_group_name_prefix(prefix);
    all_pages(&LIST, async |token| {
        let page = aws.call(&LIST, || request.clone().set_next_token(token.clone()).send()).await?;
        Ok((required(&LIST, page.log_groups)?.into_iter().map(log_group).collect(), page.next_token))
    })
    .await
}

async fn with_tags(aws: &Aws, group: Listed<LogGroup>) -> Result<Listed<LogGroup>> {
    let request = logs(aws).list_tags_for_resource().resource_arn(&group.details.arn);
    let Some(output) = unless_gone(aws.call(&TAGS, || request.clone().send()).await)? else {
        return Ok(group.not_found());
    };
    Ok(Listed { tags: required(&TAGS, output.tags)?.into_iter().collect(), ..group })
}

impl Lister for LogGroup {
    async fn list(aws: &Aws, wanted: &Wanted) -> Result<Vec<Listed<Self>>> {
        let answers = try_join_all(prefixes(wanted).into_iter().map(|prefix| starting_with(aws, prefix))).await?;
        let groups = answers.into_iter().flatten();
        let groups = groups.filter(|group| cluster_named_by(&group.id).is_some_and(|cluster| wanted.includes(cluster)));
        if !wanted.is_to_remove() {
            return Ok(groups.collect());
        }
        stream::iter(groups).map(|group| with_tags(aws, group)).buffered(CONCURRENT_READS).try_collect().await
    }

    async fn remove(aws: &Aws, change: &Change, _: &[&Listed<Self>], _: &ClusterSelector) -> Effect {
        let request = logs(aws).delete_log_group().log_group_name(change.item().id.to_string());
        Effect::of(aws.call(&DELETE, || request.clone().send()).await.map(drop))
    }
}
