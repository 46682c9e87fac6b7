//! Models of other tools: their sequence of calls, retries and concurrency, as read from their source.
//!
//! They skip the SDK, and use the same rate limits, latency and deletion rules. Each doubt is settled in their favour:
//! they recognise all of a cluster's resources, its node group and that group's rules go at no cost, a tag call
//! never fails because a neighbour has vanished, and the tagging API neither lags nor throttles.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use cluster_sweeper::sandbox::{ACCOUNT, REGION, Sandbox, Type};
use futures::future::join_all;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use crate::scenario::Victim;

const CLASSIC: &[Type] = &[Type::Classic];
const V2: &[Type] = &[Type::Application, Type::Network];
const FIVE_MINUTES: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    Gardener,
    /// Before it batched its tag calls.
    GardenerUnbatched,
    Kops,
    ClusterApi,
}

impl Model {
    pub const ALL: [Self; 4] = [Self::Gardener, Self::GardenerUnbatched, Self::Kops, Self::ClusterApi];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gardener => "Gardener today",
            Self::GardenerUnbatched => "Gardener, unbatched",
            Self::Kops => "kOps",
            Self::ClusterApi => "Cluster API",
        }
    }

    pub async fn run(self, sandbox: &Sandbox, victims: &[Victim]) {
        let workers = Semaphore::new(5);
        let delete = async |victim: &Victim| {
            sleep(victim.arrives_after).await;
            sandbox.with(|account| account.vanish(&victim.ids.node_group));
            let tool = Tool { model: self, sandbox, victim, gap: Cell::new(0.0) };
            if self == Self::Kops {
                tool.kops().await;
                return;
            }
            // A controller: five workers, and a requeue that doubles from 5 ms to 1000 s.
            let mut delay = Duration::from_millis(5);
            loop {
                let worker = workers.acquire().await;
                if tool.reconcile().await.is_some() {
                    return;
                }
                drop(worker);
                sleep(delay).await;
                delay = (2 * delay).min(Duration::from_secs(1000));
            }
        };
        join_all(victims.iter().map(|victim| Box::pin(delete(victim)))).await;
    }
}

/// One tool at work on one cluster. `None` is an error.
struct Tool<'a> {
    model: Model,
    sandbox: &'a Sandbox,
    victim: &'a Victim,
    /// The seconds that the SDK's adaptive mode leaves between calls.
    gap: Cell<f64>,
}

impl Tool<'_> {
    async fn call(&self, name: &str) -> Option<()> {
        let (name, latency): (Arc<str>, _) = (name.into(), self.sandbox.world().latency);
        let tries = match self.model {
            Model::Kops => 13,
            Model::GardenerUnbatched => 4,
            Model::Gardener | Model::ClusterApi => 3,
        };
        for attempt in 0..tries {
            let back_off = if attempt == 0 { 0.0 } else { (fastrand::f64() * 2f64.powi(attempt)).min(20.0) };
            sleep(latency + Duration::from_secs_f64(back_off + self.gap.get())).await;
            let admitted = self.sandbox.world().admit(ACCOUNT, REGION, &name);
            if self.model == Model::Kops {
                self.gap.update(|gap| if admitted { gap * 0.95 } else { (gap.max(0.05) / 0.7).min(2.0) });
            }
            if admitted {
                return Some(());
            }
        }
        None
    }

    async fn calls(&self, name: &str, count: usize) -> Option<()> {
        for _ in 0..count {
            self.call(name).await?;
        }
        Some(())
    }

    /// How many there are in the region, and in the cluster's VPC.
    fn count(&self, types: &[Type]) -> (usize, usize) {
        self.sandbox.with(|account| {
            let listed = account.listed(types);
            (listed.len(), listed.iter().filter(|resource| resource.vpc.as_ref() == Some(&self.victim.vpc)).count())
        })
    }

    fn existing<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> Vec<&'a String> {
        self.sandbox.with(|account| ids.into_iter().filter(|id| account.get(id).is_some()).collect())
    }

    async fn delete(&self, call: &str, ids: impl IntoIterator<Item = &String>) -> Option<()> {
        for id in self.existing(ids) {
            self.call(call).await?;
            self.sandbox.with(|account| account.delete(id)).ok()?;
        }
        Some(())
    }

    async fn reconcile(&self) -> Option<()> {
        match self.model {
            Model::ClusterApi => self.cluster_api().await,
            Model::Gardener => timeout(FIVE_MINUTES, self.gardener(20)).await.ok()?,
            _ => {
                let started = Instant::now();
                while self.gardener(1).await.is_none() {
                    (started.elapsed() < FIVE_MINUTES).then_some(())?;
                    sleep(Duration::from_secs(10)).await;
                }
                Some(())
            }
        }
    }

    async fn scan_vpc(&self, service: &str, types: &[Type], names_a_call: usize) -> Option<()> {
        let (all, in_vpc) = self.count(types);
        self.calls(&format!("{service}:DescribeLoadBalancers"), all.div_ceil(400).max(1)).await?;
        self.calls(&format!("{service}:DescribeTags"), in_vpc.div_ceil(names_a_call)).await
    }

    async fn gardener(&self, names_a_call: usize) -> Option<()> {
        let ids = &self.victim.ids;
        // The older code read everything before it deleted anything.
        let reads_first = self.model == Model::GardenerUnbatched;
        self.scan_vpc("elb", CLASSIC, names_a_call).await?;
        if !reads_first {
            self.delete("elb:DeleteLoadBalancer", [&ids.classic]).await?;
        }
        self.scan_vpc("elbv2", V2, names_a_call).await?;
        self.delete("elb:DeleteLoadBalancer", [&ids.classic]).await?;
        for (balancer, targets) in [(&ids.application, &ids.application_targets), (&ids.network, &ids.network_targets)]
        {
            if !self.existing([balancer]).is_empty() {
                self.call("elbv2:DescribeTargetGroups").await?;
                self.delete("elbv2:DeleteLoadBalancer", [balancer]).await?;
                self.delete("elbv2:DeleteTargetGroup", [targets]).await?;
            }
        }
        self.call("ec2:DescribeSecurityGroups").await?;
        self.delete("ec2:DeleteSecurityGroup", [&ids.classic_group, &ids.application_group]).await
    }

    async fn cluster_api(&self) -> Option<()> {
        let ids = &self.victim.ids;
        self.call("tagging:GetResources").await?;
        self.delete("elb:DeleteLoadBalancer", [&ids.classic]).await?;
        // Once to see those gone, and once to collect the rest.
        self.calls("tagging:GetResources", 2).await?;
        self.delete("elbv2:DeleteLoadBalancer", [&ids.application, &ids.network]).await?;
        self.delete("elbv2:DeleteTargetGroup", [&ids.application_targets, &ids.network_targets]).await?;
        self.delete("ec2:DeleteSecurityGroup", [&ids.classic_group, &ids.application_group]).await
    }

    async fn kops_listing(&self) -> Option<()> {
        for call in ["ec2:DescribeVpcs", "ec2:DescribeSecurityGroups", "ec2:DescribeNetworkInterfaces"] {
            self.calls(call, 2).await?;
        }
        for (listing, tags, types) in [
            ("elb:DescribeLoadBalancers", "elb:DescribeTags", CLASSIC),
            ("elbv2:DescribeLoadBalancers", "elbv2:DescribeTags", V2),
            ("elbv2:DescribeTargetGroups", "elbv2:DescribeTags", &[Type::TargetGroup]),
        ] {
            for _ in 0..self.count(types).0.div_ceil(20) {
                self.call(listing).await?;
                self.call(tags).await?;
            }
        }
        Some(())
    }

    async fn kops(&self) -> Option<()> {
        let (ids, pause) = (&self.victim.ids, Duration::from_secs(10));
        let mut tries_left: u32 = 3;
        while self.kops_listing().await.is_none() {
            tries_left = tries_left.checked_sub(1)?;
            sleep(pause).await;
        }
        let first_wave = [
            ("elb:DeleteLoadBalancer", &ids.classic),
            ("elbv2:DeleteLoadBalancer", &ids.application),
            ("elbv2:DeleteLoadBalancer", &ids.network),
            ("elbv2:DeleteTargetGroup", &ids.application_targets),
            ("elbv2:DeleteTargetGroup", &ids.network_targets),
        ];
        let groups = [(&ids.classic_group, &ids.classic), (&ids.application_group, &ids.application)];
        let started = Instant::now();
        while started.elapsed() < 2 * FIVE_MINUTES {
            join_all(first_wave.map(|(call, id)| self.delete(call, [id]))).await;
            let free = groups.iter().filter(|(group, balancer)| self.existing([*group, *balancer]) == [*group]);
            join_all(free.map(|(group, _)| async {
                self.call("ec2:DescribeSecurityGroups").await?;
                self.call("ec2:DescribeSecurityGroupRules").await?;
                self.delete("ec2:DeleteSecurityGroup", [*group]).await
            }))
            .await;
            if self.existing(&ids.leaks()).is_empty() {
                return Some(());
            }
            sleep(pause).await;
        }
        None
    }
}
