"""A real `terraform destroy` that a cluster's leaks hold up: freed by `clean ID`, and under `teardown`."""

import json
import re
import shutil
import sys
from pathlib import Path

from .aws import Aws
from .checks import Skipped, expect, expect_in
from .processes import run_command
from .seed import Vpc, owned_by, service_of
from .stage_terraform import Tool, use_the_installed_provider
from .stand_ins import moto
from .strict_ec2 import strict_ec2
from .workspace import Workspace

CONFIGURATION = Path(__file__).with_name("stuck.tf")
DESTROY = ("destroy", "-auto-approve")


class AppliedVpc(Vpc):
    """The VPC that Terraform makes, with a live cluster and what its controllers have made."""

    def __init__(self, aws: Aws, terraform: Tool, folder: Path) -> None:
        terraform(folder, "apply", "-auto-approve")
        self.aws = aws
        self.id, subnet, self.nodes = json.loads(terraform(folder, "output", "-json"))["ids"]["value"]
        self.subnets = [subnet]
        self.add_control_plane("shop")
        group = self._group("k8s-elb-shop", owned_by("shop"))
        self.add_classic("shop-classic", service_of("shop"), group)
        self._group_rule("ingress", group)
        self._interface({"cluster.k8s.amazonaws.com/name": "shop"})

    def exists(self) -> bool:
        return any(vpc["VpcId"] == self.id for vpc in self.aws.ec2.describe_vpcs()["Vpcs"])


def run(workspace: Workspace) -> None:
    tools, folder = workspace.cache / "conda", workspace.folder / "applied"
    if not (tools / "bin/terraform").exists():
        raise Skipped("installing Terraform needs micromamba on the path")
    folder.mkdir()
    shutil.copy(CONFIGURATION, folder)
    (folder / "terraform.tfvars.json").write_text(json.dumps({"delete_the_cluster": [sys.executable, "-c"]}))
    with moto(workspace.folder) as aws, strict_ec2(aws) as endpoints:
        env = endpoints | {"TF_CLI_CONFIG_FILE": str(use_the_installed_provider(tools, workspace.folder))}
        terraform = Tool(tools / "bin/terraform", env)
        terraform(folder, "init")

        vpc = AppliedVpc(aws, terraform, folder)
        error = terraform.error(folder, *DESTROY)
        expect_in("terraform destroy fails alone", error, "DependencyViolation")
        pasted = re.findall(r"\(sg-\w+\):", error)[0]
        said = run_command([workspace.cli, "clean", pasted, "--yes"], env=env).stderr
        expect_in(
            "clean takes the id as the error has it", said, "deleted classic load balancer shop-classic"
        )
        terraform(folder, *DESTROY)
        expect("and the destroy then succeeds", vpc.exists(), False)

        vpc = AppliedVpc(aws, terraform, folder)
        wrapped = [workspace.cli, "teardown", "shop", "--yes", "--", terraform.program, *DESTROY]
        done = run_command([str(word) for word in wrapped], env=env, cwd=folder)
        expect("the same destroy succeeds under teardown", vpc.exists(), False)
        expect("at its first run", "once more" in done.stderr, False)
