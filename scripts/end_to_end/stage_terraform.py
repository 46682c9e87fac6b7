"""The Terraform modules: linted, validated, and then applied from a release to ministack and destroyed."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import yaml

from .aws import Aws
from .checks import Skipped, expect, expect_in, wait_for
from .inventory import expect_removed, take_inventory
from .processes import run_command
from .queues import Queue
from .release import unpacked_release
from .seed import Vpc
from .stand_ins import ministack, moto
from .workspace import ACCOUNT, REGION, ROOT, Workspace

CONFIGURATION = Path(__file__).with_name("applied.tf")
# Terraform and OpenTofu look for the same provider under different hosts.
REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")


@dataclass(frozen=True)
class Tool:
    program: Path
    env: Mapping[str, str]

    def __call__(self, folder: Path, *arguments: str) -> str:
        return run_command([self.program, *arguments, "-no-color"], env=self.env, cwd=folder).stdout

    def error(self, folder: Path, *arguments: str) -> str:
        """Runs a command that must fail, and returns its message on one line."""
        failed = run_command([self.program, *arguments, "-no-color"], exits=1, env=self.env, cwd=folder)
        return " ".join(failed.stderr.split())


def run(workspace: Workspace) -> None:
    tools = workspace.cache / "conda"
    if not (tools / "bin/terraform").exists():
        raise Skipped("installing Terraform, OpenTofu and TFLint needs micromamba on the path")
    release = unpacked_release(workspace)
    modules = release.deployment / "terraform"
    env = {"TF_CLI_CONFIG_FILE": str(use_the_installed_provider(tools, workspace.folder))}
    _lint_and_validate(tools / "bin", modules, env)

    with (
        moto(workspace.folder) as account,
        ministack(workspace.folder, account) as cloud,
        _proxy_to(cloud) as proxy,
    ):
        vpc = Vpc(account)
        by_message, by_hook = vpc.add_cluster("shop"), vpc.add_cluster("preview")
        before = take_inventory(account)
        folder = release.deployment / "applied"
        folder.mkdir()
        shutil.copy(CONFIGURATION, folder)
        variables = {
            "program": str(release.cli),
            "vpc_id": vpc.id,
            "swept_account_url": account.url,
            "s3_control_proxy": proxy,
        }
        (folder / "terraform.tfvars.json").write_text(json.dumps(variables))
        terraform = Tool(tools / "bin/terraform", env | cloud.env)
        terraform(folder, "init")
        _check_the_plans(terraform, folder)
        # The second apply takes these away, so the defaults below also show that a parameter can be cleared.
        terraform(folder, "apply", "-auto-approve", "-var=snapshot_days=30", '-var=also_delete=["volume"]')
        expect_in("terraform apply", terraform(folder, "apply", "-auto-approve"), "Apply complete")
        expect_in("a second plan has nothing to do", terraform(folder, "plan"), "No changes")
        _check_the_defaults(cloud, "cluster-sweeper", "template.yaml", {"Mode"})
        _check_the_defaults(cloud, "cluster-sweeper-member", "member-role.yaml", {"FunctionRoleArn"})

        requests = Queue(
            cloud, json.loads(terraform(folder, "output", "-json"))["request_queue_url"]["value"]
        )
        requests.send('{"cluster": "shop"}')
        wait_for("the message to be acknowledged", requests.is_empty)
        expect_removed("a message triggers a sweep", account, before, by_message)

        expect_in("terraform destroy", terraform(folder, "destroy", "-auto-approve"), "Destroy complete")
        expect_removed(
            "its hook swept, after the cluster and before the VPC", account, before, by_message | by_hook
        )
        left = cloud.sqs.list_queues().get("QueueUrls", []), cloud.s3.list_buckets()["Buckets"]
        expect("no queue and no bucket is left", left, ([], []))


def _check_the_plans(terraform: Tool, folder: Path) -> None:
    """Plans, before anything exists, with values that are not applied."""
    plan = terraform(folder, "plan", "-var=gives_a_new_bucket=true", "-var=snapshot_days=0")
    buckets = re.findall(r"# (\S*aws_s3_bucket\.\S+) will be created", plan)
    expect("a bucket that the same apply makes can be given", buckets, ["aws_s3_bucket.given[0]"])
    expect_in("snapshot_days = 0 is not taken for none", " ".join(plan.split()), '"SnapshotDays" = "0"')
    error = terraform.error(folder, "plan", "-var=clusters=[]")
    expect_in("no clusters is not taken for all", error, "clusters needs at least one pattern")

    for variable, arn in (
        ("alarm_topic_arn", f"arn:aws:sns:{{}}:{ACCOUNT}:alarms"),
        ("kms_key_arn", f"arn:aws:kms:{{}}:{ACCOUNT}:key/1234abcd"),
    ):
        terraform(folder, "plan", f"-var={variable}={arn.format(REGION)}")
        error = terraform.error(folder, "plan", f"-var={variable}={arn.format('eu-west-1')}")
        expect_in(f"a plan refuses {variable} in another region", error, f"{variable} must be in {REGION}")


@contextmanager
def _proxy_to(cloud: Aws) -> Iterator[str]:
    """The provider puts the account's id before the host's name when it reads a bucket's tags."""

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            headers = {"Authorization": self.headers["Authorization"]}
            with urlopen(Request(cloud.url + urlsplit(self.path).path, headers=headers)) as answer:
                self.send_response(answer.status)
                self.end_headers()
                self.wfile.write(answer.read())

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def use_the_installed_provider(tools: Path, folder: Path) -> Path:
    """Returns a configuration file with which no registry is asked."""
    mirror = folder / "providers"
    mirror.mkdir()
    for registry in REGISTRIES:
        platform = next((tools / "plugins").glob("*/hashicorp/aws/*/*"))
        version = mirror / registry / "hashicorp/aws" / platform.parent.name
        version.mkdir(parents=True)
        (version / platform.name).symlink_to(platform)
    file = folder / "terraform.rc"
    file.write_text(f'provider_installation {{\n  filesystem_mirror {{\n    path = "{mirror}"\n  }}\n}}\n')
    return file


def _lint_and_validate(programs: Path, modules: Path, env: Mapping[str, str]) -> None:
    run_command(
        [programs / "terraform", "fmt", "-check", "-diff", "-recursive", modules, CONFIGURATION], env=env
    )
    run_command([programs / "tflint", "--recursive", "--config", modules / ".tflint.hcl"], cwd=modules)
    # Between them the examples use every module.
    for name in ("terraform", "tofu"):
        tool = Tool(programs / name, env)
        for example in sorted((modules / "examples").iterdir()):
            tool(example, "init")
            expect_in(
                f"{name} validate of {example.name}", tool(example, "validate"), "The configuration is valid."
            )
            (example / ".terraform.lock.hcl").unlink()


def _check_the_defaults(cloud: Aws, stack: str, template: str, given: set[str]) -> None:
    declared = yaml.load((ROOT / template).read_text(), Loader=yaml.BaseLoader)["Parameters"]
    defaults = {name: parameter["Default"] for name, parameter in declared.items() if name not in given}
    [described] = cloud.cloudformation.describe_stacks(StackName=stack)["Stacks"]
    passed = {each["ParameterKey"]: each["ParameterValue"] for each in described["Parameters"]}
    expect(
        f"the module's defaults are those of {template}", {name: passed[name] for name in defaults}, defaults
    )
