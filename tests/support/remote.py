"""Programs that listen for `opledger remote`, and their clients, in a runtime folder of the test's own."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.cli import BINARY
from support.programs import build


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def finish(process, status=0, text=""):
    """Give it the last of its input, require its exit status, and return its standard error."""
    errors = process.communicate(text, timeout=60)[1]
    assert process.returncode == status and "Sanitizer" not in errors, errors
    return errors


def ask(host, command):
    print(command, file=host.stdin, flush=True)
    return int(host.stdout.readline())


class Site:
    def __init__(self, root, stack):
        self.root, self.stack = root, stack
        self.folder = root / f"opledger-{os.geteuid()}"

    def start(self, *command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(list(map(str, command)), text=True, start_new_session=True, **pipes)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def server(self, *args):
        process = self.start(build("examples/server.c"), *args)
        assert process.stdout.readline() == "listening\n"
        return process

    def host(self, patience_ms=0, most_bytes=0, says="listening"):
        process = self.start(build("remote_host.c"), patience_ms, most_bytes)
        assert process.stdout.readline() == f"{says}\n"
        return process

    def capture(self, path, *args):
        """A client whose capture has begun."""
        client = self.start(BINARY, "remote", "capture", "-o", path, *args)
        assert any("capturing" in line for line in client.stderr)
        return client

    def connect(self, process, request):
        """A bare client that has sent `request`, as a file."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(str(self.folder / f"{process.pid}.sock"))
            connection.sendall(request)
            return self.stack.enter_context(connection.makefile("rwb", buffering=0))


@contextmanager
def open_site(monkeypatch):
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="opl", dir="/tmp") as root, ExitStack() as stack:
        monkeypatch.setenv("OPLEDGER_RUNTIME_DIR", root)
        yield Site(Path(root), stack)
