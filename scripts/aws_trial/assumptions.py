"""What the sweeper takes for granted about AWS, though no documentation that we found says so.

Each probe returns whether its assumption held, and what AWS did. One that cannot be tried raises an error.
The probes use the live cluster, and may damage it.
"""

from collections.abc import Callable

from botocore.exceptions import BotoCoreError, ClientError

from .inventory import delete_endpoint, endpoints, ingress_rules
from .run import Run, TrialFailed, code_of, say
from .scene import PATIENCE, Scene

Finding = tuple[bool, str]
NO_ERROR = "no error"
ENDPOINT_SECONDS = 120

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


def _an_attached_interface_is_in_use(run: Run, scene: Scene) -> Finding:
    error = _error_of(lambda: run.ec2.delete_network_interface(NetworkInterfaceId=scene.attached_interface))
    return error in ("InvalidParameterValue", "InvalidNetworkInterface.InUse"), error


def _a_missing_endpoint_is_not_found(run: Run, scene: Scene) -> Finding:
    endpoint = run.ec2.create_vpc_endpoint(
        VpcId=scene.vpc,
        VpcEndpointType="Gateway",
        ServiceName=f"com.amazonaws.{run.region}.s3",
        TagSpecifications=run.ec2_tags("vpc-endpoint"),
    )["VpcEndpoint"]["VpcEndpointId"]

    def try_deleting() -> str:
        return _error_of(lambda: delete_endpoint(run, endpoint))

    if not run.wait_until(lambda: try_deleting() == NO_ERROR, ENDPOINT_SECONDS):
        raise TrialFailed("the endpoint could not be deleted")
    if not run.wait_until(lambda: endpoint not in endpoints(run), ENDPOINT_SECONDS):
        raise TrialFailed(f"the endpoint had not gone after {ENDPOINT_SECONDS} s")
    error = try_deleting()
    return error in (NO_ERROR, "InvalidVpcEndpoint.NotFound", "InvalidVpcEndpointId.NotFound"), error


def _page_sizes_are_accepted(run: Run, _: Scene) -> Finding:
    volumes = _error_of(lambda: run.ec2.describe_volumes(MaxResults=500))
    snapshots = _error_of(lambda: run.ec2.describe_snapshots(OwnerIds=["self"], MaxResults=1000))
    return volumes == snapshots == NO_ERROR, f"volumes: {volumes}; snapshots: {snapshots}"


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
    ("deleting an attached interface gives an error that means in use", _an_attached_interface_is_in_use),
    (
        "deleting an endpoint that has gone succeeds, or says that it has gone",
        _a_missing_endpoint_is_not_found,
    ),
    ("EC2 accepts page sizes of 500 for volumes and 1,000 for snapshots", _page_sizes_are_accepted),
    ("a load balancer that is another's target cannot be deleted", _a_balancer_that_is_a_target_is_in_use),
]
