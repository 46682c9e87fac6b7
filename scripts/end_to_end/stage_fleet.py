"""An organisation of three accounts on moto: its report, cleaning from that, the audit and the notices."""

import csv
import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

from .aws import Aws
from .checks import expect, expect_in
from .cli import Cli
from .emulator import FUNCTIONS_ACCOUNT, Function, emulated_function
from .event_history import EventHistory, event_history
from .function_log import metric_totals
from .inventory import Inventory, expect_removed, take_inventory
from .journal_table import TABLE, add_journal_table
from .queues import Queue
from .seed import Vpc
from .stand_ins import moto
from .workspace import Workspace

ROLE = "cluster-sweeper-member"
TASK_TOKEN = "a-secret-task-token"


@dataclass(frozen=True)
class Account:
    """It has a deleted cluster called `old`, and a live one in EKS called `live`."""

    id: str
    aws: Aws
    old: set[str]
    live: set[str]
    seeded: Inventory


def run(workspace: Workspace) -> None:
    with moto(workspace.folder, account=None) as root, event_history(root) as history:
        management = root.in_account(FUNCTIONS_ACCOUNT)
        accounts = [_seed(root, id) for id in _organize(management)]
        cli = Cli(workspace, management)
        _clean_from_the_report(cli, accounts, workspace.folder / "orphans.csv")

        requests, dead_letters, tasks, inbox = (
            Queue.create(management, name) for name in ("requests", "dead", "audit", "inbox")
        )
        topic = management.sns.create_topic(Name="notices")["TopicArn"]
        attributes = management.sqs.get_queue_attributes(QueueUrl=inbox.url, AttributeNames=["QueueArn"])
        management.sns.subscribe(
            TopicArn=topic, Protocol="sqs", Endpoint=attributes["Attributes"]["QueueArn"]
        )
        settings = add_journal_table(management) | {
            "SWEEPER_ACCOUNTS": "organization",
            "SWEEPER_ROLE_NAME": ROLE,
            "SWEEPER_AUDIT": "true",
            "SWEEPER_AUDIT_QUEUE_URL": tasks.url,
            "SWEEPER_EKS_TRIGGER": "true",
            "SWEEPER_NOTIFY_TOPIC_ARN": topic,
            "SWEEPER_PROTECTED_CLUSTERS": "*-prod",
        }
        settings |= history.settings
        with emulated_function(workspace, "delete", requests, dead_letters, settings) as function:
            _first_audit(cli, accounts, replace(function, requests=tasks), inbox)
            _lose_a_deletion(accounts[1], history, function, tasks, inbox)
            _fail_a_request(accounts[2], function, inbox)


def _organize(management: Aws) -> list[str]:
    management.organizations.create_organization(FeatureSet="ALL")
    for name in ("builds", "data"):
        management.organizations.create_account(AccountName=name, Email=f"{name}@example.com")
    return [account["Id"] for account in management.organizations.list_accounts()["Accounts"]]


def _seed(root: Aws, id: str) -> Account:
    aws = root.in_account(id)
    vpc = Vpc(aws)
    old, live = vpc.add_cluster("old"), vpc.add_cluster("live")
    vpc.add_control_plane("live")
    aws.elb.add_tags(LoadBalancerNames=["old-classic"], Tags=[{"Key": "Team", "Value": f"=team {id}"}])
    return Account(id, aws, old, live, take_inventory(aws))


def _clean_from_the_report(cli: Cli, accounts: list[Account], file: Path) -> None:
    report = cli("orphans", "--organization", "--role-name", ROLE, "--show-tag=team", "--format=csv", exits=3)
    rows = list(csv.DictReader(report.splitlines()))
    found = sorted((row["account"], row["cluster"], row["tag:team"]) for row in rows)
    expected = sorted((account.id, "old", f"'=team {account.id}") for account in accounts)
    expect("orphans --organization finds each account's deleted cluster, and its team", found, expected)

    # As a German Excel saves it: with a byte-order mark, semicolons, and the account taken for a number.
    *cleaned, spared = accounts
    with file.open("w", encoding="utf-8-sig", newline="") as output:
        writer = csv.DictWriter(output, list(rows[0]), delimiter=";")
        writer.writeheader()
        for row in rows:
            if row["account"] != spared.id:
                writer.writerow(row | {"account": f"{int(row['account']):.5E}".replace(".", ",")})
    cli("clean", "--from", str(file), "--role-name", ROLE, "--yes")
    for account in cleaned:
        expect_removed("clean --from sweeps a row that is left", account.aws, account.seeded, account.old)
    expect_removed("and not the one that was removed", spared.aws, spared.seeded, set())


def _audit(auditor: Function) -> None:
    """`auditor` is the function, fed from the audit's queue."""
    expect("an audit queues a look at each account", auditor.invoke({"task": "audit"}), {"looks": 3})
    while auditor.deliver(skip_delays=True) is not None:
        pass


def _notice(inbox: Queue) -> str:
    [letter] = inbox.drain()
    notification = json.loads(letter.body)
    return f"{notification['Subject']}\n{notification['Message']}"


def _first_audit(cli: Cli, accounts: list[Account], auditor: Function, inbox: Queue) -> None:
    before = [take_inventory(account.aws) for account in accounts]
    _audit(auditor)
    expect("it changes nothing", [take_inventory(account.aws) for account in accounts], before)
    found = json.loads(cli("orphans", "--last-audit", "--journal-table", TABLE, "--json", exits=3))
    [orphan] = found["orphans"]
    expect("orphans --last-audit has the one that was spared", orphan["account"], accounts[-1].id)
    cost = metric_totals(auditor.log.read_text())["OrphansMonthlyUsd"]
    expect("the dashboard's metric has its cost", cost, orphan["monthlyUsd"])
    expect_in(
        "its digest arrives through SNS", _notice(inbox), "1 orphan", f"old in account {orphan['account']}"
    )


def _lose_a_deletion(
    account: Account, history: EventHistory, function: Function, tasks: Queue, inbox: Queue
) -> None:
    before = take_inventory(account.aws)
    # A record's time has no fraction of a second, and has to be later than the first audit's.
    time.sleep(1)
    deleted = account.aws.eks.delete_cluster(name="live")["cluster"]
    history.add_deletion(account.id, "live", deleted["resourcesVpcConfig"]["vpcId"])
    _audit(replace(function, requests=tasks))
    expect_in(
        "the next one finds a deletion", _notice(inbox), "with no event", f"live in account {account.id}"
    )
    expect("its request is done in one delivery", function.deliver(), [])
    expect_removed("and that cluster is swept", account.aws, before, account.live)


def _fail_a_request(account: Account, function: Function, inbox: Queue) -> None:
    function.requests.send(
        json.dumps({"cluster": "shop-prod", "account": account.id, "taskToken": TASK_TOKEN})
    )
    while function.deliver(skip_delays=True) is not None:
        pass
    notice = _notice(inbox)
    expect_in("a failure's notice arrives too", notice, "shop-prod is refused", account.id, "dlq retry")
    expect("without its task token", TASK_TOKEN in notice, False)
