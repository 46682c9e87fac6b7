"""What the sweeper takes for granted about AWS, though no documentation that we found says so.

Each probe returns whether its assumption held, and what AWS did. One that cannot be tried raises an error.
The probes use the live cluster, and may damage it.
"""

from collections.abc import Callable

from botocore.exceptions import BotoCoreError, ClientError

from .inventory import ingress_rules
from .run import Run, TrialFailed, code_of, say
from .scene import PATIENCE, Scene

Finding = tuple[bool, str]
NO_ERROR = "no error"

NOT_TRIED = (
    "EKS's own deletion events name the cluster by its ARN",
    "a Step Functions task can be answered only from its own region",
    "the volumes of the in-tree provisioner have the tags of their claim",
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


PROBES: list[tuple[str, Callable[[Run, Scene], Finding]]] = [
    ("a load balancer's interfaces are described as ELB and its name", _interfaces_name_their_balancer),
    (
        "one id of a rule that has gone fails a revoke, and revokes no other",
        _a_stale_id_fails_the_whole_revoke,
    ),
    ("a load balancer that is another's target cannot be deleted", _a_balancer_that_is_a_target_is_in_use),
]
