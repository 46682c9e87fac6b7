"""The command line against moto."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from .checks import expect, expect_in, wait_for
from .cli import Cli
from .emulator import Function, emulated_function
from .inventory import expect_removed, take_inventory
from .queues import Queue
from .seed import Vpc, service_of
from .stand_ins import moto
from .workspace import ROOT, Workspace

MISUSE, PENDING, REFUSED = 2, 3, 5
# Terraform wrote these, of a configuration that manages a classic load balancer of this name.
STATES = [ROOT / "tests/it/states" / name for name in ("state.json", "show.json")]
MANAGED = "api-classic"


def run(workspace: Workspace) -> None:
    with moto(workspace.folder) as aws:
        cli, vpc = Cli(workspace, aws), Vpc(aws)
        vpc.add_cluster("live-eks")
        vpc.add_control_plane("live-eks")
        vpc.add_cluster("live-nodes")
        vpc.add_node("live-nodes")
        _plan_and_clean(cli, vpc)
        _keep_state(cli, vpc)

        requests, dead_letters = Queue.create(aws, "requests"), Queue.create(aws, "dead")
        with emulated_function(workspace, "delete", requests, dead_letters) as function:
            _send_and_wait(cli, vpc, function)
        _dead_letters(cli, requests, dead_letters)


def _plan_and_clean(cli: Cli, vpc: Vpc) -> None:
    leaks = vpc.add_cluster("shop")
    before = take_inventory(cli.aws)

    orphans = json.dumps(json.loads(cli("orphans", "--json", exits=PENDING)))
    named = [name for name in ("shop", "live-eks", "live-nodes") if json.dumps(name) in orphans]
    expect("orphans names the deleted cluster and no live one", named, ["shop"])
    expect_in("plan lists every leak", cli("plan", "shop", "--json", exits=PENDING), *leaks)
    expect_in(
        "and for a person too", cli("plan", "shop", exits=PENDING), "shop-classic", "k8s-shop-", "shop-nlb"
    )
    cli("clean", "shop", exits=MISUSE)
    cli("clean", "live-eks", "--yes", exits=REFUSED)
    expect_removed("looking, not confirming and naming a live cluster change nothing", cli.aws, before, set())

    cli("clean", "shop", "--yes", "--timeout", "60s")
    cli("plan", "shop")
    expect_removed("clean does what plan said, and leaves nothing to plan", cli.aws, before, leaks)


def _keep_state(cli: Cli, vpc: Vpc) -> None:
    leaks = vpc.add_cluster("mail")
    vpc.add_classic(MANAGED, service_of("mail"))
    before = take_inventory(cli.aws)
    for state in STATES:
        cli("clean", "mail", "--yes", "--keep-state", str(state))
        expect_removed(f"--keep-state {state.name} spares what Terraform manages", cli.aws, before, leaks)
    cli("clean", "mail", "--yes")
    expect_removed("which goes without it", cli.aws, before, leaks | {MANAGED})


def _send_and_wait(cli: Cli, vpc: Vpc, function: Function) -> None:
    leaks = vpc.add_cluster("search")
    before = take_inventory(cli.aws)
    queues = cli.aws.sqs.list_queues()["QueueUrls"]
    send = ("send", "--wait", "--queue-url", function.requests.url)

    _while_serving(function, lambda: cli(*send, "search"))
    expect_removed("send --wait returns when the leaks are gone", cli.aws, before, leaks)
    _while_serving(function, lambda: cli(*send, "live-eks", exits=REFUSED))
    expect_removed("and exits as refused for a live cluster", cli.aws, before, leaks)
    expect("it leaves no queue behind", cli.aws.sqs.list_queues()["QueueUrls"], queues)


def _while_serving(function: Function, command: Callable[[], str]) -> None:
    with ThreadPoolExecutor() as pool:
        running = pool.submit(command)
        wait_for("the request", lambda: running.done() or function.deliver() is not None)
        running.result()


def _dead_letters(cli: Cli, requests: Queue, dead_letters: Queue) -> None:
    """Begins with the letter that the function filed for the live cluster."""
    [refused] = (letter.body for letter in dead_letters.peek())
    blocked = dead_letters.send_dead_letter("payments", retry=True)
    queues = ("--queue-url", requests.url, "--dead-letter-queue-url", dead_letters.url)

    def contents() -> list[set[str]]:
        return [{letter.body for letter in queue.peek()} for queue in (requests, dead_letters)]

    expect_in(
        "dlq list shows both", cli("dlq", "list", *queues), "live-eks", "refused", "payments", "blocked"
    )
    expect("and consumes nothing", contents(), [set(), {refused, blocked}])
    cli("dlq", "retry", "--cluster", "payments", *queues)
    expect("dlq retry sends back the one named", contents(), [{blocked}, {refused}])
    cli("dlq", "drop", "--all", *queues, exits=MISUSE)
    expect("dlq drop does nothing unconfirmed", contents(), [{blocked}, {refused}])
    cli("dlq", "drop", "--all", "--yes", *queues)
    expect("and discards when confirmed", contents(), [{blocked}, set()])
