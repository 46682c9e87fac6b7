"""Run Cloud Custodian and cluster-sweeper on identical moto accounts, and compare them."""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import boto3

from end_to_end.stand_ins import moto
from end_to_end.workspace import isolate_from_aws

from .account import CLUSTER, census, seed
from .proxy import counting

UNPACED_PERCENT = 10_000
RUN_SECONDS = 600

# From the VPC's id and an empty directory to a command line.
Command = Callable[[str, Path], list[str]]


@dataclass(frozen=True)
class Result:
    """What one tool did to one account."""

    calls: Counter[str]
    seconds: float
    exit_code: int
    output: str
    leaked: frozenset[str]
    others: frozenset[str]
    remaining: frozenset[str]

    @property
    def left(self) -> frozenset[str]:
        """What should have gone and did not."""
        return self.leaked & self.remaining

    @property
    def wrongly_removed(self) -> frozenset[str]:
        """What should have stayed and did not."""
        return self.others - self.remaining


def custodian(program: Path, vpc: str, scratch: Path) -> list[str]:
    """Write out the policy, and give the command that runs it."""
    template = Template(Path(__file__).with_name("policy.yml").read_text())
    policy = scratch / "policy.yml"
    policy.write_text(template.substitute(cluster=CLUSTER, vpc=vpc))
    # Its cache starts empty, and spares it a call for every rule that names a group.
    return [str(program), "run", "--cache", "memory", "--output-dir", str(scratch), str(policy)]


def sweeper(program: Path, options: list[str], vpc: str, _scratch: Path) -> list[str]:
    """Give the command that cleans the cluster."""
    return [str(program.absolute()), "clean", CLUSTER, "--vpc", vpc, "--yes", *options]


def warm_up(url: str) -> None:
    """Use the services that seeding does not: moto loads each on first use, which takes seconds."""
    boto3.client("eks", endpoint_url=url).list_clusters()
    boto3.client("sts", endpoint_url=url).get_caller_identity()
    boto3.client("resourcegroupstaggingapi", endpoint_url=url).get_resources()


def measure(command: Command) -> Result:
    """Seed a fresh account, run one tool on it, and see what became of it."""
    with TemporaryDirectory() as scratch, moto(Path(scratch)) as aws, counting(aws.url) as (proxy, calls):
        seeded = seed(aws)
        warm_up(aws.url)
        before = census(aws)
        if unseen := seeded.leaked - before:
            sys.exit(f"the census misses what was just seeded: {sorted(unseen)}")

        arguments = command(seeded.vpc, Path(scratch))
        started = time.monotonic()
        process = subprocess.run(
            arguments,
            env=os.environ | {"AWS_ENDPOINT_URL": proxy},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=RUN_SECONDS,
        )
        seconds = time.monotonic() - started
        remaining = census(aws)

    return Result(
        calls=calls,
        seconds=seconds,
        exit_code=process.returncode,
        output=process.stdout,
        leaked=seeded.leaked,
        others=before - seeded.leaked,
        remaining=remaining,
    )


def print_table(rows: list[list[str]]) -> None:
    """Print Markdown that also lines up in a terminal. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])]
    print()
    for label, *figures in [rows[0], rule, *rows[1:]]:
        cells = [label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        print(f"| {' | '.join(cells)} |")


def print_comparison(results: dict[str, Result], baseline: Result) -> None:
    """Print the calls by operation, then the totals as ratios to the baseline."""
    operations = sorted({name for result in results.values() for name in result.calls})
    print_table(
        [
            ["Calls", *results],
            *([name, *(str(r.calls[name]) for r in results.values())] for name in operations),
        ]
    )
    print_table(
        [
            ["Tool", "Calls", "Ratio", "Seconds", "Ratio", "Left", "Wrongly removed"],
            *(
                [
                    name,
                    str(result.calls.total()),
                    f"{result.calls.total() / baseline.calls.total():.2f}",
                    f"{result.seconds:.2f}",
                    f"{result.seconds / baseline.seconds:.2f}",
                    f"{len(result.left)} of {len(result.leaked)}",
                    f"{len(result.wrongly_removed)} of {len(result.others)}",
                ]
                for name, result in results.items()
            ),
        ]
    )


def problems(result: Result) -> Iterator[str]:
    """Say why a run does not count as having done the job."""
    if result.exit_code != 0:
        yield f"exited with {result.exit_code}:\n{result.output}"
    yield from (f"left {name}" for name in sorted(result.left))
    yield from (f"wrongly removed {name}" for name in sorted(result.wrongly_removed))


def main() -> None:
    """Measure each tool in turn. Fail unless all of them did exactly the job."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--custodian", type=Path, required=True)
    parser.add_argument("--cli", type=Path, required=True)
    programs = parser.parse_args()
    unpaced = ["--api-budget", str(UNPACED_PERCENT)]
    commands: dict[str, Command] = {
        "Custodian": partial(custodian, programs.custodian),
        "cluster-sweeper": partial(sweeper, programs.cli, []),
        "cluster-sweeper, unpaced": partial(sweeper, programs.cli, unpaced),
    }

    isolate_from_aws()
    results: dict[str, Result] = {}
    for name, command in commands.items():
        print(f"Seeding the account and running {name}", file=sys.stderr)
        results[name] = measure(command)

    c7n = subprocess.check_output([programs.custodian, "version"], text=True).strip()
    print(f"Cloud Custodian {c7n} on moto {version('moto')}, one run each, start-up included.")
    if results["Custodian"].calls:
        print_comparison(results, results["Custodian"])
    if found := [f"{name} {text}" for name, result in results.items() for text in problems(result)]:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
