"""`scripts/trial` on moto, in place of a real account: declined, run whole, interrupted and killed."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .aws import Aws
from .checks import Failed, expect, expect_in
from .inventory import take_inventory
from .processes import run_command
from .seed import Vpc
from .stand_ins import moto
from .workspace import ACCOUNT, ROOT, Workspace

TRIAL = ROOT / "scripts/trial"


def run(workspace: Workspace) -> None:
    with moto(workspace.folder) as aws:
        bystanders = Vpc(aws)
        bystanders.add_cluster("bystander")
        _add_guarddutys_parts(aws, bystanders.id)
        before = _everything(aws)
        env = aws.env | {"PATH": f"{workspace.cli.parent}{os.pathsep}{os.environ['PATH']}"}

        said = run_command([TRIAL], env=env, exits=2, typed="yes\n").stdout
        expect_in(
            "it says what it would create and cost", said, ACCOUNT, "6 internal load balancers", "$0.20"
        )
        expect("without the account's id it creates nothing", _everything(aws), before)

        # moto lets a load balancer that is another's target be deleted, which AWS is assumed to refuse.
        said = run_command([TRIAL], env=env, exits=3, typed=f"{ACCOUNT}\n").stdout
        checks = (
            "ok: the sweep of the live cluster is refused",
            "ok: its 11 leaks have gone",
            "ok: the other 20",
        )
        expect_in("it sweeps, and checks both clusters", said, *checks)
        verdicts = ("held           one id of a rule", "DID NOT HOLD   a load balancer that is", "not tried")
        expect_in("it says which assumptions held", said, *verdicts)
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
        run_command([TRIAL, "--remove", id], env=env)
        expect("the command that it printed removes them, and GuardDuty's", _everything(aws), before)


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
    endpoints = aws.ec2.describe_vpc_endpoints()["VpcEndpoints"]
    ids |= {each["VpcEndpointId"] for each in endpoints if each["State"].lower() != "deleted"}
    return ids | {vpc["VpcId"] for vpc in aws.ec2.describe_vpcs()["Vpcs"]}
