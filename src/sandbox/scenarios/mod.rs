//! Ready-made clusters and accounts.

mod optional_kinds;
mod organization;

use jiff::Timestamp;

use std::collections::BTreeSet;
use std::time::Duration;

use super::event_history::TERRAFORMS_AGENT;
use super::{Account, Resource, Type};
pub use optional_kinds::{ZONE, issuer};

/// The demo's VPCs.
pub const SHOP_VPC: &str = "vpc-0a1b2c3d4e5f60001";
pub const SEARCH_VPC: &str = "vpc-0a1b2c3d4e5f60002";
pub const PAYMENTS_VPC: &str = "vpc-0a1b2c3d4e5f60003";
pub const BATCH_VPC: &str = "vpc-0a1b2c3d4e5f60004";

impl Resource {
    pub fn cluster_tag(self, cluster: &str, value: &str) -> Self {
        self.tag(&format!("kubernetes.io/cluster/{cluster}"), value)
    }

    /// As the cloud provider tags a load balancer or a target group.
    pub fn of_service(self, cluster: &str) -> Self {
        self.cluster_tag(cluster, "owned").tag("kubernetes.io/service-name", "default/web")
    }

    /// As the VPC CNI describes an interface, where it is set to add the owned tag.
    pub fn of_the_cni(self, cluster: &str) -> Self {
        self.described("aws-K8S-i-0d4e5f6a7b8c9d0e1").cluster_tag(cluster, "owned")
    }

    /// As the AWS Load Balancer Controller tags what it makes.
    pub fn of_ingress(self, cluster: &str) -> Self {
        let tagged = self.tag("elbv2.k8s.aws/cluster", cluster).tag("ingress.k8s.aws/stack", "default/web");
        tagged.tag("ingress.k8s.aws/resource", "web")
    }
}

/// A name of the shape that the AWS Load Balancer Controller generates.
fn generated_name(cluster: &str) -> String {
    let stem: String = cluster.chars().filter(char::is_ascii_alphanumeric).take(8).collect();
    let hash = cluster.bytes().fold(0_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    format!("k8s-{stem}-web-{:010x}", hash >> 24)
}

/// The ids of what a cluster's controllers made, and of the node group that they edited.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub classic: String,
    pub application: String,
    pub network: String,
    pub application_targets: String,
    pub network_targets: String,
    pub classic_group: String,
    pub application_group: String,
    /// The node group's rules that name those two groups.
    pub rules: [String; 2],
    pub node_group: String,
}

impl Cluster {
    /// What a sweep should remove.
    pub fn leaks(&self) -> BTreeSet<String> {
        let balancers = [&self.classic, &self.application, &self.network];
        let rest = [&self.application_targets, &self.network_targets, &self.classic_group, &self.application_group];
        balancers.into_iter().chain(rest).chain(&self.rules).cloned().collect()
    }
}

impl Account {
    /// A rule of `holder` that lets `source` in.
    pub fn allow_group(&mut self, holder: &str, source: &str) -> String {
        self.add(Resource::new(Type::Rule, "").under(holder).using(source))
    }

    pub fn allow_addresses(&mut self, holder: &str, port: u16, description: &str) -> String {
        let rule = Resource::new(Type::Rule, "").under(holder).described(description);
        self.add(Resource { port, cidr: Some("10.0.0.0/16".into()), ..rule })
    }

    /// Three load balancers, two target groups and two security groups.
    pub fn add_cluster(&mut self, cluster: &str, vpc: &str) -> Cluster {
        let new = |kind, name: &str| Resource::new(kind, vpc).named(&format!("{cluster}-{name}"));
        let node_group = self.add(new(Type::Group, "nodes").cluster_tag(cluster, "shared"));
        let classic_group = new(Type::Group, "").named(&format!("k8s-elb-{cluster}")).cluster_tag(cluster, "owned");
        let classic_group = self.add(classic_group);
        let application_group = self.add(new(Type::Group, "web").of_ingress(cluster));
        let rules = [&classic_group, &application_group].map(|source| self.allow_group(&node_group, source));
        // The cloud provider's rule is for every protocol.
        self.edit(&rules[0]).port = 0;
        self.allow_addresses(&node_group, 443, "from the VPC");
        let classic = self.add(Resource::new(Type::Classic, vpc).of_service(cluster).using(&classic_group));
        let application = Resource::new(Type::Application, vpc).named(&generated_name(cluster));
        let application = self.add(application.of_ingress(cluster).using(&application_group));
        let network = self.add(new(Type::Network, "grpc").of_service(cluster));
        let application_targets = self.add(new(Type::TargetGroup, "web").of_ingress(cluster).under(&application));
        let network_targets = self.add(new(Type::TargetGroup, "grpc").of_service(cluster).under(&network));
        Cluster {
            classic,
            application,
            network,
            application_targets,
            network_targets,
            classic_group,
            application_group,
            rules,
            node_group,
        }
    }

    /// An Auto Scaling group with no nodes, and the subnet that puts it in its VPC.
    pub fn add_scaling_group(&mut self, cluster: &str, vpc: &str) -> String {
        let subnet = Some(self.add(Resource::new(Type::Subnet, vpc)));
        self.add(Resource { subnet, ..Resource::new(Type::ScalingGroup, vpc).cluster_tag(cluster, "owned") })
    }

    /// An ALB that Terraform made at that time, with the tags that have the cluster's controller adopt it.
    pub fn add_adopted_balancer(&mut self, cluster: &str, vpc: &str, created: Timestamp) -> String {
        let balancer = Resource::new(Type::Application, vpc).named(&format!("{cluster}-edge")).of_ingress(cluster);
        let id = self.add(Resource { created, ..balancer });
        self.record_creation(&id, "terraform", TERRAFORMS_AGENT);
        id
    }

    /// Other clusters' load balancers: half classic, half v2 with a target group each.
    pub fn add_neighbours(&mut self, balancers: usize, vpc: &str) {
        for number in 0..balancers {
            let new = |kind| Resource::new(kind, vpc).of_service(&format!("neighbour-{}", number % 7));
            if number % 2 == 0 {
                self.add(new(Type::Classic));
            } else {
                let balancer = self.add(new(Type::Network));
                self.add(new(Type::TargetGroup).under(&balancer));
            }
        }
    }

    /// The account of the demo, of `--sandbox` and of `cluster-sweeper sandbox`.
    pub fn add_demo(&mut self) {
        for vpc in [SHOP_VPC, SEARCH_VPC, PAYMENTS_VPC] {
            self.add(Resource::new(Type::Group, vpc).named("default"));
        }

        let staging = self.add_cluster("shop-staging", SHOP_VPC);
        self.allow_addresses(&staging.node_group, 31443, "kubernetes.io/rule/nlb/client=shop-staging-grpc");
        let detached = Resource::new(Type::Interface, SHOP_VPC).described("aws-K8S-i-0d4e5f6a7b8c9d0e1");
        self.add(detached.tag("cluster.k8s.amazonaws.com/name", "shop-staging").using(&staging.node_group));

        let prod = self.add_cluster("shop-prod", SHOP_VPC);
        self.add(Resource::new(Type::Eks, SHOP_VPC).named("shop-prod").in_state("ACTIVE"));
        let node =
            self.add(Resource::new(Type::Instance, SHOP_VPC).in_state("running").cluster_tag("shop-prod", "owned"));
        self.add(Resource::new(Type::Interface, SHOP_VPC).under(&node).using(&prod.node_group));
        self.edit(&prod.classic).health = vec!["InService".into()];
        self.edit(&prod.application_targets).health = vec!["healthy".into()];
        self.edit(&prod.network_targets).health = vec!["healthy".into()];

        let search = self.add_cluster("search-dev", SEARCH_VPC);
        for balancer in [&search.classic, &search.application] {
            self.edit(balancer).linger = Some(Duration::from_secs(90));
        }

        let payments = self.add_cluster("payments-old", PAYMENTS_VPC);
        self.edit(&payments.application).protected = true;
        let gateway = self.add(Resource::new(Type::NatGateway, PAYMENTS_VPC));
        let endpoint = self.add(Resource::new(Type::Endpoint, PAYMENTS_VPC).named("com.amazonaws.us-east-1.ecr.api"));
        let managed = Resource { requester_managed: true, ..Resource::new(Type::Interface, PAYMENTS_VPC) };
        self.add(managed.clone().under(&gateway).described(&format!("Interface for NAT Gateway {gateway}")));
        self.add(managed.clone().under(&endpoint).described(&format!("VPC Endpoint Interface {endpoint}")));
        self.add(managed.under("a database").described("RDSNetworkInterface").using(&payments.node_group));

        self.add(Resource::new(Type::Group, BATCH_VPC).named("default"));
        for _ in 0..2 {
            self.add(Resource { variant: "m5.2xlarge".into(), ..Resource::karpenter_node("batch-jobs", BATCH_VPC) });
        }
        self.add(Resource::claimed_volume("batch-jobs"));
        self.add(Resource::control_plane_logs("batch-jobs"));

        // The date is before that of the sample events, and within the event history of a paused sandbox.
        let created = "2025-05-03T09:00:00Z".parse().expect("a date");
        self.add_adopted_balancer("shop-staging", SHOP_VPC, created);
    }
}
