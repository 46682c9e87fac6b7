"""`sam local invoke` in Docker for each file in events/, each against a fresh sandbox."""

import json
from pathlib import Path

from . import containers
from .aws import Aws
from .checks import expect
from .function_log import reports
from .inventory import expect_removed, take_inventory
from .leaks import leaks_of
from .queues import Queue
from .sam import Sam
from .workspace import ACCOUNT, EVENTS, Workspace

# For each file: its records' statuses, and the clusters that lose something.
EXPECTED: dict[str, tuple[list[str], list[str]]] = {
    "dry-run.json": (["reported"], []),
    "eks-deleted.json": (["clean"], ["shop-staging"]),
    "eventbridge.json": (["clean"], ["shop-staging"]),
    "mixed-batch.json": (["clean", "invalid", "blocked"], ["shop-staging", "payments-old"]),
    "plain.json": (["clean"], ["shop-staging"]),
    "schedule.json": ([], []),
    "sns.json": (["clean"], ["shop-staging"]),
}


def run(workspace: Workspace) -> None:
    containers.require_docker()
    files = sorted(EVENTS.glob("*.json"))
    expect("every sample event has an expected outcome", [file.name for file in files], sorted(EXPECTED))
    sam = Sam(workspace)
    with containers.image_and_network(workspace):
        for file in files:
            with containers.sandbox(workspace.cli) as aws:
                _invoke(workspace, sam, aws, file)


def _invoke(workspace: Workspace, sam: Sam, aws: Aws, file: Path) -> None:
    statuses, swept = EXPECTED[file.name]
    records = json.loads(file.read_text()).get("Records", [])
    requests = Queue(aws, f"{aws.url}/{ACCOUNT}/cluster-sweeper-requests")
    dead_letters = Queue(aws, f"{aws.url}/{ACCOUNT}/cluster-sweeper-dead-letters")
    to_retry = [] if records else [dead_letters.send_dead_letter("payments-old", retry=True)]
    before = take_inventory(aws)
    leaks = {id for cluster in swept for id in leaks_of(cluster, aws, before)}

    documented = ["local", "invoke", "--config-env", "sandbox", "--event", str(file)]
    offline = [
        "--invoke-image",
        f"{containers.NAME}:base",
        "--skip-pull-image",
        "--docker-network",
        containers.NAME,
    ]
    done = sam(*documented, *offline)
    (workspace.folder / "sam-local.log").write_text(done.stderr + done.stdout)

    if records:
        expect(f"{file.name}: all is acknowledged", json.loads(done.stdout), {"batchItemFailures": []})
        logged = reports(done.stderr)
        expect(
            f"{file.name}: {', '.join(statuses)}",
            [logged[r["messageId"]]["status"] for r in records],
            statuses,
        )
    failed = {
        r["body"] for r, status in zip(records, statuses, strict=True) if status in ("invalid", "blocked")
    }
    queued = ([letter.body for letter in requests.drain()], {letter.body for letter in dead_letters.drain()})
    expect(f"{file.name}: {len(to_retry)} sent back, {len(failed)} dead-lettered", queued, (to_retry, failed))
    expect_removed(f"{file.name}: the account is as it should be", aws, before, leaks)
