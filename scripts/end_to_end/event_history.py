"""A stand-in for CloudTrail's `LookupEvents`, which moto lacks. It has only what a stage gives it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

import boto3

from .aws import Aws
from .workspace import REGION


class EventHistory:
    def __init__(self, moto: Aws) -> None:
        self.moto = moto
        self.settings: dict[str, str] = {}
        self._records: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def add_deletion(self, account: str, cluster: str, vpc: str, issuer: str = "") -> dict[str, Any]:
        """Returns the record, which is also the `detail` of the deletion's event."""
        described = {
            "name": cluster,
            "resourcesVpcConfig": {"vpcId": vpc},
            "identity": {"oidc": {"issuer": issuer}},
        }
        record = {
            "eventSource": "eks.amazonaws.com",
            "eventName": "DeleteCluster",
            "eventTime": datetime.now(UTC).isoformat(timespec="seconds"),
            "recipientAccountId": account,
            "responseElements": {"cluster": described},
        }
        self._records[account].insert(0, record)
        return record

    def look_up(self, access_key: str, call: dict[str, Any]) -> dict[str, Any]:
        sts = boto3.client(
            "sts",
            REGION,
            endpoint_url=self.moto.url,
            aws_access_key_id=access_key,
            aws_secret_access_key="dummy",
        )
        [attribute] = call["LookupAttributes"]
        events = []
        for record in self._records[sts.get_caller_identity()["Account"]]:
            time = datetime.fromisoformat(record["eventTime"]).timestamp()
            if (
                record["eventName"] == attribute["AttributeValue"]
                and call["StartTime"] <= time <= call["EndTime"]
            ):
                events.append({"EventTime": time, "CloudTrailEvent": json.dumps(record)})
        return {"Events": events}


@contextmanager
def event_history(moto: Aws) -> Iterator[EventHistory]:
    """Its `settings` send a process's calls to CloudTrail here. `moto` knows each caller's account."""
    history = EventHistory(moto)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            [access_key] = re.findall(r"Credential=([^/]+)/", self.headers["Authorization"])
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = json.dumps(history.look_up(access_key, call)).encode()
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        history.settings["AWS_ENDPOINT_URL_CLOUDTRAIL"] = f"http://127.0.0.1:{server.server_port}"
        try:
            yield history
        finally:
            server.shutdown()
