"""What the sweeper takes for granted about AWS, though no documentation that we found says so.

Each probe returns whether its assumption held, and what AWS did. One that cannot be tried raises an error.
The probes use the live cluster, and may damage it.
"""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from .event_history import USUAL_DELAY_SECONDS, Sighting, watch_for_a_record
from .inventory import ingress_rules
from .run import Run, TrialFailed, code_of, say
from .scene import NODE_IMAGE, NODE_TYPE, PATIENCE, Scene, owned_by

Finding = tuple[bool, str]
NO_ERROR = "no error"
# How far the sweeper lets a record's time be from its load balancer's own.
MARGIN_SECONDS = 60
# For Auto Scaling's listing to catch up with a change.
SETTLING_SECONDS = 60

NOT_TRIED = (
    "EKS's own deletion events name the cluster by its ARN",
    "a Step Functions task can be answered only from its own region",
    "the volumes of the in-tree provisioner have the tags of their claim",
    "CloudTrail's record of DeleteCluster still has the cluster's VPC and OIDC issuer",
    "a record of CreateLoadBalancer by EKS or Auto Mode has eks.amazonaws.com as its caller",
    "Auto Mode's load balancers have names of the load balancer controller's shapes",
    "Gardener keeps the instance profile of a hibernated shoot's nodes",
)


def report_on_assumptions(run: Run, scene: Scene) -> bool:
    """Returns whether every probe showed that its assumption holds."""
    say("\nOur assumptions about AWS:")
    all_held = True
    for assumption, probe in PROBES:
        try:
            held, seen = probe(run, scene)
            verdict = "held" if held else "DID NOT HOLD"
        except (TrialFailed, BotoCoreError, ClientError) as error:
            held, seen, verdict = False, str(error), "COULD NOT TRY"
        say(f"  {verdict:<13}  {assumption}\n  {'':<13}  ({seen})")
        all_held = all_held and held
    for assumption in NOT_TRIED:
        say(f"  {'not tried':<13}  {assumption}")
    return all_held


def _error_of(call: Callable[[], object]) -> str:
    try:
        call()
    except ClientError as error:
        return code_of(error)
    return NO_ERROR


def _interfaces_name_their_balancer(run: Run, scene: Scene) -> Finding:
    arns = [scene.live.application_balancer, scene.live.network_balancer]
    run.elbv2.get_waiter("load_balancer_available").wait(LoadBalancerArns=arns, WaiterConfig=PATIENCE)
    names = [scene.live.classic_balancer, *(arn.split(":loadbalancer/")[1] for arn in arns)]
    listed = run.ec2.describe_network_interfaces(Filters=[{"Name": "vpc-id", "Values": [scene.vpc]}])
    descriptions = {interface.get("Description") for interface in listed["NetworkInterfaces"]}
    found = [name for name in names if f"ELB {name}" in descriptions]
    return found == names, f"found for {len(found)} of {len(names)} load balancers"


def _a_stale_id_fails_the_whole_revoke(run: Run, scene: Scene) -> Finding:
    ids = [scene.live.rule, scene.dead.rule]
    error = _error_of(
        lambda: run.ec2.revoke_security_group_ingress(GroupId=scene.node_group, SecurityGroupRuleIds=ids)
    )
    stays = scene.live.rule in ingress_rules(run, scene.node_group)
    is_known = error in ("InvalidSecurityGroupRuleId.NotFound", "InvalidPermission.NotFound")
    return is_known and stays, f"{error}, and the other rule {'stayed' if stays else 'was revoked'}"


def _a_balancer_that_is_a_target_is_in_use(run: Run, scene: Scene) -> Finding:
    behind = scene.live.application_balancer
    [group] = run.elbv2.create_target_group(
        Name=f"{scene.live.name}-front",
        TargetType="alb",
        Protocol="TCP",
        Port=80,
        VpcId=scene.vpc,
        Tags=run.tags({}),
    )["TargetGroups"]
    run.elbv2.register_targets(TargetGroupArn=group["TargetGroupArn"], Targets=[{"Id": behind, "Port": 80}])
    run.elbv2.create_listener(
        LoadBalancerArn=scene.live.network_balancer,
        Protocol="TCP",
        Port=81,
        DefaultActions=[{"Type": "forward", "TargetGroupArn": group["TargetGroupArn"]}],
    )
    error = _error_of(lambda: run.elbv2.delete_load_balancer(LoadBalancerArn=behind))
    return error == "ResourceInUse", error


def _a_record_comes_in_time(run: Run, scene: Scene) -> Finding:
    sighting = watch_for_a_record(run, scene)
    if sighting is None:
        return False, f"there was none after {USUAL_DELAY_SECONDS} s"
    return sighting.delay_seconds <= USUAL_DELAY_SECONDS, f"it was seen after {sighting.delay_seconds:.0f} s"


def _sighting(run: Run, scene: Scene) -> Sighting:
    sighting = watch_for_a_record(run, scene)
    if sighting is None:
        raise TrialFailed("no record came")
    return sighting


def _a_record_has_the_arn(run: Run, scene: Scene) -> Finding:
    sighting = _sighting(run, scene)
    answer = sighting.record.get("responseElements") or {}
    arns = [balancer.get("loadBalancerArn") for balancer in answer.get("loadBalancers", [])]
    return sighting.balancer.arn in arns, f"it has {arns}"


def _a_record_has_the_creations_time(run: Run, scene: Scene) -> Finding:
    sighting = _sighting(run, scene)
    apart = abs(datetime.fromisoformat(sighting.record["eventTime"]) - sighting.balancer.created)
    return apart.total_seconds() <= MARGIN_SECONDS, f"they are {apart.total_seconds():.0f} s apart"


@cache
def _new_scaling_group(run: Run, scene: Scene) -> str:
    """Returns the name of a group that stands for the live cluster's, and can never launch an instance."""
    name = f"{scene.live.name}-nodes"
    template = run.ec2.create_launch_template(
        LaunchTemplateName=name,
        LaunchTemplateData={"ImageId": NODE_IMAGE, "InstanceType": NODE_TYPE},
        TagSpecifications=run.ec2_tags("launch-template"),
    )["LaunchTemplate"]
    run.autoscaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateId": template["LaunchTemplateId"], "Version": "1"},
        MinSize=0,
        MaxSize=0,
        VPCZoneIdentifier=",".join(scene.subnets),
        Tags=[tag | {"PropagateAtLaunch": False} for tag in run.tags(owned_by(scene.live.name))],
    )
    if not run.wait_until(lambda: _listed_group(run, name) is not None, SETTLING_SECONDS):
        raise TrialFailed("Auto Scaling does not list the new group")
    return name


def _listed_group(run: Run, name: str) -> Any:
    """Lists them all, as the sweeper does. None if the group is not among them."""
    pages = run.autoscaling.get_paginator("describe_auto_scaling_groups").paginate()
    groups = (group for page in pages for group in page["AutoScalingGroups"])
    return next((group for group in groups if group["AutoScalingGroupName"] == name), None)


def _a_group_is_listed_whole(run: Run, scene: Scene) -> Finding:
    group = _listed_group(run, _new_scaling_group(run, scene)) or {}
    tags = {tag["Key"]: tag.get("Value") for tag in group.get("Tags", [])}
    subnets = {subnet.strip() for subnet in group.get("VPCZoneIdentifier", "").split(",")}
    checks = {
        "its tags": owned_by(scene.live.name).items() <= tags.items(),
        "its subnets": subnets == set(scene.subnets),
        "its creation time": "CreatedTime" in group,
    }
    lacking = [what for what, is_there in checks.items() if not is_there]
    return not lacking, f"it lacks {', '.join(lacking) or 'nothing'}"


def _a_group_shows_its_deletion(run: Run, scene: Scene) -> Finding:
    name = _new_scaling_group(run, scene)
    run.autoscaling.delete_auto_scaling_group(AutoScalingGroupName=name)
    status = ""

    def has_a_status() -> bool:
        nonlocal status
        group = _listed_group(run, name)
        if group is None:
            raise TrialFailed("the group had gone before a status was seen")
        status = group.get("Status", "")
        return bool(status)

    run.wait_until(has_a_status, SETTLING_SECONDS)
    return "delet" in status.lower(), f"its status is {status!r}"


PROBES: list[tuple[str, Callable[[Run, Scene], Finding]]] = [
    ("a load balancer's interfaces are described as ELB and its name", _interfaces_name_their_balancer),
    (
        "one id of a rule that has gone fails a revoke, and revokes no other",
        _a_stale_id_fails_the_whole_revoke,
    ),
    ("a load balancer that is another's target cannot be deleted", _a_balancer_that_is_a_target_is_in_use),
    ("an Auto Scaling group is listed with its tags, subnets and creation time", _a_group_is_listed_whole),
    ('the status of one that is being deleted contains "delet"', _a_group_shows_its_deletion),
    ("a lookup by EventName gives CreateLoadBalancer's record within 15 minutes", _a_record_comes_in_time),
    ("that record has the load balancer's ARN in responseElements", _a_record_has_the_arn),
    ("that record's eventTime is within a minute of CreatedTime", _a_record_has_the_creations_time),
]
