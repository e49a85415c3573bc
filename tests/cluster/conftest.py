"""A real OCI registry, on loopback and started here."""

import re
import shutil
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from support.folder import wait_for
from support.needs import need_programs


def call(*argv):
    return subprocess.run(list(map(str, argv)), check=True, capture_output=True, text=True).stdout


class Registry:
    """Its images hold a shell and the C library, and no Python."""

    def __init__(self, folder, port):
        self.folder, self.address = folder, f"127.0.0.1:{port}"

    def push(self, tag):
        """Returns the reference and its digest."""
        root, layout = self.folder / f"root-{tag}", self.folder / f"layout-{tag}"
        programs = [shutil.which(name) for name in ("sh", "cat", "sleep")]
        libraries = {Path(path) for path in re.findall(r"/\S+", call("ldd", *programs)) if ".so" in path}
        libc = next(path for path in libraries if path.name.startswith("libc."))
        libraries |= {
            path
            for name in ("m", "dl", "pthread", "rt", "util")
            for path in libc.parent.glob(f"lib{name}.so.?")
        }
        for source, target in [
            *((p, f"bin/{Path(p).name}") for p in programs),
            *((p, str(p)[1:]) for p in libraries),
        ]:
            (root / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / target)
        (root / "inside").write_text(f"rate: {tag}\n")
        call("umoci", "init", "--layout", layout)
        call("umoci", "new", "--image", f"{layout}:it")
        call("umoci", "insert", "--rootless", "--image", f"{layout}:it", root, "/")
        reference, digest = f"docker://{self.address}/tiny:{tag}", self.folder / "digest"
        call(
            "skopeo", "copy", "--dest-tls-verify=false", "--digestfile", digest, f"oci:{layout}:it", reference
        )
        return reference, digest.read_text()


@pytest.fixture
def registry(tmp_path, monkeypatch):
    need_programs("apptainer", "docker-registry", "skopeo", "umoci")
    monkeypatch.setenv("APPTAINER_NOHTTPS", "1")
    monkeypatch.setenv("APPTAINER_USERNS", "1")  # root in a sandbox lacks some capabilities
    with socket.socket() as finder:
        finder.bind(("127.0.0.1", 0))
        port = finder.getsockname()[1]
    config = tmp_path / "registry.yaml"
    storage = f"storage: {{filesystem: {{rootdirectory: {tmp_path}/data}}}}"
    config.write_text(f"version: 0.1\n{storage}\nhttp: {{addr: '127.0.0.1:{port}'}}\n")
    with subprocess.Popen(
        ["docker-registry", "serve", config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(lambda: psutil.Process(server.pid).net_connections())
            yield Registry(tmp_path, port)
        finally:
            server.kill()
