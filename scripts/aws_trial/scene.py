"""Builds the VPC, and in it what two clusters' controllers would have made."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .run import Run, TrialFailed, say

NODE_TYPE: Literal["t3.micro"] = "t3.micro"
NODE_IMAGE = "resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
VPC_BLOCK = "10.0.0.0/16"
SUBNET_BLOCKS = ("10.0.1.0/24", "10.0.2.0/24")
# The waiters' own delays are long, and a signal takes effect only between calls.
PATIENCE: Any = {"Delay": 3, "MaxAttempts": 200}


@dataclass(frozen=True)
class Cluster:
    name: str
    classic_balancer: str
    application_balancer: str
    network_balancer: str
    # The rule that lets the application load balancer reach the nodes.
    rule: str
    # All that a sweep of the cluster should remove.
    leaks: frozenset[str]


@dataclass(frozen=True)
class Scene:
    vpc: str
    subnets: tuple[str, ...]
    node_group: str
    dead: Cluster
    live: Cluster


def build(run: Run) -> Scene:
    say("Creating the VPC")
    builder = Builder(run)
    say("Creating the dead cluster's leaks")
    dead = builder.add_cluster("dead", node_port=30001)
    say("Creating its neighbour, which has the same and a node")
    live = builder.add_cluster("live", node_port=30002)
    builder.add_node(live.name)
    return Scene(builder.vpc, tuple(builder.subnets), builder.node_group, dead, live)


def owned_by(cluster: str) -> dict[str, str]:
    return {f"kubernetes.io/cluster/{cluster}": "owned"}


class Builder:
    """Nothing has a public address, and the VPC has no gateway."""

    def __init__(self, run: Run) -> None:
        self.run = run
        zones = self._zones()
        made = run.ec2.create_vpc(CidrBlock=VPC_BLOCK, TagSpecifications=run.ec2_tags("vpc"))
        self.vpc = made["Vpc"]["VpcId"]
        run.ec2.get_waiter("vpc_exists").wait(VpcIds=[self.vpc], WaiterConfig=PATIENCE)
        self.subnets = [self._subnet(block, zone) for block, zone in zip(SUBNET_BLOCKS, zones, strict=True)]
        # Both clusters' rules are in this one group, so that revoking too much would show.
        self.node_group = self._group("nodes", {})

    def add_cluster(self, role: str, node_port: int) -> Cluster:
        name = f"trial-{self.run.id}-{role}"
        of_a_service = owned_by(name) | {"kubernetes.io/service-name": "default/web"}
        of_an_ingress = {"elbv2.k8s.aws/cluster": name, "ingress.k8s.aws/resource": "LoadBalancer"}
        # The inventory finds a load balancer only if its name has the run's id.
        generated_name = f"k8s-{self.run.id}-{role}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"

        classic_group = self._group(f"k8s-elb-{name}", owned_by(name))
        ingress_group = self._group(f"k8s-{name}", of_an_ingress)
        classic = self._classic_balancer(name, classic_group, of_a_service)
        application, application_targets = self._balancer(
            generated_name, "application", [ingress_group], of_an_ingress
        )
        network, network_targets = self._balancer(f"{name}-nlb", "network", [], of_a_service)
        ingress_rule = self._rule(8080, {"UserIdGroupPairs": [{"GroupId": ingress_group}]})
        classic_rule = self._rule(8080, {"UserIdGroupPairs": [{"GroupId": classic_group}]})
        clients = {"CidrIp": VPC_BLOCK, "Description": f"kubernetes.io/rule/nlb/client={name}-nlb"}
        port_rule = self._rule(node_port, {"IpRanges": [clients]})
        interface = self._interface({"cluster.k8s.amazonaws.com/name": name})

        # These two bear the cluster's tags, and must outlast its sweep.
        self._group(f"{name}-kept", of_an_ingress | {"cluster-sweeper/keep": "true"})
        self._group(f"{name}-shared", {f"kubernetes.io/cluster/{name}": "shared"})

        leaks = {classic, application, network, application_targets, network_targets, interface}
        leaks |= {classic_group, ingress_group, ingress_rule, classic_rule, port_rule}
        return Cluster(name, classic, application, network, ingress_rule, frozenset(leaks))

    def add_node(self, cluster: str) -> None:
        [node] = self.run.ec2.run_instances(
            ImageId=NODE_IMAGE,
            InstanceType=NODE_TYPE,
            MinCount=1,
            MaxCount=1,
            SubnetId=self.subnets[0],
            SecurityGroupIds=[self.node_group],
            MetadataOptions={"HttpTokens": "required"},
            TagSpecifications=self.run.ec2_tags("instance", owned_by(cluster)),
        )["Instances"]
        running = self.run.ec2.get_waiter("instance_running")
        running.wait(InstanceIds=[node["InstanceId"]], WaiterConfig=PATIENCE)

    def _zones(self) -> list[str]:
        """Two ordinary availability zones that have the node's type."""
        described = self.run.ec2.describe_availability_zones()["AvailabilityZones"]
        ordinary = {zone["ZoneName"] for zone in described if zone["ZoneType"] == "availability-zone"}
        offerings = self.run.ec2.describe_instance_type_offerings(
            LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": [NODE_TYPE]}]
        )["InstanceTypeOfferings"]
        zones = sorted(ordinary & {offering["Location"] for offering in offerings})
        if len(zones) < len(SUBNET_BLOCKS):
            raise TrialFailed(f"{self.run.region} has no two zones with {NODE_TYPE}: choose another --region")
        return zones[: len(SUBNET_BLOCKS)]

    def _subnet(self, block: str, zone: str) -> str:
        tags = self.run.ec2_tags("subnet")
        made = self.run.ec2.create_subnet(
            VpcId=self.vpc, CidrBlock=block, AvailabilityZone=zone, TagSpecifications=tags
        )
        return made["Subnet"]["SubnetId"]

    def _group(self, name: str, tags: Mapping[str, str]) -> str:
        group = self.run.ec2.create_security_group(
            GroupName=name,
            Description=name,
            VpcId=self.vpc,
            TagSpecifications=self.run.ec2_tags("security-group", tags),
        )["GroupId"]
        self.run.ec2.get_waiter("security_group_exists").wait(GroupIds=[group], WaiterConfig=PATIENCE)
        return group

    def _rule(self, port: int, peers: Mapping[str, object]) -> str:
        permission: Any = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **peers}
        [rule] = self.run.ec2.authorize_security_group_ingress(
            GroupId=self.node_group, IpPermissions=[permission]
        )["SecurityGroupRules"]
        return rule["SecurityGroupRuleId"]

    def _interface(self, tags: Mapping[str, str]) -> str:
        return self.run.ec2.create_network_interface(
            SubnetId=self.subnets[0],
            Groups=[self.node_group],
            Description="aws-K8S-i-0123456789abcdef0",
            TagSpecifications=self.run.ec2_tags("network-interface", tags),
        )["NetworkInterface"]["NetworkInterfaceId"]

    def _classic_balancer(self, name: str, group: str, tags: Mapping[str, str]) -> str:
        self.run.elb.create_load_balancer(
            LoadBalancerName=name,
            Scheme="internal",
            Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 8080}],
            Subnets=self.subnets,
            SecurityGroups=[group],
            Tags=self.run.tags(tags),
        )
        return name

    def _balancer(
        self, name: str, kind: Literal["application", "network"], groups: list[str], tags: Mapping[str, str]
    ) -> tuple[str, str]:
        """Returns the ARNs of the load balancer and of its target group."""
        protocol: Literal["HTTP", "TCP"] = "HTTP" if kind == "application" else "TCP"
        any_groups: Any = {"SecurityGroups": groups} if groups else {}
        [balancer] = self.run.elbv2.create_load_balancer(
            Name=name,
            Type=kind,
            Scheme="internal",
            Subnets=self.subnets,
            Tags=self.run.tags(tags),
            **any_groups,
        )["LoadBalancers"]
        [targets] = self.run.elbv2.create_target_group(
            Name=name, Protocol=protocol, Port=8080, VpcId=self.vpc, Tags=self.run.tags(tags)
        )["TargetGroups"]
        self.run.elbv2.create_listener(
            LoadBalancerArn=balancer["LoadBalancerArn"],
            Protocol=protocol,
            Port=80,
            DefaultActions=[{"Type": "forward", "TargetGroupArn": targets["TargetGroupArn"]}],
        )
        return balancer["LoadBalancerArn"], targets["TargetGroupArn"]
