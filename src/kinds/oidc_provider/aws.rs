//! IAM's calls for OIDC providers.

use super::assess::{Provider, have_the_same_id, is_on_eks_host};
use super::{DELETE, GET, LIST};
use crate::aws::{Aws, Result, iam, required, timestamp, unless_gone};
use crate::kinds::family::Effect;
use crate::kinds::listed::{Listed, Lister, Wanted};
use crate::model::{Kind, Resource};
use crate::plan::Sweep;
use crate::plan::freshness::Change;

fn provider(aws: &Aws, arn: &str) -> Option<Listed<Provider>> {
    let (_, url) = arn.split_once(":oidc-provider/")?;
    let details =
        Provider { url: url.into(), is_on_the_regions_eks_host: is_on_eks_host(url, &aws.region()), serves: None };
    Some(Listed::new(Resource::new(Kind::OidcProvider, arn), details))
}

impl Lister for Provider {
    const NAMES_CLUSTERS: bool = false;

    async fn list(aws: &Aws, wanted: &Wanted) -> Result<Vec<Listed<Self>>> {
        let output = aws.call(&LIST, || aws.iam().list_open_id_connect_providers().send()).await?;
        let entries = required(&LIST, output.open_id_connect_provider_list)?;
        let mut providers: Vec<Listed<Self>> = entries.iter().filter_map(|entry| provider(aws, entry.arn()?)).collect();
        if !wanted.is_to_remove() {
            return Ok(providers);
        }
        providers.retain(|provider| wanted.has_issuer(&provider.details.url));
        let clusters = if providers.is_empty() { Vec::new() } else { aws.eks_clusters().await? };
        let mut complete = Vec::new();
        for mut provider in providers {
            let request =
                aws.iam().get_open_id_connect_provider().open_id_connect_provider_arn(provider.id.to_string());
            let Some(output) = unless_gone(aws.call(&GET, || request.clone().send()).await)? else {
                complete.push(provider.not_found());
                continue;
            };
            required(&GET, output.url)?;
            let is_its_issuer = |issuer: &String| have_the_same_id(issuer, &provider.details.url);
            let served = clusters.iter().find(|(_, cluster)| cluster.oidc_issuer.as_ref().is_some_and(is_its_issuer));
            provider.details.serves = served.map(|(name, _)| name.clone());
            (provider.resource.created, provider.resource.tags) =
                (timestamp(output.create_date), iam::tags(output.tags));
            complete.push(provider);
        }
        Ok(complete)
    }

    async fn remove(aws: &Aws, change: &Change, _: &[&Listed<Self>], _: &Sweep) -> Effect {
        let request =
            aws.iam().delete_open_id_connect_provider().open_id_connect_provider_arn(change.item().id.to_string());
        Effect::of(aws.call(&DELETE, || request.clone().send()).await.map(drop))
    }
}
