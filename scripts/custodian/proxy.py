"""A loopback proxy that counts the AWS calls that pass through it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from urllib.parse import parse_qsl, urlsplit

# Both load balancing APIs sign as one service, and differ only in their version.
ELB_VERSIONS = {"2012-06-01": "elb", "2015-12-01": "elbv2"}
# The proxy frames each answer itself.
FRAMING = {"connection", "content-length", "transfer-encoding"}


def operation(method: str, path: str, headers: Message, body: bytes) -> str:
    """Name a call as `service Operation`, in any of the three protocols that occur."""
    signed = re.search(r"/([^/]+)/aws4_request", headers.get("Authorization", ""))
    service = signed[1] if signed else "unsigned"
    if target := headers.get("X-Amz-Target"):
        return f"{service} {target.rpartition('.')[2]}"
    form = dict(parse_qsl(body.decode()))
    if "Action" in form:
        return f"{ELB_VERSIONS.get(form['Version'], service)} {form['Action']}"
    if service == "eks" and method == "GET":
        return "eks DescribeCluster" if path.startswith("/clusters/") else "eks ListClusters"
    return f"{service} {method} {path}"


@contextmanager
def counting(url: str) -> Iterator[tuple[str, Counter[str]]]:
    """Forward to `url`. Yield the proxy's URL and its running count by operation."""
    calls: Counter[str] = Counter()
    lock = Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        # Otherwise each answer's body waits some 40 ms for its headers to be acknowledged.
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
            with lock:
                calls[operation(self.command, self.path, self.headers, body)] += 1
            with closing(HTTPConnection(urlsplit(url).netloc)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                answer = upstream.getresponse()
                content = answer.read()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in FRAMING:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def do_GET(self) -> None:
            self.do_POST()

    class Server(ThreadingHTTPServer):
        # The default of 5 would make a concurrent client wait a second to connect again.
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", calls
        finally:
            server.shutdown()
