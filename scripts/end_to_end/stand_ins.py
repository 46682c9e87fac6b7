"""Starts other people's imitations of AWS."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .aws import Aws
from .processes import free_ports, server
from .workspace import ACCOUNT

TOOLS = Path(sys.executable).parent


@contextmanager
def moto(folder: Path, account: str | None = ACCOUNT) -> Iterator[Aws]:
    """Every call is in `account`. With None, a call's credentials say which account it is in."""
    [port] = free_ports(1)
    command = [str(TOOLS / "moto_server"), "--host", "127.0.0.1", "--port", str(port)]
    env = {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"} | ({"MOTO_ACCOUNT_ID": account} if account else {})
    with server(command, port, folder / "moto.log", env) as url:
        yield Aws(url)


@contextmanager
def ministack(folder: Path, account: Aws) -> Iterator[Aws]:
    """CloudFormation, SQS and Lambda. Its functions inherit this environment, and so sweep `account`."""
    [port] = free_ports(1)
    swept = (
        "AUTO_SCALING",
        "EC2",
        "EKS",
        "ELASTIC_LOAD_BALANCING",
        "ELASTIC_LOAD_BALANCING_V2",
        "IAM",
        "CLOUDWATCH_LOGS",
        "ROUTE_53",
    )
    env = {f"AWS_ENDPOINT_URL_{service}": account.url for service in swept} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        # With no Docker it runs functions as processes, and pulls no image.
        "DOCKER_HOST": f"unix://{folder}/no-docker.sock",
        "TMPDIR": str(folder),
    }
    with server([TOOLS / "ministack"], port, folder / "ministack.log", env) as url:
        yield Aws(url)
