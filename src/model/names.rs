//! What a cluster name, an id or a queue URL may look like, wherever it is typed.

use super::ids::Arn;
use super::{AccountId, ClusterName, Kind, RegionName, VpcId};
use crate::text::quoted;

fn expect<T: for<'a> From<&'a str>>(ok: bool, text: &str, wanted: &str) -> Result<T, String> {
    if ok { Ok(text.into()) } else { Err(format!("{} is not {wanted}", quoted(text))) }
}

pub fn made_of(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The prefixes of the EC2 ids that turn up in errors about a VPC, and get mistaken for a cluster's name.
const EC2_ID_PREFIXES: [&str; 14] =
    ["vpc", "subnet", "sg", "sgr", "eni", "igw", "i", "vol", "nat", "vpce", "rtb", "acl", "eipalloc", "snap"];

/// A cluster as a person or a request names it: by its name, or by the ARN that EKS gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterRef {
    pub name: ClusterName,
    /// Known from an ARN only.
    pub account: Option<AccountId>,
    pub region: Option<RegionName>,
}

impl ClusterRef {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("arn:")) {
            let wanted = "an EKS cluster's ARN (arn:aws:eks:REGION:ACCOUNT:cluster/NAME)";
            return Self::from_arn(text).ok_or_else(|| format!("{} is not {wanted}", quoted(text)));
        }
        let id = text.to_ascii_lowercase();
        if EC2_ID_PREFIXES.iter().any(|prefix| is_ec2_id(&id, prefix)) {
            let advice = "`cluster-sweeper explain ID` shows which clusters hold a VPC, subnet, group or interface";
            return Err(format!("{} is a resource's id, not a cluster's name: {advice}", quoted(text)));
        }
        Ok(Self { name: cluster(text)?, account: None, region: None })
    }

    /// Whether a request can give the name that a tag holds.
    pub fn can_name(in_tag: &str) -> bool {
        Self::parse(in_tag).is_ok_and(|parsed| *parsed.name == *in_tag)
    }

    fn from_arn(text: &str) -> Option<Self> {
        let arn = Arn::parse(text).filter(|arn| arn.service == "eks")?;
        let name = arn.resource.strip_prefix("cluster/").filter(|name| could_be_eks(name))?;
        Some(Self {
            name: name.into(),
            account: Some(account(arn.account).ok()?),
            region: Some(region(arn.region).ok()?),
        })
    }
}

/// An account or region that may have been given twice: in a cluster's ARN, and by the field or flag `source`.
pub fn agreed<T: PartialEq + std::fmt::Display>(
    in_arn: Option<T>,
    given: Option<T>,
    source: &str,
) -> Result<Option<T>, String> {
    match (in_arn, given) {
        (Some(in_arn), Some(given)) if in_arn != given => {
            Err(format!("{source} says {given}, but the cluster's ARN says {in_arn}"))
        }
        (in_arn, given) => Ok(in_arn.or(given)),
    }
}

pub fn cluster(text: &str) -> Result<ClusterName, String> {
    let text = text.trim();
    let ok = text.len() <= 128 && made_of(text, "._-:") && text.contains(|c: char| c.is_ascii_alphanumeric());
    expect(ok, text, "a cluster name (up to 128 letters, digits, '.', '_', '-' and ':')")
}

pub fn could_be_eks(cluster: &str) -> bool {
    cluster.len() <= 100 && made_of(cluster, "_-") && !cluster.starts_with(['_', '-'])
}

pub fn is_ec2_id(text: &str, prefix: &str) -> bool {
    let digits = text.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    digits.is_some_and(|hex| matches!(hex.len(), 8 | 17) && hex.chars().all(|c| c.is_ascii_hexdigit()))
}

pub fn vpc(text: &str) -> Result<VpcId, String> {
    let text = text.trim().to_ascii_lowercase();
    expect(is_ec2_id(&text, "vpc"), &text, "a VPC id (vpc- and 8 or 17 hex digits)")
}

pub fn region(text: &str) -> Result<RegionName, String> {
    let text = text.trim().to_ascii_lowercase();
    let ok = text.rsplit_once('-').is_some_and(|(area, number)| {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase());
        area.contains('-') && area.split('-').all(is_word) && made_of(number, "") && number.parse::<u8>().is_ok()
    });
    expect(ok && text.len() <= 32, &text, "a region such as eu-west-1")
}

pub fn account(text: &str) -> Result<AccountId, String> {
    // The console shows 1111-2222-3333.
    let digits = text.trim().replace('-', "");
    let ok = digits.len() == 12 && digits.chars().all(|c| c.is_ascii_digit());
    expect(ok, if ok { &digits } else { text }, "an account id (12 digits)")
}

/// A role's name, after its path if it has one.
pub fn role(text: &str) -> Result<String, String> {
    let name = text.trim().trim_start_matches('/');
    expect(made_of(name, "_+=,.@-/"), name, "a role's name (give the name, not the ARN)")
}

/// A DynamoDB table's name.
pub fn table(text: &str) -> Result<String, String> {
    let text = text.trim();
    expect((3..=255).contains(&text.len()) && made_of(text, "_-."), text, "a table's name (give the name, not the ARN)")
}

/// The items of a list, between commas or spaces.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty())
}

/// One entry of a keep list, which may hold several, as `sg-1, sg-2` does.
pub fn keep_entries(text: &str) -> Result<Vec<String>, String> {
    let entries: Vec<&str> = list(text).collect();
    if entries.is_empty() {
        return Err("an entry is empty (an unset variable?)".into());
    }
    let check = |entry: &str| {
        // A wildcard record's name starts with `*.`, and a log group's ARN may end in `:*`.
        let without_stars = entry.trim_end_matches(":*").replace("*.", "x.");
        let is_a_balancers_dns_name = entry.contains(".amazonaws.") && !entry.contains("/id/");
        let is_usable = made_of(&without_stars, "-_.:/") && !is_mistyped_id(entry) && !is_a_balancers_dns_name;
        expect(is_usable, entry, "a whole id, an ARN, or the name of a load balancer or a DNS record")
    };
    entries.into_iter().map(check).collect()
}

/// An id with a character lost, added or misread would keep nothing.
fn is_mistyped_id(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let Some((prefix, digits)) = text.split_once('-') else { return false };
    let is_of_a_kind = Kind::all().any(|kind| kind.spec().id_prefix == Some(prefix));
    is_of_a_kind
        && digits.len() > 6
        && digits.chars().filter(|c| !c.is_ascii_hexdigit()).count() <= 1
        && !is_ec2_id(&text, prefix)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueUrl {
    pub url: String,
    /// Known where the host is AWS's own.
    pub region: Option<RegionName>,
    pub account: String,
    name: String,
}

impl QueueUrl {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_end_matches('/');
        let read = || {
            let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
            let mut path = url.path_segments()?.rev();
            let (name, account) = (path.next()?, path.next()?);
            let well_formed = made_of(name.strip_suffix(".fifo").unwrap_or(name), "_-") && !account.is_empty();
            let region = url.host_str()?.split('.').rev().find_map(|label| region(label).ok());
            well_formed.then(|| Self { url: text.into(), region, account: account.into(), name: name.into() })
        };
        read().ok_or_else(|| format!("{} is not an SQS queue URL (https://HOST/ACCOUNT/NAME)", quoted(text)))
    }

    pub fn is_fifo(&self) -> bool {
        self.name.ends_with(".fifo")
    }

    /// One queue has several host names, so only its region, account and name count.
    pub fn is_same_queue(&self, other: &Self) -> bool {
        let regions_differ = matches!((&self.region, &other.region), (Some(a), Some(b)) if a != b);
        !regions_differ && self.account == other.account && self.name == other.name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_of_every_partition_are_regions() {
        for good in ["eu-west-1", "us-gov-west-1", "cn-northwest-1", "eusc-de-east-1", "us-isob-east-1"] {
            assert_eq!(&*region(good).unwrap(), good);
        }
        for bad in ["eu-west-1a", "eu-1", "eu--1", "eu-west-", "eu-west-+1", "example.com/-a-1"] {
            assert!(region(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_queue_is_recognised_behind_any_host() {
        let queue = |url| QueueUrl::parse(url).unwrap();
        let own = queue("https://sqs.eu-west-1.amazonaws.com/111122223333/q");
        assert!(own.is_same_queue(&queue("https://eu-west-1.queue.amazonaws.com/111122223333/q/")));
        assert!(own.is_same_queue(&queue("http://localhost:4566/111122223333/q")));
        assert!(!own.is_same_queue(&queue("https://sqs.us-east-1.amazonaws.com/111122223333/q")));
        assert!(!own.is_same_queue(&queue("https://sqs.eu-west-1.amazonaws.com/444455556666/q")));
        assert!(!own.is_same_queue(&queue("https://sqs.eu-west-1.amazonaws.com/111122223333/q2")));
    }

    #[test]
    fn a_cluster_is_a_name_or_an_eks_arn_and_never_an_id() {
        let by_arn = ClusterRef::parse(" arn:aws-cn:eks:cn-north-1:111122223333:cluster/c ").unwrap();
        assert_eq!(
            (&*by_arn.name, by_arn.account.as_deref(), by_arn.region.as_deref()),
            ("c", Some("111122223333"), Some("cn-north-1"))
        );
        for name in ["aws:111122223333:eu-west-1:kube-1", "ci-0123abcd", "vpc-test", "arnold"] {
            assert_eq!(ClusterRef::parse(name), Ok(ClusterRef { name: name.into(), account: None, region: None }));
        }
        for (text, cause) in [
            ("arn:aws:ecs:eu-west-1:111122223333:cluster/c", "not an EKS cluster's ARN"),
            ("arn:aws:eks:eu-west-1:111122223333:nodegroup/c/n/1", "not an EKS cluster's ARN"),
            ("arn:aws:eks:eu-west-1:111122223333:cluster", "not an EKS cluster's ARN"),
            ("arn:aws:eks::111122223333:cluster/c", "not an EKS cluster's ARN"),
            ("SG-0123456789ABCDEF0", "explain"),
            ("subnet-0123abcd", "explain"),
            ("-", "not a cluster name"),
        ] {
            assert!(ClusterRef::parse(text).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn some_cluster_names_cannot_be_eks_names() {
        assert!(could_be_eks("a_b-1") && could_be_eks(&"a".repeat(100)));
        assert!(!could_be_eks("a.k8s.local") && !could_be_eks("-a") && !could_be_eks(&"a".repeat(101)));
    }
}
