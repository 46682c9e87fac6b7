"""Says what the trial will do, asks, does it, and removes everything however it ends."""

import argparse
import re
import secrets
import sys

from botocore.exceptions import BotoCoreError, ClientError

from .assumptions import report_on_assumptions
from .inventory import take_inventory
from .removal import removal_command, remove_everything
from .run import RUN_TAG, Interrupted, Run, TrialFailed, say
from .scene import NODE_TYPE, build
from .sweep import sweep_and_check

PASSED = 0
FAILED = 1
NOT_CONFIRMED = 2
AN_ASSUMPTION_IS_IN_DOUBT = 3
INTERRUPTED = 130

EXIT_CODES = """Exit codes: 0 all is as we expected, 1 the trial failed or left something behind, 2 misuse or
not confirmed, 3 the sweep was right but not every assumption was shown to hold, 130 interrupted."""

PROPOSAL = """This trial is for a scratch account. In account {account}, region {region}, it creates:

  a VPC with two private subnets and no gateway
  7 internal load balancers, 5 target groups, 9 security groups and 2 network interfaces
  one {node_type} instance, with its disk
  an Auto Scaling group of size zero, with its launch template

Most of them stand for a deleted cluster's leaks, or for a live cluster beside it. The trial
asks for a sweep of each, checks what went, probes our assumptions about AWS, and then removes
everything, also if it fails or is interrupted. That includes any endpoint and group that
GuardDuty has put in the new VPC. Only the service-linked roles stay that AWS makes for an
account's first load balancer and its first Auto Scaling group.

Allow 30 minutes, of which up to 15 are a wait for CloudTrail. It costs about $0.20 at
us-east-1's prices, since a load balancer is charged for each hour begun, and as much again for
each further hour if its resources are left.

Each resource gets the tag {tag}={id}. If this script is killed, run:

  {removal}
"""


def run_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{8}", text.strip()):
        raise argparse.ArgumentTypeError(f"expected the eight characters that are the value of {RUN_TAG}")
    return text.strip()


def parse_arguments() -> argparse.Namespace:
    description = "Tries cluster-sweeper on a real AWS account, after asking."
    parser = argparse.ArgumentParser(prog="scripts/trial", description=description, epilog=EXIT_CODES)
    parser.add_argument("--profile", help="the AWS profile of a scratch account")
    parser.add_argument("--region")
    parser.add_argument("--stack", help="have this stack, deployed there in delete mode, do the sweep")
    parser.add_argument("--remove", metavar="ID", type=run_id, help="only remove what that run left")
    return parser.parse_args()


def is_confirmed(run: Run) -> bool:
    facts = {"account": run.account, "region": run.region, "node_type": NODE_TYPE}
    say(PROPOSAL.format(**facts, tag=RUN_TAG, id=run.id, removal=removal_command(run)))
    try:
        return input("Type the account's id to go ahead: ").strip().replace("-", "") == run.account
    except (EOFError, KeyboardInterrupt):
        return False


def hold_trial(run: Run, stack: str | None) -> int:
    try:
        # Nothing is created unless all of it can be listed, and so found again.
        take_inventory(run)
        scene = build(run)
        sweep_and_check(run, scene, stack)
        return PASSED if report_on_assumptions(run, scene) else AN_ASSUMPTION_IS_IN_DOUBT
    except Interrupted:
        say("\nInterrupted.")
        return INTERRUPTED
    except (TrialFailed, BotoCoreError, ClientError) as error:
        say(f"\nTHE TRIAL FAILED: {error}")
        return FAILED


def main() -> int:
    arguments = parse_arguments()
    try:
        run = Run(arguments.remove or secrets.token_hex(4), arguments.profile, arguments.region)
    except (BotoCoreError, ClientError) as error:
        print(
            f"error: {error}\nhint: pass --profile and --region; an instance's own role is never used",
            file=sys.stderr,
        )
        return FAILED
    if not arguments.remove and not is_confirmed(run):
        say("\nNothing was created.")
        return NOT_CONFIRMED

    run.catch_signals()
    try:
        code = PASSED if arguments.remove else hold_trial(run, arguments.stack)
    finally:
        is_removed = remove_everything(run)
    return code if is_removed else FAILED


if __name__ == "__main__":
    sys.exit(main())
