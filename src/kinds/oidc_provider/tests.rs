use super::assess::{Provider, have_the_same_id, is_on_eks_host};
use crate::kinds::listed::Listed;
use crate::kinds::listed::fixture::*;
use crate::model::Kind;
use crate::model::cluster::EksPast;

const URL: &str = "oidc.eks.eu-west-1.amazonaws.com/id/AB";

fn provider(url: &str, is_on_the_regions_eks_host: bool, serves: Option<&str>, tag_list: &str) -> Listed<Provider> {
    let details = Provider { url: url.into(), is_on_the_regions_eks_host, serves: serves.map(Into::into) };
    tagged(Kind::OidcProvider, "arn", tag_list, details)
}

#[test]
fn only_the_clusters_own_provider_goes() {
    let mut fixture = Fixture::asking_for("oidc-provider");
    fixture.sweep.state.on_eks = Some(EksPast { oidc_issuer: Some(format!("https://{URL}")), ..EksPast::default() });
    for (listed, outcome) in [
        (provider(URL, true, None, "alpha.eksctl.io/cluster-name=c"), READY),
        (provider("oidc.eks.eu-west-1.amazonaws.com/id/CD", true, None, ""), ABSENT),
        (provider(URL, false, None, ""), "kept: its URL is not on EKS's host"),
        (provider(URL, true, Some("live"), ""), "kept: its URL is the issuer of live"),
        (provider(URL, true, None, "alpha.eksctl.io/cluster-name=d"), "kept: it has another cluster's tag"),
    ] {
        assert_starts(fixture.outcome([listed]), outcome);
    }
}

#[test]
fn with_no_issuer_it_is_unread_if_it_was_asked_for() {
    let unread = |words| Fixture::asking_for(words).plan([provider(URL, true, None, "")]).unread().count();
    assert_eq!([unread("oidc-provider"), unread("")], [1, 0]);
}

#[test]
fn an_issuer_is_known_by_its_host_and_its_id() {
    assert_eq!(["eu-west-1", "us-east-1"].map(|region| is_on_eks_host(URL, region)), [true, false]);
    for (host, region) in [
        ("oidc-eks.cn-north-1.api.amazonwebservices.com.cn", "cn-north-1"),
        ("oidc.eks.eusc-de-east-1.amazonaws.eu", "eusc-de-east-1"),
        ("oidc-eks.eusc-de-east-1.api.amazonwebservices.eu", "eusc-de-east-1"),
    ] {
        assert!(is_on_eks_host(&format!("{host}/id/AB"), region), "{host}");
        assert!(!is_on_eks_host(&format!("{host}.example.com/id/AB"), region), "{host}");
    }
    let others = ["https://oidc-eks.eu-west-1.api.aws/id/ab/", "oidc.eks.eu-west-1.amazonaws.com/id/CD"];
    assert_eq!(others.map(|other| have_the_same_id(URL, other)), [true, false]);
}
