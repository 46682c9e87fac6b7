"""The function under the Runtime Interface Emulator, with moto as AWS."""

import json

from .checks import expect, expect_in
from .emulator import Function, emulated_function
from .function_log import metric_totals, reports
from .inventory import expect_removed, take_inventory
from .queues import Queue
from .seed import Vpc
from .stand_ins import moto
from .workspace import EVENTS, Workspace


def run(workspace: Workspace) -> None:
    with moto(workspace.folder) as aws:
        vpc = Vpc(aws)
        leaks = vpc.add_cluster("shop")
        # Names that begin with the deleted cluster's, in case a match is loose.
        vpc.add_cluster("shop-nodes")
        vpc.add_node("shop-nodes")
        vpc.add_cluster("shop-eks")
        vpc.add_control_plane("shop-eks")
        before = take_inventory(aws)
        requests, dead_letters, replies = (
            Queue.create(aws, name) for name in ("requests", "dead", "replies")
        )
        request = json.dumps({"cluster": "shop", "replyTo": replies.url})

        with emulated_function(workspace, "report", requests, dead_letters) as function:
            requests.send(request)
            expect("report mode acknowledges", function.deliver(), [])
            expect_in("its reply lists every leak", _only_reply(replies, "reported"), *leaks)
            expect_removed("report mode changes nothing", aws, before, set())

        with emulated_function(workspace, "delete", requests, dead_letters) as function:
            _sweep_a_mixed_batch(function, request, dead_letters)
            _only_reply(replies, "clean")
            expect_removed("the leaks are gone, and only they", aws, before, leaks)
            _check_metrics(function)

            requests.send(request)
            expect("a repeated request is acknowledged", function.deliver(), [])
            _only_reply(replies, "clean")

            _retry_hourly(function, dead_letters)
            expect_removed("nothing more was touched", aws, before, leaks)


def _only_reply(replies: Queue, status: str) -> str:
    bodies = [letter.body for letter in replies.drain()]
    expect(f"one reply says {status}", [json.loads(body)["status"] for body in bodies], [status])
    return bodies[0]


def _sweep_a_mixed_batch(function: Function, request: str, dead_letters: Queue) -> None:
    typo = '{"cluster": "shop-nodes", "dryRn": true}'
    live = '{"cluster": "shop-eks"}'
    ids = [function.requests.send(body) for body in (typo, request, live, '{"cluster": "shop-nodes"}')]
    expect("only the cluster with a running node is handed back", function.deliver(), ids[3:])
    logged = reports(function.log.read_text())
    statuses = [logged[id]["status"] for id in ids]
    expect("each request logs its own status", statuses, ["invalid", "clean", "refused", "waiting"])

    letters = {letter.body: letter.attributes for letter in dead_letters.drain()}
    filed = {body: (attributes["status"], attributes["retry"]) for body, attributes in letters.items()}
    expect("two are dead-lettered unchanged", filed, {typo: ("invalid", "false"), live: ("refused", "false")})
    expect_in("the bad body's letter names the field", letters[typo]["reason"], "dryRn")


def _check_metrics(function: Function) -> None:
    totals = metric_totals(function.log.read_text())
    expected = {
        "Requests": 4,
        "FirstFailures": 2,
        "DeletedLoadBalancers": 3,
        "DeletedTargetGroups": 2,
        "DeletedSecurityGroups": 2,
        "DeletedNetworkInterfaces": 1,
        "RevokedRules": 4,
    }
    expect("the metrics count what happened", {name: totals.get(name) for name in expected}, expected)


def _retry_hourly(function: Function, dead_letters: Queue) -> None:
    final = dead_letters.send_dead_letter("final", retry=False)
    passing = dead_letters.send_dead_letter("passing", retry=True)
    function.invoke(json.loads((EVENTS / "schedule.json").read_text()))
    # The request that was handed back may have become visible again.
    moved = [letter.body for letter in function.requests.drain() if "shop-nodes" not in letter.body]
    expect("the schedule sends back the letter marked to retry", moved, [passing])
    expect("and leaves the other", [letter.body for letter in dead_letters.drain()], [final])
