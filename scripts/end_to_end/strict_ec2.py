"""A front for moto that refuses to delete a security group or a VPC while it is held, as AWS does."""

from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from .aws import Aws

REFUSAL = (
    b"<Response><Errors><Error><Code>DependencyViolation</Code><Message>It has a dependent object</Message>"
    b"</Error></Errors></Response>"
)
# Moto lacks this read, without which a verdict cannot say that a group is free.
ASSOCIATIONS = "DescribeSecurityGroupVpcAssociations"
NO_ASSOCIATIONS = f"<{ASSOCIATIONS}Response><securityGroupVpcAssociationSet/></{ASSOCIATIONS}Response>"


def _is_held(moto: Aws, call: dict[str, str]) -> bool:
    if call.get("Action") not in ("DeleteSecurityGroup", "DeleteVpc"):
        return False
    groups = moto.ec2.describe_security_groups()["SecurityGroups"]
    if "VpcId" in call:
        return any(group["VpcId"] == call["VpcId"] and group["GroupName"] != "default" for group in groups)
    interfaces = moto.ec2.describe_network_interfaces()["NetworkInterfaces"]
    used = {group["GroupId"] for interface in interfaces for group in interface["Groups"]}
    for balancer in moto.elb.describe_load_balancers()["LoadBalancerDescriptions"]:
        used.update(balancer["SecurityGroups"])
    for group in groups:
        used.update(pair["GroupId"] for rule in group["IpPermissions"] for pair in rule["UserIdGroupPairs"])
    return call["GroupId"] in used


@contextmanager
def strict_ec2(moto: Aws) -> Iterator[dict[str, str]]:
    """Yields the variables that send a process's calls to EC2 here, and all others to moto."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            call = dict(parse_qsl(body.decode()))
            if call.get("Action") == ASSOCIATIONS:
                status, answer = 200, NO_ASSOCIATIONS.encode()
            elif _is_held(moto, call):
                status, answer = 400, REFUSAL
            else:
                connection = HTTPConnection(urlsplit(moto.url).netloc)
                connection.request("POST", self.path, body, dict(self.headers))
                response = connection.getresponse()
                status, answer = response.status, response.read()
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield moto.env | {"AWS_ENDPOINT_URL_EC2": f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()
