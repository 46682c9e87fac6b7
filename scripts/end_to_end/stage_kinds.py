"""The kinds that go on request: a sweep from a deletion event on moto, beside a live neighbour."""

import json

from .aws import Aws
from .checks import expect, expect_in
from .cli import Cli
from .emulator import FUNCTIONS_ACCOUNT, Function, emulated_function
from .event_history import EventHistory, event_history
from .function_log import reports
from .inventory import expect_removed, take_inventory
from .journal_table import add_journal_table
from .queues import Queue
from .remains import add_remains, issuer_of, list_remains
from .seed import Vpc
from .stand_ins import moto
from .workspace import Workspace

KINDS = "instance,volume,dns-record,log-group,oidc-provider,launch-template,instance-profile"
PENDING = 3
MAX_DELIVERIES = 6


def run(workspace: Workspace) -> None:
    with moto(workspace.folder, FUNCTIONS_ACCOUNT) as aws, event_history(aws) as history:
        vpc = Vpc(aws)
        zone = aws.route53.create_hosted_zone(Name="example.com", CallerReference="1")["HostedZone"]["Id"]
        leaks = vpc.add_cluster("shop")
        vpc.add_cluster("shop-live")
        vpc.add_control_plane("shop-live")
        ours, _ = (add_remains(vpc, zone, cluster) for cluster in ("shop", "shop-live"))
        before, remains_before = take_inventory(aws), list_remains(aws, zone)

        orphans = json.loads(Cli(workspace, aws)("orphans", "--json", "--dns-zone", zone, exits=PENDING))
        [orphan] = orphans["orphans"]
        found = {leftover["kind"] for leftover in orphan["leftovers"]}
        expect(
            "orphans finds each kind that names the cluster", found, set(KINDS.split(",")) - {"oidc-provider"}
        )

        requests, dead_letters = Queue.create(aws, "requests"), Queue.create(aws, "dead")
        settings = {"SWEEPER_ALSO_DELETE": KINDS, "SWEEPER_DNS_ZONES": zone} | add_journal_table(aws)
        settings |= history.settings
        with emulated_function(workspace, "delete", requests, dead_letters, settings) as function:
            report = _sweep(function, vpc, history)
        expect_in("the deletion event's sweep ends clean", report, '"status": "clean"', *ours.ids)
        expect_removed("the nodes and the network's leaks are gone", aws, before, leaks | ours.of_nodes)
        expect("so is each further kind, and no other", list_remains(aws, zone), remains_before - ours.ids)
        _check_snapshot(aws, ours.volume)


def _sweep(function: Function, vpc: Vpc, history: EventHistory) -> str:
    """Returns the last report."""
    event = history.add_deletion(FUNCTIONS_ACCOUNT, "shop", vpc.id, issuer_of("shop"))
    message = function.requests.send(json.dumps(event))
    for _ in range(MAX_DELIVERIES):
        function.deliver(skip_delays=True)
        vpc.release_interfaces_of_terminated_nodes()
    return json.dumps(reports(function.log.read_text())[message])


def _check_snapshot(aws: Aws, volume: str) -> None:
    [snapshot] = aws.ec2.describe_snapshots(Filters=[{"Name": "volume-id", "Values": [volume]}])["Snapshots"]
    keys = sorted(tag["Key"].removeprefix("cluster-sweeper/") for tag in snapshot["Tags"])
    expect("the volume has one snapshot, with only our tags", keys, ["claim", "cluster", "expires", "volume"])
    restored = aws.ec2.create_volume(SnapshotId=snapshot["SnapshotId"], AvailabilityZone="us-east-1a")
    expect("from which a volume can be made", restored["Size"], snapshot["VolumeSize"])
