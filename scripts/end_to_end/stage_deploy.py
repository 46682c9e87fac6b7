"""`sam deploy` of the unmodified templates to ministack, whose queue then triggers the function."""

import json
from datetime import UTC, datetime
from typing import Any

from .aws import Aws
from .checks import expect, expect_in, wait_for
from .inventory import expect_removed, take_inventory
from .processes import run_command
from .queues import Queue
from .sam import Sam
from .seed import Vpc
from .stand_ins import ministack, moto
from .workspace import ACCOUNT, EVENTS, REGION, Workspace

SENDER = f"arn:aws:iam::{ACCOUNT}:role/teardown"
MEMBER = "210987654321"
FOREIGN_BUS = f"arn:aws:events:eu-west-1:{MEMBER}:event-bus/reports"
SWEPT_SERVICES = ("ec2:", "eks:", "elasticloadbalancing:", "iam:", "logs:", "route53:")
OWN_LOGGING = ("logs:CreateLogStream", "logs:PutLogEvents")
FURTHER_KINDS = ("AlsoDelete=dns-record", "DnsZones=Z1,Z2")


def run(workspace: Workspace) -> None:
    sam = Sam(workspace)
    expect_in("sam validate --lint", sam("validate", "--lint").stdout, "is a valid SAM Template")
    with moto(workspace.folder) as account, ministack(workspace.folder, account) as cloud:
        paused = _deploy_paused(sam, cloud)
        paused.send('{"cluster": "shop"}')
        outputs = sam.deploy(
            cloud,
            "cluster-sweeper",
            "Mode=delete",
            "EksTrigger=true",
            f"Senders={SENDER}",
            f"ReplyQueueArns=arn:aws:sqs:{REGION}:{ACCOUNT}:replies",
            "EventBus=default",
            f"Accounts={MEMBER}",
            "RoleName=cluster-sweeper-member",
        )
        _check_senders(cloud, outputs)
        _check_event_bus(cloud, outputs, f"arn:aws:events:{REGION}:{ACCOUNT}:event-bus/default")
        _check_member_role(sam, cloud, outputs["FunctionRoleArn"])
        _sweep(workspace, account, cloud, outputs)
        counts = [record["attributes"]["ApproximateReceiveCount"] for record in paused.receive_records()]
        expect("all this while, the paused stack left its request alone", counts, ["1"])


def _statements(cloud: Aws, role_arn: str) -> Any:
    """Those of the role's inline policies and of its managed ones."""
    role, iam = role_arn.rsplit("/", 1)[1], cloud.iam
    documents: list[Any] = [
        iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]
        for name in iam.list_role_policies(RoleName=role)["PolicyNames"]
    ]
    for attached in iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]:
        arn = attached["PolicyArn"]
        version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
        described = iam.get_policy_version(PolicyArn=arn, VersionId=version)
        documents.append(described["PolicyVersion"]["Document"])
    return [statement for document in documents for statement in document["Statement"]]


def _account_rights(cloud: Aws, role_arn: str) -> dict[str, set[str]]:
    """The actions on the swept account that the role's policy allows and denies."""
    rights: dict[str, set[str]] = {"Allow": set(), "Deny": set()}
    for statement in _statements(cloud, role_arn):
        actions = {a for a in statement["Action"] if a.startswith(SWEPT_SERVICES) and a not in OWN_LOGGING}
        rights[statement["Effect"]] |= actions
    return rights


def _changes(actions: set[str]) -> set[str]:
    return {action for action in actions if not action.split(":")[1].startswith(("Describe", "Get", "List"))}


def _deploy_paused(sam: Sam, cloud: Aws) -> Queue:
    outputs = sam.deploy(cloud, "paused", "Paused=true", "Audit=true", f"EventBus={FOREIGN_BUS}")
    _check_event_bus(cloud, outputs, FOREIGN_BUS)
    allowed = _account_rights(cloud, outputs["FunctionRoleArn"])["Allow"]
    expect("by default the role can only read", _changes(allowed), set())
    function = cloud.functions.get_function_configuration(FunctionName=outputs["FunctionName"])
    strays = [name for name in function["Environment"]["Variables"] if not name.startswith("SWEEPER_")]
    expect("no endpoint variable is deployed", strays, [])
    states = [rule["State"] for rule in cloud.events.list_rules()["Rules"]]
    expect("Paused turns off both schedules", states, ["DISABLED", "DISABLED"])
    return Queue(cloud, outputs["RequestQueueUrl"])


def _check_event_bus(cloud: Aws, outputs: dict[str, str], arn: str) -> None:
    statements = _statements(cloud, outputs["FunctionRoleArn"])
    granted = [each["Resource"] for each in statements if "events:PutEvents" in each["Action"]]
    expect(f"reports may go to {arn}", granted, [arn])


def _check_senders(cloud: Aws, outputs: dict[str, str]) -> None:
    queue = cloud.sqs.get_queue_attributes(QueueUrl=outputs["RequestQueueUrl"], AttributeNames=["Policy"])
    statements = {each["Sid"]: each for each in json.loads(queue["Attributes"]["Policy"])["Statement"]}
    rule = _eks_rule(cloud)["Arn"]
    spared = {"aws:PrincipalArn": [SENDER, outputs["FunctionRoleArn"]], "aws:SourceArn": [SENDER, rule]}
    claim = "the deny on senders spares the listed one, the function and the EKS rule"
    expect(claim, statements["DenyOtherSenders"]["Condition"], {"ArnNotLike": spared})


def _check_member_role(sam: Sam, cloud: Aws, function_role: str) -> None:
    options = ("--template-file", "member-role.yaml", "--capabilities", "CAPABILITY_NAMED_IAM")
    outputs = sam.deploy(cloud, "member", f"FunctionRoleArn={function_role}", "Mode=delete", options=options)
    rights = _account_rights(cloud, outputs["MemberRoleArn"])
    expect("the member role has the function's rights", rights, _account_rights(cloud, function_role))
    expect("the keep tag's deny covers every change", _changes(rights["Allow"]) - rights["Deny"], set())
    expect("by default no further kind may go", "ec2:DeleteVolume" in rights["Allow"], False)

    parameters = (f"FunctionRoleArn={function_role}", "Mode=delete", "RoleName=further", *FURTHER_KINDS)
    role = sam.deploy(cloud, "further", *parameters, options=options)["MemberRoleArn"]
    [zones] = (each["Resource"] for each in _statements(cloud, role) if each["Sid"] == "DeleteDnsRecords")
    expect(
        "records may be deleted only in the listed zones",
        zones,
        [f"arn:*:route53:::hostedzone/{zone}" for zone in ("Z1", "Z2")],
    )


def _sweep(workspace: Workspace, account: Aws, cloud: Aws, outputs: dict[str, str]) -> None:
    vpc = Vpc(account)
    first, second, by_trigger = (vpc.add_cluster(name) for name in ("shop", "search", "shop-staging"))
    vpc.add_cluster("shop-prod")
    vpc.add_node("shop-prod")
    before = take_inventory(account)
    requests, dead_letters = (
        Queue(cloud, outputs["RequestQueueUrl"]),
        Queue(cloud, outputs["DeadLetterQueueUrl"]),
    )
    replies = Queue.create(cloud, "replies")
    env = {"AWS_ENDPOINT_URL": cloud.url}

    typo = '{"cluster": "shop-prod", "dryRn": true}'
    requests.send(typo)
    requests.send(json.dumps({"cluster": "shop", "replyTo": replies.url}))
    [reply] = wait_for("the reply", replies.drain)
    expect("a message on the queue is answered", json.loads(reply.body)["status"], "clean")
    expect_removed("its leaks are gone, and only they", account, before, first)
    [letter] = wait_for("the dead letter", dead_letters.peek)
    expect("a bad one is dead-lettered", (letter.body, letter.attributes["status"]), (typo, "invalid"))

    listed = run_command([workspace.cli, "dlq", "list"], env=env)
    expect_in("dlq list finds the stack by its default name", listed.stdout, "invalid", "dryRn")
    run_command([workspace.cli, "send", "search", "--wait"], env=env)
    expect_removed("send --wait returns when the leaks are gone", account, before, first | second)

    _announce_deletion(cloud, vpc.id, requests)
    wait_for("the EKS trigger's sweep", lambda: _groups(account).isdisjoint(by_trigger))
    wait_for("its message to be acknowledged", requests.is_empty)
    expect_removed("an EKS DeleteCluster event sweeps too", account, before, first | second | by_trigger)


def _groups(account: Aws) -> set[str]:
    """Unlike a whole inventory, this one call cannot trip over a resource that vanishes."""
    return {group["GroupId"] for group in account.ec2.describe_security_groups()["SecurityGroups"]}


def _announce_deletion(cloud: Aws, vpc: str, requests: Queue) -> None:
    """Only AWS may put events from aws.eks on a bus, so this asks what the rule would do, and does that."""
    [record] = json.loads((EVENTS / "eks-deleted.json").read_text())["Records"]
    event = json.loads(record["body"])
    event["time"] = event["detail"]["eventTime"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    event["detail"]["responseElements"]["cluster"]["resourcesVpcConfig"]["vpcId"] = vpc

    def matches(**changes: str) -> bool:
        changed = json.dumps(event | {"detail": event["detail"] | changes})
        return cloud.events.test_event_pattern(EventPattern=rule["EventPattern"], Event=changed)["Result"]

    rule = _eks_rule(cloud)
    found = [matches(), matches(errorCode="ResourceInUseException"), matches(eventName="DeleteNodegroup")]
    expect("the EKS rule matches a deletion, and no failed or other call", found, [True, False, False])
    targets = [target["Arn"] for target in cloud.events.list_targets_by_rule(Rule=rule["Name"])["Targets"]]
    expect("its target is the request queue", targets, [requests.arn])
    requests.send(json.dumps(event))


def _eks_rule(cloud: Aws) -> Any:
    [rule] = [rule for rule in cloud.events.list_rules()["Rules"] if rule.get("EventPattern")]
    return rule
