"""Fills moto with what Karpenter, the EBS driver, external-dns and EKS leave behind, and lists it."""

import hashlib
from dataclasses import dataclass
from typing import Any

from .aws import Aws
from .seed import Vpc, alb_name, owned_by, tag_list
from .workspace import REGION

HERITAGE = '"heritage=external-dns,external-dns/owner=default"'
# The hosted zone of load balancers in us-east-1.
BALANCERS_ZONE = "Z35SXDOTRQ7X7K"


@dataclass(frozen=True)
class Remains:
    # As `list_remains` gives them.
    ids: set[str]
    # The nodes, with their interfaces.
    of_nodes: set[str]
    volume: str


def issuer_of(cluster: str) -> str:
    return f"https://oidc.eks.{REGION}.amazonaws.com/id/{hashlib.md5(cluster.encode()).hexdigest().upper()}"


def add_remains(vpc: Vpc, zone: str, cluster: str) -> Remains:
    aws = vpc.aws
    before = list_remains(aws, zone)
    karpenters = {"karpenter.sh/nodepool": "default", "aws:eks:cluster-name": cluster}
    nodes = {vpc.add_node(cluster, karpenters) for _ in range(2)}
    claimed = tag_list(owned_by(cluster) | {"CSIVolumeName": "pvc-1"})
    volume = aws.ec2.create_volume(
        AvailabilityZone=f"{REGION}a",
        Size=20,
        TagSpecifications=[{"ResourceType": "volume", "Tags": claimed}],
    )["VolumeId"]
    aws.ec2.create_launch_template(
        LaunchTemplateName=f"karpenter.k8s.aws/{len(cluster)}",
        LaunchTemplateData={"InstanceType": "m5.large"},
        TagSpecifications=[
            {"ResourceType": "launch-template", "Tags": tag_list({"eks:eks-cluster-name": cluster})}
        ],
    )
    _add_profile(aws, cluster)
    aws.iam.create_open_id_connect_provider(Url=issuer_of(cluster), ThumbprintList=["0" * 40])
    aws.logs.create_log_group(logGroupName=f"/aws/eks/{cluster}/cluster")
    _publish(aws, zone, cluster)
    return Remains(list_remains(aws, zone) - before, nodes | vpc.interfaces_of(nodes), volume)


def _add_profile(aws: Aws, cluster: str) -> None:
    marks = {"karpenter.k8s.aws/ec2nodeclass": "default", "topology.kubernetes.io/region": REGION}
    aws.iam.create_instance_profile(
        InstanceProfileName=f"{cluster}_1", Tags=tag_list(owned_by(cluster) | marks)
    )
    aws.iam.create_role(RoleName=f"{cluster}-nodes", AssumeRolePolicyDocument="{}")
    aws.iam.add_role_to_instance_profile(InstanceProfileName=f"{cluster}_1", RoleName=f"{cluster}-nodes")


def _publish(aws: Aws, zone: str, cluster: str) -> None:
    [balancer] = aws.elbv2.describe_load_balancers(Names=[alb_name(cluster)])["LoadBalancers"]
    alias = {"HostedZoneId": BALANCERS_ZONE, "DNSName": balancer["DNSName"], "EvaluateTargetHealth": True}
    records: list[Any] = [
        {"Name": f"{cluster}.example.com.", "Type": "A", "AliasTarget": alias},
        {
            "Name": f"a-{cluster}.example.com.",
            "Type": "TXT",
            "TTL": 300,
            "ResourceRecords": [{"Value": HERITAGE}],
        },
    ]
    changes: Any = [{"Action": "CREATE", "ResourceRecordSet": record} for record in records]
    aws.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": changes})


def list_remains(aws: Aws, zone: str) -> set[str]:
    """The ids of the kinds that `take_inventory` leaves out. Of the volumes, it has only those with tags."""
    records = aws.route53.list_resource_record_sets(HostedZoneId=zone)["ResourceRecordSets"]
    return {
        *(volume["VolumeId"] for volume in aws.ec2.describe_volumes()["Volumes"] if volume.get("Tags")),
        *(
            template["LaunchTemplateId"]
            for template in aws.ec2.describe_launch_templates()["LaunchTemplates"]
        ),
        *(profile["InstanceProfileName"] for profile in aws.iam.list_instance_profiles()["InstanceProfiles"]),
        *(
            provider["Arn"]
            for provider in aws.iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]
        ),
        *(group["logGroupName"] for group in aws.logs.describe_log_groups()["logGroups"]),
        *(f"{record['Name'].removesuffix('.')}/{record['Type']}" for record in records),
    }
