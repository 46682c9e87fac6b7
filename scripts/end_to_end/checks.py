"""Assertions that say what they showed."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


def expect(claim: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise Failed(f"{claim}\n  expected: {expected!r}\n  found:    {actual!r}")
    print(f"  ok  {claim}", flush=True)


def expect_in(claim: str, text: str, *parts: str) -> None:
    missing = [part for part in parts if part not in text]
    if missing:
        raise Failed(f"{claim}\n  missing: {missing!r}\n  from:    {text}")
    print(f"  ok  {claim}", flush=True)


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = 180) -> T:
    """The probe's first true answer. The limit is generous, since only a failure waits it out."""
    deadline = time.monotonic() + seconds
    while not (answer := probe()):
        if time.monotonic() > deadline:
            raise Failed(f"waited {seconds} s for {what}")
        time.sleep(0.25)
    return answer
