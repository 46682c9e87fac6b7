//! The list of every kind of resource. A new kind is its own folder and one line here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use crate::kinds::*;
use crate::model::kind::KindSpec;

/// Makes the enums `Family` and `Kind` out of lines of the form `FAMILY(its reader) { KIND = its facts, … }`.
macro_rules! register {
    ($($family:ident($reader:expr) { $($(#[$attribute:meta])* $kind:ident = $spec:path),* $(,)? })*) => {
        /// Kinds that depend on each other so closely that they are read and assessed together, in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter, IntoStaticStr)]
        #[strum(serialize_all = "kebab-case")]
        pub enum Family { $($family),* }

        /// In the order in which they are removed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema, EnumIter, IntoStaticStr)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Kind { $($($(#[$attribute])* $kind,)*)* }

        impl Kind {
            pub fn spec(self) -> &'static KindSpec {
                match self { $($(Self::$kind => &$spec,)*)* }
            }

            pub fn family(self) -> Family {
                match self { $($(Self::$kind => Family::$family,)*)* }
            }
        }

        #[cfg(feature = "aws")]
        impl Family {
            /// The family's reader for one batch.
            pub fn reader(self, batch: &crate::share::Batch, caches: &Caches) -> std::rc::Rc<dyn family::Reader> {
                match self { $(Self::$family => $reader(batch, caches),)* }
            }
        }
    };
}

// A kind that `serde` skips is never among a report's resources under its own name.
register! {
    Instance(listed::reader::<instance::assess::Node>) { Instance = instance::INSTANCE }
    Network(network::scan::reader) {
        ClassicLoadBalancer = network::facts::CLASSIC_LOAD_BALANCER,
        LoadBalancer = network::facts::LOAD_BALANCER,
        TargetGroup = network::facts::TARGET_GROUP,
        NetworkInterface = network::facts::NETWORK_INTERFACE,
        SecurityGroupRule = network::facts::SECURITY_GROUP_RULE,
        SecurityGroup = network::facts::SECURITY_GROUP,
    }
    DnsRecord(listed::reader::<dns_record::aws::RecordSet>) { DnsRecord = dns_record::DNS_RECORD }
    GuardDuty(listed::reader::<guardduty::assess::Part>) {
        VpcEndpoint = guardduty::VPC_ENDPOINT,
        #[serde(skip)] #[strum(serialize = "guardduty-group")] GuardDutyGroup = guardduty::GROUP,
    }
    LaunchTemplate(listed::reader::<launch_template::assess::Template>) { LaunchTemplate = launch_template::LAUNCH_TEMPLATE }
    InstanceProfile(listed::reader::<instance_profile::assess::Profile>) { InstanceProfile = instance_profile::INSTANCE_PROFILE }
    Volume(listed::reader::<volume::assess::Ebs>) { Volume = volume::VOLUME, Snapshot = volume::SNAPSHOT }
    OidcProvider(listed::reader::<oidc_provider::assess::Provider>) { OidcProvider = oidc_provider::OIDC_PROVIDER }
    LogGroup(listed::reader::<log_group::assess::LogGroup>) { LogGroup = log_group::LOG_GROUP }
    Vpc(listed::reader::<vpc::assess::Part>) {
        NatGateway = vpc::NAT_GATEWAY,
        #[serde(skip)] NetworkEndpoint = vpc::ENDPOINT,
        ElasticIp = vpc::ELASTIC_IP,
        Subnet = vpc::SUBNET,
        RouteTable = vpc::ROUTE_TABLE,
        NetworkAcl = vpc::ACL,
        InternetGateway = vpc::INTERNET_GATEWAY,
        EgressOnlyGateway = vpc::EGRESS_ONLY_GATEWAY,
        Vpc = vpc::VPC,
    }
    // These only report resources whose kinds are above: other people's snapshots, and a network that was not asked for.
    Snapshot(listed::reader::<reported::assess::Snapshot>) {}
    ElasticIp(listed::reader::<reported::assess::Address>) {}
    NatGateway(listed::reader::<reported::assess::NatGateway>) {}
}
