"""Finds what a run has made, starting from its tag alone, so that a run that was killed can be found too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from .run import RUN_TAG, Run, code_of

LIVING_STATES = ["pending", "running", "shutting-down", "stopping", "stopped"]


@dataclass(frozen=True)
class Kind:
    find: Callable[[Run], list[str]]
    delete: Callable[[Run, str], object]


def take_inventory(run: Run) -> set[str]:
    return {id for kind in KINDS for id in kind.find(run)}


def ingress_rules(run: Run, group: str) -> set[str]:
    listed = run.ec2.describe_security_group_rules(Filters=[{"Name": "group-id", "Values": [group]}])
    return {rule["SecurityGroupRuleId"] for rule in listed["SecurityGroupRules"] if not rule["IsEgress"]}


def _ours(run: Run) -> list[Any]:
    return [{"Name": f"tag:{RUN_TAG}", "Values": [run.id]}]


def _instances(run: Run) -> list[str]:
    living: list[Any] = [*_ours(run), {"Name": "instance-state-name", "Values": LIVING_STATES}]
    reservations = run.ec2.describe_instances(Filters=living)["Reservations"]
    return [instance["InstanceId"] for each in reservations for instance in each["Instances"]]


def _scaling_groups(run: Run) -> list[str]:
    listed = run.autoscaling.describe_auto_scaling_groups(Filters=_ours(run))["AutoScalingGroups"]
    return [group["AutoScalingGroupName"] for group in listed]


def _in_ec2(operation: str, list_name: str, id_name: str) -> Callable[[Run], list[str]]:
    def find(run: Run) -> list[str]:
        return [each[id_name] for each in getattr(run.ec2, operation)(Filters=_ours(run))[list_name]]

    return find


def _living_endpoints(run: Run, filters: list[Any]) -> list[str]:
    listed = run.ec2.describe_vpc_endpoints(Filters=filters)["VpcEndpoints"]
    return [each["VpcEndpointId"] for each in listed if each["State"].lower() != "deleted"]


def delete_endpoint(run: Run, id: str) -> None:
    """EC2 can accept this call and give the error in its answer. That is raised like any other."""
    for refusal in run.ec2.delete_vpc_endpoints(VpcEndpointIds=[id])["Unsuccessful"]:
        code, message = refusal["Error"]["Code"], refusal["Error"].get("Message", "")
        raise ClientError({"Error": {"Code": code, "Message": message}}, "DeleteVpcEndpoints")


def _guarddutys_in(vpc: str) -> list[Any]:
    """GuardDuty may put an endpoint and a group in a VPC that has an instance. They keep it from going."""
    return [{"Name": "vpc-id", "Values": [vpc]}, {"Name": "tag:GuardDutyManaged", "Values": ["true"]}]


def _guarddutys_endpoints(run: Run) -> list[str]:
    return [id for vpc in _vpcs(run) for id in _living_endpoints(run, _guarddutys_in(vpc))]


def _guarddutys_groups(run: Run) -> list[str]:
    listings = [run.ec2.describe_security_groups(Filters=_guarddutys_in(vpc)) for vpc in _vpcs(run)]
    return [group["GroupId"] for listing in listings for group in listing["SecurityGroups"]]


def _classic_balancers(run: Run) -> list[str]:
    """Load balancing cannot list by tag, so this goes by the name, and then checks the tag."""
    pages = run.elb.get_paginator("describe_load_balancers").paginate()
    names = [each["LoadBalancerName"] for page in pages for each in page["LoadBalancerDescriptions"]]
    return [name for name in names if run.id in name and _has_our_tag(run, run.elb, LoadBalancerNames=[name])]


def _in_elbv2(operation: Any, noun: str) -> Callable[[Run], list[str]]:
    def find(run: Run) -> list[str]:
        listed = [each for page in run.elbv2.get_paginator(operation).paginate() for each in page[f"{noun}s"]]
        arns = [each[f"{noun}Arn"] for each in listed if run.id in each[f"{noun}Name"]]
        return [arn for arn in arns if _has_our_tag(run, run.elbv2, ResourceArns=[arn])]

    return find


def _has_our_tag(run: Run, client: Any, **which: list[str]) -> bool:
    try:
        [described] = client.describe_tags(**which)["TagDescriptions"]
    except ClientError as error:
        # It has gone since it was listed.
        if code_of(error).endswith("NotFound"):
            return False
        raise
    return {"Key": RUN_TAG, "Value": run.id} in described["Tags"]


def _revoke_ingress(run: Run, group: str) -> None:
    if rules := ingress_rules(run, group):
        run.ec2.revoke_security_group_ingress(GroupId=group, SecurityGroupRuleIds=sorted(rules))


_vpcs = _in_ec2("describe_vpcs", "Vpcs", "VpcId")
_groups = _in_ec2("describe_security_groups", "SecurityGroups", "GroupId")

# In the order of removal. The groups are there twice, since one's rules hold the others.
KINDS = [
    Kind(
        _scaling_groups,
        lambda run, name: run.autoscaling.delete_auto_scaling_group(AutoScalingGroupName=name),
    ),
    Kind(
        _in_ec2("describe_launch_templates", "LaunchTemplates", "LaunchTemplateId"),
        lambda run, id: run.ec2.delete_launch_template(LaunchTemplateId=id),
    ),
    Kind(_instances, lambda run, id: run.ec2.terminate_instances(InstanceIds=[id])),
    Kind(_classic_balancers, lambda run, name: run.elb.delete_load_balancer(LoadBalancerName=name)),
    Kind(
        _in_elbv2("describe_load_balancers", "LoadBalancer"),
        lambda run, arn: run.elbv2.delete_load_balancer(LoadBalancerArn=arn),
    ),
    Kind(
        _in_elbv2("describe_target_groups", "TargetGroup"),
        lambda run, arn: run.elbv2.delete_target_group(TargetGroupArn=arn),
    ),
    Kind(
        _in_ec2("describe_network_interfaces", "NetworkInterfaces", "NetworkInterfaceId"),
        lambda run, id: run.ec2.delete_network_interface(NetworkInterfaceId=id),
    ),
    Kind(_guarddutys_endpoints, delete_endpoint),
    Kind(_guarddutys_groups, lambda run, id: run.ec2.delete_security_group(GroupId=id)),
    Kind(_groups, _revoke_ingress),
    Kind(_groups, lambda run, id: run.ec2.delete_security_group(GroupId=id)),
    Kind(
        _in_ec2("describe_subnets", "Subnets", "SubnetId"), lambda run, id: run.ec2.delete_subnet(SubnetId=id)
    ),
    Kind(_vpcs, lambda run, id: run.ec2.delete_vpc(VpcId=id)),
]
