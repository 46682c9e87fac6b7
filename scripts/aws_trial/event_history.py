"""Makes one more load balancer, and watches for its record in CloudTrail's event history."""

import json
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from botocore.exceptions import ClientError

from .run import POLL_SECONDS, Run, TrialFailed, code_of, say
from .scene import Scene

# How long a sweep waits for a record, and how far to each side of a creation it looks.
USUAL_DELAY_SECONDS = 15 * 60
REACH = timedelta(minutes=10)


@dataclass(frozen=True)
class Balancer:
    name: str
    arn: str
    created: datetime
    # By `time.monotonic`, so that this machine's clock need not agree with AWS's.
    made_at: float


@dataclass(frozen=True)
class Sighting:
    balancer: Balancer
    record: dict[str, Any]
    delay_seconds: float


@cache
def watch_for_a_record(run: Run, scene: Scene) -> Sighting | None:
    """None if no record came in time. A history that cannot be read raises its error at once."""
    balancer = _new_balancer(run, scene)
    has_said_so = False
    while True:
        try:
            record = _record_of(run, balancer)
        except ClientError as error:
            # The whole account shares two calls a second.
            if code_of(error) != "ThrottlingException":
                raise
            record, is_throttled = None, True
        else:
            is_throttled = False
        delay = time.monotonic() - balancer.made_at
        if record is not None:
            return Sighting(balancer, record, delay)
        if delay > USUAL_DELAY_SECONDS:
            if is_throttled:
                raise TrialFailed("CloudTrail throttled the last lookup")
            return None
        if not has_said_so:
            say("  Waiting up to 15 minutes for a record in CloudTrail's event history")
            has_said_so = True
        time.sleep(POLL_SECONDS)


@cache
def _new_balancer(run: Run, scene: Scene) -> Balancer:
    """The scene's own are minutes old by now, and would not show how soon a record comes."""
    name = f"trial-{run.id}-record"
    [made] = run.elbv2.create_load_balancer(
        Name=name, Type="network", Scheme="internal", Subnets=scene.subnets, Tags=run.tags({})
    )["LoadBalancers"]
    return Balancer(name, made["LoadBalancerArn"], made["CreatedTime"], time.monotonic())


def _record_of(run: Run, balancer: Balancer) -> dict[str, Any] | None:
    """Asks as the sweeper does, but knows the record by the name alone, since its fields are on trial."""
    pages = run.cloudtrail.get_paginator("lookup_events").paginate(
        LookupAttributes=[{"AttributeKey": "EventName", "AttributeValue": "CreateLoadBalancer"}],
        StartTime=balancer.created - REACH,
        EndTime=balancer.created + REACH,
    )
    texts = (event.get("CloudTrailEvent", "") for page in pages for event in page["Events"])
    records = (json.loads(text) for text in texts if balancer.name in text)
    return next((record for record in records if not record.get("errorCode")), None)
