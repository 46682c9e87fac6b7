//! What Karpenter, the EBS driver, EKS, external-dns and GuardDuty leave behind, named and tagged as they do it.

use crate::sandbox::{Account, Resource, Type};

/// The hosted zone of the ready-made records.
pub const ZONE: &str = "Z0123456789EXAMPLE";
const HERITAGE: &str =
    r#""heritage=external-dns,external-dns/owner=default,external-dns/resource=ingress/default/web""#;

/// The OIDC issuer of the EKS cluster with this serial number.
pub fn issuer(region: &str, serial: usize) -> String {
    format!("https://oidc.eks.{region}.amazonaws.com/id/{serial:032X}")
}

impl Resource {
    /// A running node that has joined an EKS cluster.
    pub fn karpenter_node(cluster: &str, vpc: &str) -> Self {
        let node = Self::new(Type::Instance, vpc).in_state("running").cluster_tag(cluster, "owned");
        node.tag("karpenter.sh/nodepool", "default")
            .tag("eks:eks-cluster-name", cluster)
            .tag("aws:eks:cluster-name", cluster)
    }

    pub fn karpenter_template(cluster: &str) -> Self {
        Self::new(Type::LaunchTemplate, "").named("karpenter.k8s.aws/8143027565").tag("eks:eks-cluster-name", cluster)
    }

    /// `number` tells it from the cluster's other profiles.
    pub fn karpenter_profile(cluster: &str, region: &str, number: u32) -> Self {
        let profile =
            Self::new(Type::InstanceProfile, "").named(&format!("{cluster}_{number}")).cluster_tag(cluster, "owned");
        let profile =
            profile.tag("karpenter.k8s.aws/ec2nodeclass", "default").tag("topology.kubernetes.io/region", region);
        Self {
            variant: format!("/karpenter/{region}/{cluster}/0b7c/"),
            values: vec![format!("{cluster}-nodes")],
            ..profile
        }
    }

    pub fn claimed_volume(cluster: &str) -> Self {
        let volume = Self::new(Type::Volume, "").cluster_tag(cluster, "owned").tag("CSIVolumeName", "pvc-5e1f");
        volume
            .tag("kubernetes.io/created-for/pvc/namespace", "default")
            .tag("kubernetes.io/created-for/pvc/name", "data")
    }

    pub fn control_plane_logs(cluster: &str) -> Self {
        Self::new(Type::LogGroup, "").named(&format!("/aws/eks/{cluster}/cluster"))
    }

    pub fn oidc_provider(issuer: &str) -> Self {
        Self::new(Type::OidcProvider, "").named(issuer.trim_start_matches("https://"))
    }

    /// `name` has no final dot.
    pub fn record(name: &str, record_type: &str) -> Self {
        Self { variant: record_type.into(), ..Self::new(Type::DnsRecord, "").named(name).under(ZONE) }
    }

    /// The TXT record with which external-dns marks another as its own.
    pub fn companion(name: &str) -> Self {
        Self { values: vec![HERITAGE.into()], ..Self::record(name, "TXT") }
    }
}

impl Account {
    /// An alias record for a load balancer that exists.
    pub fn alias_of(&self, balancer: &str, name: &str, record_type: &str) -> Resource {
        let target = self.get(balancer).map(|balancer| format!("dualstack.{}.", balancer.dns_name()));
        Resource { alias: target, ..Resource::record(name, record_type) }
    }

    /// Adds an alias record and its TXT record, and returns their ids.
    pub fn publish(&mut self, balancer: &str, name: &str) -> [String; 2] {
        [self.alias_of(balancer, name, "A"), Resource::companion(&format!("a-{name}"))].map(|record| self.add(record))
    }

    /// Adds GuardDuty's endpoint, with its interface, and its group. Returns the ids of the endpoint and the group.
    pub fn add_guardduty(&mut self, vpc: &str) -> [String; 2] {
        let new = |kind, name: String| Resource::new(kind, vpc).named(&name).tag("GuardDutyManaged", "true");
        let group = self.add(new(Type::Group, format!("GuardDutyManagedSecurityGroup-{vpc}")));
        let endpoint =
            self.add(new(Type::Endpoint, format!("com.amazonaws.{}.guardduty-data", self.region)).using(&group));
        let interface = Resource::new(Type::Interface, vpc).described(&format!("VPC Endpoint Interface {endpoint}"));
        self.add(Resource { requester_managed: true, ..interface.under(&endpoint).using(&group) });
        [endpoint, group]
    }
}
