"""The function's size, cold start and peak memory. Plays Lambda's Runtime API, to time the first poll."""

import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from tempfile import TemporaryDirectory
from threading import Thread

from .checks import Failed
from .function_log import reports
from .processes import free_ports, run_command, server
from .workspace import ACCOUNT, EVENTS, REGION, isolate_from_aws

RUNS = 11


@dataclass(frozen=True)
class Sample:
    first_poll_ms: float
    answer_ms: float
    peak_megabytes: float


class RuntimeApi(ThreadingHTTPServer):
    """Hands out one event, and notes when it was asked for and when it was answered."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Invocation)
        self.event: bytes | None = (EVENTS / "plain.json").read_bytes()
        self.moments: Queue[float] = Queue()


class Invocation(BaseHTTPRequestHandler):
    server: RuntimeApi

    def do_GET(self) -> None:
        event, self.server.event = self.server.event, None
        if event is None:
            # As between real invocations, the poll hangs: here, until the function is killed.
            self.rfile.read()
            return
        self.server.moments.put(time.perf_counter())
        self.send_response(200)
        self.send_header("Lambda-Runtime-Aws-Request-Id", "measurement")
        self.send_header("Lambda-Runtime-Deadline-Ms", str(int((time.time() + 300) * 1000)))
        self.send_header(
            "Lambda-Runtime-Invoked-Function-Arn", f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:f"
        )
        self.send_header("Content-Length", str(len(event)))
        self.end_headers()
        self.wfile.write(event)

    def do_POST(self) -> None:
        self.server.moments.put(time.perf_counter())
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(202)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def sample(bootstrap: Path, sandbox: str, log: Path) -> Sample:
    with RuntimeApi() as api, log.open("w") as output:
        Thread(target=api.serve_forever, daemon=True).start()
        env = os.environ | {
            "AWS_ENDPOINT_URL": sandbox,
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
            "AWS_LAMBDA_FUNCTION_NAME": "f",
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.server_port}",
            "SWEEPER_DEAD_LETTER_QUEUE_URL": f"{sandbox}/{ACCOUNT}/cluster-sweeper-dead-letters",
            "SWEEPER_MODE": "delete",
            "SWEEPER_QUEUE_URL": f"{sandbox}/{ACCOUNT}/cluster-sweeper-requests",
        }
        started = time.perf_counter()
        function = subprocess.Popen([bootstrap], env=env, stdout=output)
        try:
            polled, answered = api.moments.get(timeout=30), api.moments.get(timeout=300)
            [peak] = re.findall(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{function.pid}/status").read_text())
        finally:
            function.kill()
            function.wait()
            api.shutdown()
    # A function that did not do the work would measure well.
    if [report["status"] for report in reports(log.read_text()).values()] != ["clean"]:
        raise Failed(f"the sweep did not end clean:\n{log.read_text()}")
    return Sample((polled - started) * 1000, (answered - polled) * 1000, int(peak) * 1024 / 1e6)


def main(bootstrap: Path, cli: Path, folder: Path) -> None:
    stripped = folder / "bootstrap"
    run_command(["strip", "-o", stripped, bootstrap])
    stripped.chmod(0o755)
    samples = []
    for _ in range(RUNS):
        [port] = free_ports(1)
        with server([cli, "sandbox", "--listen", f"127.0.0.1:{port}"], port, folder / "sandbox.log") as url:
            samples.append(sample(stripped, url, folder / "function.log"))

    print(f"stripped size  {stripped.stat().st_size / 1e6:.1f} MB")
    for label, times in (
        ("cold start", [each.first_poll_ms for each in samples]),
        ("first sweep", [each.answer_ms for each in samples]),
    ):
        spread = f"{min(times):.0f} to {max(times):.0f}"
        print(f"{label:<14} {statistics.median(times):.0f} ms (median of {RUNS}; {spread})")
    print(f"peak memory    {max(each.peak_megabytes for each in samples):.1f} MB (largest of {RUNS})")


if __name__ == "__main__":
    isolate_from_aws()
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(scratch))
