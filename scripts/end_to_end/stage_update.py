"""A stack's life: `sam deploy` over the last release's while it holds requests, deletion, and a new start."""

import json

from .checks import expect, expect_in, wait_for
from .cli import Cli
from .inventory import expect_removed, take_inventory
from .queues import Queue
from .sam import Sam
from .seed import Vpc
from .stand_ins import ministack, moto
from .workspace import ROOT, Workspace

STACK = "cluster-sweeper"
RELEASED = ROOT / "tests/it/released"


def run(workspace: Workspace) -> None:
    sam = Sam(workspace)
    (sam.project / "released.yaml").write_text((RELEASED / "template.yaml").read_text())
    with moto(workspace.folder) as account, ministack(workspace.folder, account) as cloud:
        vpc = Vpc(account)
        leaks = vpc.add_cluster("shop") | vpc.add_cluster("payments")
        before = take_inventory(account)

        # The stack is paused, so that its request is sure to be waiting during the update.
        options = ("--template-file", "released.yaml")
        old = sam.deploy(cloud, STACK, "Mode=delete", "Paused=true", options=options)
        requests, dead_letters = Queue(cloud, old["RequestQueueUrl"]), Queue(cloud, old["DeadLetterQueueUrl"])
        waiting = requests.send('{"cluster": "shop"}')
        letter = dead_letters.send_dead_letter("payments", retry=True)

        new = sam.deploy(cloud, STACK, "Mode=delete", "Paused=false", ending="UPDATE_COMPLETE")
        changed = [name for name in old if new[name] != old[name]]
        expect("every output keeps its value", changed, [])
        expect("the dead letter is still there", [kept.body for kept in dead_letters.peek()], [letter])

        cli = Cli(workspace, cloud)
        cli("dlq", "retry", "--all")
        wait_for("both requests to be acknowledged", requests.is_empty)
        expect_removed("the waiting request and the dead letter both finish", account, before, leaks)
        history = json.loads(cli("history", "shop", "--json"))
        expect_in("the journal has the waiting request's sweep", json.dumps(history[-1]), waiting, "clean")

        cloud.cloudformation.delete_stack(StackName=STACK)
        cloud.cloudformation.get_waiter("stack_delete_complete").wait(
            StackName=STACK, WaiterConfig={"Delay": 1}
        )
        again = sam.deploy(cloud, STACK, "Mode=delete")
        groups = {outputs["LogGroupName"] for outputs in (new, again)}
        existing = {group["logGroupName"] for group in cloud.logs.describe_log_groups()["logGroups"]}
        expect("the deletion leaves the stack's logs", (len(groups), groups - existing), (2, set()))
