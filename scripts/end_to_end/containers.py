"""Docker without a registry: an image made from this machine's libraries, and the sandbox running in it."""

import os
import re
import shutil
import ssl
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from .aws import Aws
from .checks import Skipped, wait_for
from .processes import run_command
from .workspace import Workspace

# Of the image, the network and the sandbox's container. Runs at the same time share nothing.
NAME = f"cluster-sweeper-e2e-{os.getpid()}"


def require_docker() -> None:
    if not shutil.which("docker"):
        raise Skipped("sam local invoke needs Docker, which is not installed")
    info = subprocess.run(["docker", "info"], capture_output=True, text=True)
    if info.returncode != 0:
        raise Skipped(f"sam local invoke needs Docker, whose daemon does not answer: {info.stderr.strip()}")


@contextmanager
def image_and_network(workspace: Workspace) -> Iterator[None]:
    """The debug binaries need this machine's glibc, which may be newer than that of Lambda's image."""
    archive = workspace.folder / "root.tar"
    with tarfile.open(archive, "w", dereference=True) as root:
        for path, source in _image_files(workspace).items():
            root.add(source, path)
    run_command(["docker", "import", archive, f"{NAME}:base"])
    try:
        run_command(["docker", "network", "create", NAME])
        yield
    finally:
        subprocess.run(["docker", "network", "rm", NAME], capture_output=True)
        # SAM adds a tag of its own, with the emulator in it.
        tags = run_command(["docker", "images", NAME, "--format", "{{.Repository}}:{{.Tag}}"]).stdout.split()
        subprocess.run(["docker", "rmi", *tags], capture_output=True)


def _image_files(workspace: Workspace) -> dict[str, str]:
    # SAM runs these three to add the emulator.
    files = {f"bin/{name}": shutil.which(name) or name for name in ("sh", "mv", "chmod")}
    for program in (*files.values(), str(workspace.bootstrap), str(workspace.cli)):
        for library in re.findall(r"(/\S+) \(0x", run_command(["ldd", program]).stdout):
            files[library.lstrip("/")] = library
    # The SDK loads the trust store even where every endpoint is plain HTTP.
    certificates = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
    return files | {"etc/ssl/certs/ca-certificates.crt": certificates}


@contextmanager
def sandbox(cli: Path) -> Iterator[Aws]:
    """A fresh account, under the name by which Docker Desktop's containers reach their host."""
    network = ["--network", NAME, "--network-alias", "host.docker.internal", "--publish", "127.0.0.1::4566"]
    program = [f"{NAME}:base", "/cluster-sweeper", "sandbox", "--listen", "0.0.0.0:4566"]
    mount = ["--volume", f"{cli}:/cluster-sweeper:ro"]
    try:
        run_command(
            ["docker", "run", "--detach", "--pull", "never", "--name", NAME, *network, *mount, *program]
        )
        url = "http://" + run_command(["docker", "port", NAME, "4566/tcp"]).stdout.strip()
        wait_for("the sandbox to answer", lambda: _answers(url), 60)
        yield Aws(url)
    finally:
        subprocess.run(["docker", "rm", "--force", NAME], capture_output=True)


def _answers(url: str) -> bool:
    """Docker accepts connections before the container does, so only a response counts."""
    with suppress(OSError):
        with suppress(HTTPError):
            urlopen(url, timeout=5).close()
        return True
    return False
