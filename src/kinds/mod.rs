//! The kinds of resource, a folder for each family. This file has the only matches on `Kind` and `Family`.

mod dns_record;
#[cfg(feature = "aws")]
pub mod family;
mod guardduty;
mod instance;
mod instance_profile;
mod launch_template;
mod listed;
mod log_group;
pub mod network;
mod oidc_provider;
mod reported;
mod volume;

#[cfg(feature = "aws")]
use std::rc::Rc;

#[cfg(feature = "aws")]
use crate::model::kind::Family;
use crate::model::kind::{Kind, KindSpec};

impl Kind {
    pub fn spec(self) -> &'static KindSpec {
        match self {
            Self::Instance => &instance::INSTANCE,
            Self::ClassicLoadBalancer => &network::facts::CLASSIC_LOAD_BALANCER,
            Self::LoadBalancer => &network::facts::LOAD_BALANCER,
            Self::TargetGroup => &network::facts::TARGET_GROUP,
            Self::NetworkInterface => &network::facts::NETWORK_INTERFACE,
            Self::SecurityGroupRule => &network::facts::SECURITY_GROUP_RULE,
            Self::SecurityGroup => &network::facts::SECURITY_GROUP,
            Self::DnsRecord => &dns_record::DNS_RECORD,
            Self::VpcEndpoint => &guardduty::VPC_ENDPOINT,
            Self::GuardDutyGroup => &guardduty::GROUP,
            Self::LaunchTemplate => &launch_template::LAUNCH_TEMPLATE,
            Self::InstanceProfile => &instance_profile::INSTANCE_PROFILE,
            Self::Volume => &volume::VOLUME,
            Self::Snapshot => &volume::SNAPSHOT,
            Self::OidcProvider => &oidc_provider::OIDC_PROVIDER,
            Self::LogGroup => &log_group::LOG_GROUP,
            Self::ElasticIp => &reported::ELASTIC_IP,
            Self::NatGateway => &reported::NAT_GATEWAY,
        }
    }
}

/// What is kept of one account and region from one invocation to the next.
#[cfg(feature = "aws")]
#[derive(Clone, Default)]
pub struct Caches {
    network: Rc<network::scan::TagCache>,
    pub history: crate::share::HistoryCache,
}

#[cfg(feature = "aws")]
impl Caches {
    pub fn is_worth_keeping(&self, now: jiff::Timestamp) -> bool {
        self.network.is_worth_keeping(now) || self.history.is_worth_keeping(now)
    }
}

#[cfg(feature = "aws")]
impl Family {
    /// The family's reader for one batch.
    pub fn reader(self, batch: &crate::share::Batch, caches: &Caches) -> Rc<dyn family::Reader> {
        use listed::ListedReader;
        match self {
            Self::Instance => Rc::new(instance::aws::InstanceReader(batch.aws.clone())),
            Self::Network => Rc::new(network::scan::NetworkReader::new(batch, caches.network.clone())),
            Self::DnsRecord => ListedReader::<dns_record::aws::RecordSet>::shared(batch),
            Self::GuardDuty => ListedReader::<guardduty::rule::Part>::shared(batch),
            Self::LaunchTemplate => ListedReader::<launch_template::rule::Template>::shared(batch),
            Self::InstanceProfile => ListedReader::<instance_profile::rule::Profile>::shared(batch),
            Self::Volume => ListedReader::<volume::rule::Ebs>::shared(batch),
            Self::OidcProvider => ListedReader::<oidc_provider::rule::Provider>::shared(batch),
            Self::LogGroup => ListedReader::<log_group::rule::LogGroup>::shared(batch),
            Self::Snapshot => ListedReader::<reported::rule::Snapshot>::shared(batch),
            Self::ElasticIp => ListedReader::<reported::rule::Address>::shared(batch),
            Self::NatGateway => ListedReader::<reported::rule::NatGateway>::shared(batch),
        }
    }
}
