"""Fills moto with what clusters' controllers make, and remembers what a sweep should remove."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Literal

from .aws import Aws
from .workspace import ACCOUNT, REGION


def tag_list(tags: Mapping[str, str]) -> list[Any]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def owned_by(cluster: str) -> dict[str, str]:
    return {f"kubernetes.io/cluster/{cluster}": "owned"}


def service_of(cluster: str) -> dict[str, str]:
    return owned_by(cluster) | {"kubernetes.io/service-name": "default/web"}


def ingress_of(cluster: str) -> dict[str, str]:
    return {"elbv2.k8s.aws/cluster": cluster, "ingress.k8s.aws/resource": "LoadBalancer"}


def alb_name(cluster: str) -> str:
    """A name of the shape that the load balancer controller generates."""
    return f"k8s-{cluster[:17].replace('-', '')}-{hashlib.sha256(cluster.encode()).hexdigest()[:10]}"


class Network:
    """A VPC with subnets, in which load balancers can be made."""

    aws: Aws
    id: str
    subnets: list[str]

    def add_subnet(self, block: str, zone: str) -> str:
        made = self.aws.ec2.create_subnet(VpcId=self.id, CidrBlock=block, AvailabilityZone=REGION + zone)
        return made["Subnet"]["SubnetId"]

    def add_balancer(
        self, name: str, kind: Literal["application", "network"], tags: Mapping[str, str], groups: list[str]
    ) -> tuple[str, str]:
        protocol: Literal["HTTP", "TCP"] = "HTTP" if kind == "application" else "TCP"
        balancer = self.aws.elbv2.create_load_balancer(
            Name=name, Type=kind, Subnets=self.subnets, SecurityGroups=groups, Tags=tag_list(tags)
        )["LoadBalancers"][0]["LoadBalancerArn"]
        target_group = self.aws.elbv2.create_target_group(
            Name=name, Protocol=protocol, Port=30080, VpcId=self.id, Tags=tag_list(tags)
        )["TargetGroups"][0]["TargetGroupArn"]
        self.aws.elbv2.create_listener(
            LoadBalancerArn=balancer,
            Protocol=protocol,
            Port=80,
            DefaultActions=[{"Type": "forward", "TargetGroupArn": target_group}],
        )
        return balancer, target_group


class Vpc(Network):
    """A VPC whose clusters share one node group, so that each one's rules have neighbours."""

    def __init__(self, aws: Aws) -> None:
        self.aws = aws
        self.id = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.subnets = [self.add_subnet("10.0.1.0/24", "a"), self.add_subnet("10.0.2.0/24", "b")]
        self.nodes = self._group("nodes", {})
        self._port_rule(22, "ssh")

    def add_cluster(self, cluster: str) -> set[str]:
        """Adds a classic, an application and a network load balancer with all that goes with them.

        Returns what must go with the cluster. Three more resources bear its tags and must stay.
        """
        controller = ingress_of(cluster)
        classic_group = self._group(f"k8s-elb-{cluster}", owned_by(cluster))
        front_group = self._group(f"k8s-{cluster}-front", controller)

        self._group(f"{cluster}-shared", {f"kubernetes.io/cluster/{cluster}": "shared"})
        self._group(f"{cluster}-kept", controller | {"cluster-sweeper/keep": "audit"})
        self.add_classic(f"{cluster}-kept", service_of(cluster) | {"cluster-sweeper/keep": "audit"})
        return {
            classic_group,
            front_group,
            self.add_classic(f"{cluster}-classic", service_of(cluster), classic_group),
            *self.add_balancer(alb_name(cluster), "application", controller, [front_group]),
            *self.add_balancer(f"{cluster}-nlb", "network", service_of(cluster), []),
            self._interface({"cluster.k8s.amazonaws.com/name": cluster}),
            self._group_rule("ingress", classic_group),
            self._group_rule("ingress", front_group),
            self._group_rule("egress", front_group),
            self._port_rule(30000 + len(self._node_rules()), f"kubernetes.io/rule/nlb/client={cluster}-nlb"),
        }

    def add_node(self, cluster: str, tags: Mapping[str, str] = {}) -> str:
        return self.aws.ec2.run_instances(
            ImageId="ami-12345678",
            MinCount=1,
            MaxCount=1,
            SubnetId=self.subnets[0],
            SecurityGroupIds=[self.nodes],
            TagSpecifications=[{"ResourceType": "instance", "Tags": tag_list({**owned_by(cluster), **tags})}],
        )["Instances"][0]["InstanceId"]

    def interfaces_of(self, nodes: set[str]) -> set[str]:
        interfaces = self.aws.ec2.describe_network_interfaces()["NetworkInterfaces"]
        attached = (each for each in interfaces if each.get("Attachment", {}).get("InstanceId") in nodes)
        return {interface["NetworkInterfaceId"] for interface in attached}

    def remove_node(self, node: str) -> None:
        self.aws.ec2.terminate_instances(InstanceIds=[node])
        self.release_interfaces_of_terminated_nodes()

    def release_interfaces_of_terminated_nodes(self) -> None:
        """AWS does this by itself, and moto does not."""
        terminated: Any = [{"Name": "instance-state-name", "Values": ["terminated"]}]
        reservations = self.aws.ec2.describe_instances(Filters=terminated)["Reservations"]
        nodes = {instance["InstanceId"] for each in reservations for instance in each["Instances"]}
        for interface in self.interfaces_of(nodes):
            self.aws.ec2.delete_network_interface(NetworkInterfaceId=interface)

    def add_control_plane(self, cluster: str) -> None:
        """EKS works a cluster's VPC out from its subnets. moto only repeats what it is sent."""

        def name_the_vpc(params: dict[str, Any], **_: object) -> None:
            body = json.loads(params["body"])
            body["resourcesVpcConfig"]["vpcId"] = self.id
            params["body"] = json.dumps(body).encode()

        self.aws.eks.meta.events.register("before-call.eks.CreateCluster", name_the_vpc)
        self.aws.eks.create_cluster(
            name=cluster,
            roleArn=f"arn:aws:iam::{ACCOUNT}:role/{cluster}",
            resourcesVpcConfig={"subnetIds": self.subnets},
        )
        self.aws.eks.meta.events.unregister("before-call.eks.CreateCluster", name_the_vpc)

    def add_classic(self, name: str, tags: Mapping[str, str], group: str | None = None) -> str:
        self.aws.elb.create_load_balancer(
            LoadBalancerName=name,
            Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 443, "InstancePort": 30443}],
            Subnets=self.subnets,
            SecurityGroups=[group or self._group(f"{name}-front", {})],
            Tags=tag_list(tags),
        )
        return name

    def _group(self, name: str, tags: Mapping[str, str]) -> str:
        group = self.aws.ec2.create_security_group(GroupName=name, Description=name, VpcId=self.id)["GroupId"]
        if tags:
            self.aws.ec2.create_tags(Resources=[group], Tags=tag_list(tags))
        return group

    def _interface(self, tags: Mapping[str, str]) -> str:
        return self.aws.ec2.create_network_interface(
            SubnetId=self.subnets[0],
            Groups=[self.nodes],
            Description="aws-K8S-i-0123456789abcdef0",
            TagSpecifications=[{"ResourceType": "network-interface", "Tags": tag_list(tags)}],
        )["NetworkInterface"]["NetworkInterfaceId"]

    def _group_rule(self, direction: Literal["ingress", "egress"], peer: str) -> str:
        # The same ports for every cluster: AWS describes such rules as one permission.
        return self._rule(direction, 8080, {"UserIdGroupPairs": [{"GroupId": peer}]})

    def _port_rule(self, port: int, description: str) -> str:
        return self._rule(
            "ingress", port, {"IpRanges": [{"CidrIp": "10.0.0.0/8", "Description": description}]}
        )

    def _rule(self, direction: Literal["ingress", "egress"], port: int, peers: dict[str, Any]) -> str:
        permission: Any = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **peers}
        before = self._node_rules()
        if direction == "ingress":
            self.aws.ec2.authorize_security_group_ingress(GroupId=self.nodes, IpPermissions=[permission])
        else:
            self.aws.ec2.authorize_security_group_egress(GroupId=self.nodes, IpPermissions=[permission])
        [added] = self._node_rules() - before
        return added

    def _node_rules(self) -> set[str]:
        listed = self.aws.ec2.describe_security_group_rules(
            Filters=[{"Name": "group-id", "Values": [self.nodes]}]
        )
        return {rule["SecurityGroupRuleId"] for rule in listed["SecurityGroupRules"]}
