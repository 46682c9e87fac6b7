"""The account that both tools are given, and a census of what is in it.

It is plainer than the end-to-end tests' account: it holds only what both tools can remove.
"""

from dataclasses import dataclass

from end_to_end.aws import Aws
from end_to_end.seed import Network, alb_name, ingress_of, owned_by, service_of, tag_list

CLUSTER = "web"
# Each neighbour's name starts with ours, so a match by prefix would show up as damage.
NEIGHBOURS = [f"{CLUSTER}-{number}" for number in range(50)]
# AWS allows 60 rules in a group.
CLUSTERS_PER_NODE_GROUP = 10


@dataclass(frozen=True)
class Seeded:
    vpc: str
    # What a sweep must remove, named as in a census.
    leaked: frozenset[str]


def seed(aws: Aws) -> Seeded:
    """Create the deleted cluster's leaks and, in the same VPC, the same for each neighbour."""
    vpc = _Vpc(aws)
    created = {}
    for index, cluster in enumerate([CLUSTER, *NEIGHBOURS]):
        if index % CLUSTERS_PER_NODE_GROUP == 0:
            nodes = vpc.add_group(f"nodes-{index}", {"team": "platform"})
        created[cluster] = vpc.add_cluster(cluster, nodes)
    return Seeded(vpc.id, created[CLUSTER])


def census(aws: Aws) -> frozenset[str]:
    """Name every load balancer, target group, group, and rule that refers to a group."""
    classic = aws.elb.get_paginator("describe_load_balancers").paginate()
    balancers = aws.elbv2.get_paginator("describe_load_balancers").paginate()
    target_groups = aws.elbv2.get_paginator("describe_target_groups").paginate()
    groups = list(aws.ec2.get_paginator("describe_security_groups").paginate().search("SecurityGroups[]"))
    return frozenset(
        [
            *classic.search("LoadBalancerDescriptions[].LoadBalancerName"),
            *balancers.search("LoadBalancers[].LoadBalancerArn"),
            *target_groups.search("TargetGroups[].TargetGroupArn"),
            *(group["GroupId"] for group in groups),
            *(
                _rule_name(group["GroupId"], source["GroupId"])
                for group in groups
                for permission in group["IpPermissions"]
                for source in permission["UserIdGroupPairs"]
            ),
        ]
    )


def _rule_name(holder: str, source: str) -> str:
    return f"rule in {holder} from {source}"


class _Vpc(Network):
    def __init__(self, aws: Aws) -> None:
        self.aws = aws
        self.id = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.subnets = [self.add_subnet("10.0.0.0/17", "a"), self.add_subnet("10.0.128.0/17", "b")]

    def add_cluster(self, cluster: str, nodes: str) -> frozenset[str]:
        """Create what two Services and an Ingress make, tagged as their controllers do."""
        ingress = ingress_of(cluster)
        classic = f"{cluster}-classic"
        classic_group = self.add_group(f"k8s-elb-{classic}", owned_by(cluster))
        ingress_group = self.add_group(f"k8s-{cluster}-app", ingress)
        groups = [classic_group, ingress_group]
        for group in groups:
            self.aws.ec2.authorize_security_group_ingress(
                GroupId=nodes, IpPermissions=[{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]}]
            )
        self.aws.elb.create_load_balancer(
            LoadBalancerName=classic,
            Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}],
            Subnets=self.subnets,
            SecurityGroups=[classic_group],
            Tags=tag_list(service_of(cluster)),
        )
        return frozenset(
            [
                classic,
                *self.add_balancer(f"{cluster}-net", "network", service_of(cluster), []),
                *self.add_balancer(alb_name(cluster), "application", ingress, [ingress_group]),
                *groups,
                *(_rule_name(nodes, group) for group in groups),
            ]
        )

    def add_group(self, name: str, tags: dict[str, str]) -> str:
        return self.aws.ec2.create_security_group(
            VpcId=self.id,
            GroupName=name,
            Description=name,
            TagSpecifications=[{"ResourceType": "security-group", "Tags": tag_list(tags)}],
        )["GroupId"]
