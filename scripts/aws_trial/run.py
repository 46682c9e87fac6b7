"""One run of the trial: its account, the tag on all that it makes, and whether it has been told to stop."""

import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

# Every resource gets this tag as it is created. Nothing without it is ever removed, but for what GuardDuty
# puts in the VPC that has it.
RUN_TAG = "cluster-sweeper/trial"
POLL_SECONDS = 5


class Interrupted(Exception):
    pass


class TrialFailed(Exception):
    pass


def say(text: str = "") -> None:
    """Prints, if it can. A terminal that has been closed must not stop the removal."""
    with suppress(OSError):
        print(text, flush=True)


def code_of(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


class Run:
    def __init__(self, id: str, profile: str | None, region: str | None) -> None:
        self.id = id
        self.profile = profile
        self.was_interrupted = False
        self._is_removing = False

        session = boto3.Session(profile_name=profile, region_name=region)
        session.events.register("before-call", lambda **_: self.stop_if_interrupted())
        config = Config(retries={"mode": "standard", "max_attempts": 8})
        self.autoscaling = session.client("autoscaling", config=config)
        # Its one caller polls, and must hear soon of a history that cannot be read.
        self.cloudtrail = session.client(
            "cloudtrail", config=Config(retries={"mode": "standard", "total_max_attempts": 3})
        )
        self.ec2 = session.client("ec2", config=config)
        self.elb = session.client("elb", config=config)
        self.elbv2 = session.client("elbv2", config=config)
        self.region = self.ec2.meta.region_name
        self.account = session.client("sts").get_caller_identity()["Account"]

    def options(self) -> list[str]:
        """What leads another command to the same account and region."""
        return ["--region", self.region, *(["--profile", self.profile] if self.profile else [])]

    def tags(self, more: Mapping[str, str]) -> list[Any]:
        return [{"Key": key, "Value": value} for key, value in {RUN_TAG: self.id, **more}.items()]

    def ec2_tags(self, resource_type: str, more: Mapping[str, str] = {}) -> list[Any]:
        return [{"ResourceType": resource_type, "Tags": self.tags(more)}]

    def catch_signals(self) -> None:
        """From now on a signal takes effect between calls, so that no resource is made behind our back."""

        def note(*_: object) -> None:
            self.was_interrupted = True

        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, note)

    def begin_removal(self) -> None:
        """From now on no signal stops anything."""
        self._is_removing = True

    def stop_if_interrupted(self) -> None:
        if self.was_interrupted and not self._is_removing:
            raise Interrupted

    def wait_until(self, is_done: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not is_done():
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL_SECONDS)
        return True
