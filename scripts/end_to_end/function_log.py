"""Reads the function's JSON lines out of a log that an emulator also writes to."""

import json
from typing import Any


def json_lines(log: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in log.splitlines() if line.startswith("{")]


def reports(log: str) -> dict[str, dict[str, Any]]:
    """The latest report for each message id."""
    return {line["messageId"]: line["report"] for line in json_lines(log) if line.get("message") == "report"}


def metric_totals(log: str) -> dict[str, float]:
    """What CloudWatch would sum: only the values that a line declares as metrics of our namespace."""
    totals: dict[str, float] = {}
    for line in json_lines(log):
        for directive in line.get("_aws", {}).get("CloudWatchMetrics", []):
            if directive["Namespace"] == "ClusterSweeper":
                for name in (metric["Name"] for metric in directive["Metrics"]):
                    values = line[name] if isinstance(line[name], list) else [line[name]]
                    totals[name] = totals.get(name, 0) + sum(values)
    return totals
