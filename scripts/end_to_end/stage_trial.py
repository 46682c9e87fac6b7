"""`scripts/trial` on moto, in place of a real account: declined, run whole, interrupted and killed."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3

from .aws import Aws
from .checks import Failed, expect, expect_in
from .inventory import take_inventory
from .processes import run_command
from .seed import Vpc
from .stand_ins import moto
from .workspace import ACCOUNT, ROOT, Workspace

TRIAL = ROOT / "scripts/trial"
VERDICTS = (
    "held           one id of a rule",
    # moto lets a load balancer that is another's target be deleted, which AWS is assumed to refuse.
    "DID NOT HOLD   a load balancer that is",
    "held           an Auto Scaling group is listed",
    # moto deletes a group at once, and has no event history.
    "COULD NOT TRY  the status of one that is being deleted",
    "COULD NOT TRY  a lookup by EventName",
    "COULD NOT TRY  that record has",
    "COULD NOT TRY  that record's eventTime",
    "not tried      CloudTrail's record of DeleteCluster",
)


def run(workspace: Workspace) -> None:
    with moto(workspace.folder) as aws:
        bystanders = Vpc(aws)
        bystanders.add_cluster("bystander")
        _add_guarddutys_parts(aws, bystanders.id)
        _add_scaling_group(aws, "bystander", run_id="0" * 8)
        before = _everything(aws)
        env = aws.env | {"PATH": f"{workspace.cli.parent}{os.pathsep}{os.environ['PATH']}"}

        said = run_command([TRIAL], env=env, exits=2, typed="yes\n").stdout
        expect_in(
            "it says what it would create and cost", said, ACCOUNT, "7 internal load balancers", "$0.20"
        )
        expect("without the account's id it creates nothing", _everything(aws), before)

        said = run_command([TRIAL], env=env, exits=3, typed=f"{ACCOUNT}\n").stdout
        checks = (
            "ok: the sweep of the live cluster is refused",
            "ok: its 11 leaks have gone",
            "ok: the other 20",
        )
        expect_in("it sweeps, and checks both clusters", said, *checks)
        expect_in("it says which assumptions held", said, *VERDICTS)
        expect("it leaves the account as it was", _everything(aws), before)

        for stop, moment in (
            (signal.SIGINT, "Creating its neighbour"),
            (signal.SIGTERM, "$ cluster-sweeper"),
        ):
            with _trial_until(moment, env) as (process, _):
                process.send_signal(stop)
                process.communicate(timeout=300)
            expect(f"after {stop.name} too", (process.returncode, _everything(aws)), (130, before))

        with _trial_until("Creating its neighbour", env) as (process, said):
            process.kill()
        expect("a run that is killed leaves resources", _everything(aws) > before, True)
        [id] = re.findall(r"scripts/trial --remove (\w+)", said)
        [vpc] = aws.ec2.describe_vpcs(Filters=[{"Name": "tag:cluster-sweeper/trial", "Values": [id]}])["Vpcs"]
        _add_guarddutys_parts(aws, vpc["VpcId"])
        _add_scaling_group(aws, f"trial-{id}-live-nodes", run_id=id)
        run_command([TRIAL, "--remove", id], env=env)
        expect("the command that it printed removes them, and GuardDuty's", _everything(aws), before)


def _autoscaling(aws: Aws) -> Any:
    return boto3.client("autoscaling", endpoint_url=aws.url)


def _add_scaling_group(aws: Aws, name: str, run_id: str) -> None:
    """What a run leaves if it is killed during its probes."""
    tags: list[Any] = [{"Key": "cluster-sweeper/trial", "Value": run_id}]
    aws.ec2.create_launch_template(
        LaunchTemplateName=name,
        LaunchTemplateData={"ImageId": "ami-12345678", "InstanceType": "t3.micro"},
        TagSpecifications=[{"ResourceType": "launch-template", "Tags": tags}],
    )
    _autoscaling(aws).create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateName": name},
        MinSize=0,
        MaxSize=0,
        AvailabilityZones=[f"{aws.ec2.meta.region_name}a"],
        Tags=tags,
    )


def _add_guarddutys_parts(aws: Aws, vpc: str) -> None:
    managed: list[Any] = [{"Key": "GuardDutyManaged", "Value": "true"}]
    group = aws.ec2.create_security_group(
        GroupName=f"GuardDutyManagedSecurityGroup-{vpc}",
        Description="GuardDuty's",
        VpcId=vpc,
        TagSpecifications=[{"ResourceType": "security-group", "Tags": managed}],
    )["GroupId"]
    aws.ec2.create_vpc_endpoint(
        VpcId=vpc,
        VpcEndpointType="Interface",
        ServiceName=f"com.amazonaws.{aws.ec2.meta.region_name}.guardduty-data",
        SecurityGroupIds=[group],
        TagSpecifications=[{"ResourceType": "vpc-endpoint", "Tags": managed}],
    )


@contextmanager
def _trial_until(moment: str, env: dict[str, str]) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Yields a trial that has just printed `moment`, with all that it has printed."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [TRIAL], env=os.environ | env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdin and process.stdout
        print(ACCOUNT, file=process.stdin, flush=True)
        said = ""
        while moment not in said:
            line = process.stdout.readline()
            if not line:
                raise Failed(f"the trial ended before it printed {moment!r}:\n{said}")
            said += line
        yield process, said


def _everything(aws: Aws) -> set[str]:
    """All but the interfaces, which moto keeps after their instance and their VPC have gone."""
    ids = {id for id, resource in take_inventory(aws).items() if resource.kind != "interface"}
    ids |= {subnet["SubnetId"] for subnet in aws.ec2.describe_subnets()["Subnets"]}
    ids |= {each["LaunchTemplateId"] for each in aws.ec2.describe_launch_templates()["LaunchTemplates"]}
    groups = _autoscaling(aws).describe_auto_scaling_groups()["AutoScalingGroups"]
    ids |= {group["AutoScalingGroupName"] for group in groups}
    endpoints = aws.ec2.describe_vpc_endpoints()["VpcEndpoints"]
    ids |= {each["VpcEndpointId"] for each in endpoints if each["State"].lower() != "deleted"}
    return ids | {vpc["VpcId"] for vpc in aws.ec2.describe_vpcs()["Vpcs"]}
