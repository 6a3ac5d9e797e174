"""`opledger open`: a server on a free loopback port, with the test in the browser's place."""

import errno
import http.client
import os
import re
import signal
import socket
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support.cli import BINARY, run
from support.exports import export, training

UI = "https://ui.perfetto.dev"


class Server:
    def __init__(self, args, env):
        local = {name: value for name, value in os.environ.items() if not name.startswith("SSH_")}
        self.process = subprocess.Popen(
            [BINARY, "open", "--port", "0", *args],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=local | env,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
        )

    def read_address(self):
        line = self.process.stdout.readline()
        found = re.fullmatch(re.escape(f"{UI}/#!/?url=http://127.0.0.1:") + r"(\d+)(/\S+)\n", line)
        assert found, line or self.process.stderr.read()
        self.port, self.path = int(found[1]), found[2]
        return self

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def fetch(self, path=None, method="GET", body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path or self.path, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def start(scratch):
    with ExitStack() as stack:

        def start(*args, **env):
            server = Server(args, {"TMPDIR": str(scratch), **env})
            stack.enter_context(server.process)
            stack.callback(server.process.kill)
            return server

        yield start


@pytest.fixture
def server(start, trace):
    return start(training(trace)).read_address()


def test_it_serves_the_export_once_and_ends(start, trace, tmp_path):
    server = start("--steps", "2", training(trace)).read_address()
    status, headers, body = server.fetch(Origin=UI)
    assert (status, headers["Access-Control-Allow-Origin"], headers["Cache-Control"]) == (200, UI, "no-cache")
    assert body == export("perfetto", tmp_path, "--steps", 2, trace).read_bytes()
    assert server.process.wait(30) == 0
    assert "ssh" not in server.process.stderr.read()


def test_it_listens_on_loopback_only(server):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    listening = [local for _, local, _, state, *_ in sockets if state == "0A" and local.endswith(f":{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_all_else_is_not_found_and_does_not_use_up_the_download(server):
    for request in (
        {"path": "/"},
        {"path": server.path + "x"},
        {"path": server.path[:-1]},
        {"path": "/../trace.json"},
        {"path": "/" + "a" * 20_000},
        {"path": "/status", "method": "POST"},
        {"method": "POST", "body": b"x" * 50_000},
        {"method": "HEAD"},
        {"Host": "site.example"},
        {"Host": "127.0.0.1.site.example"},
        {"Origin": "https://site.example"},
        {"Origin": UI + ".site.example"},
    ):
        status, headers, body = server.fetch(**request)
        assert (status, headers["Access-Control-Allow-Origin"], body) == (404, UI, b""), request
    assert server.fetch(Host="localhost:9001")[0] == 200


def test_each_run_has_its_own_address(server, start, trace):
    assert start(trace.path).read_address().path != server.path


def test_stalled_clients_do_not_block_it(server):
    with ExitStack() as stack:
        for number in range(40):
            stack.enter_context(server.connect()).sendall(b"GET /" * (number % 2))
        assert server.fetch()[0] == 200
        assert server.process.wait(30) == 0


def test_a_download_that_stalls_or_breaks_off_can_be_repeated(start, trace):
    for number in range(300):  # More than the sockets' buffers hold.
        trace.kernel(f"{number}" + "k" * 60_000, number * 10, number * 10 + 5)
    server = start(trace).read_address()
    with server.connect() as stalled, server.connect() as broken:
        for client in (stalled, broken):
            client.sendall(f"GET {server.path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
            assert client.recv(12) == b"HTTP/1.1 200"
        broken.close()
        assert len(server.fetch()[2]) > 300 * 60_000
        assert server.process.wait(30) == 0


def test_the_file_has_no_name_while_it_is_served(server, scratch):
    assert os.listdir(scratch) == []
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == -signal.SIGINT


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_the_export_leaves_nothing(start, scratch, tmp_path, stop):
    os.mkfifo(tmp_path / "pipe")
    process = start(tmp_path / "pipe").process
    with open(tmp_path / "pipe", "wb"):  # Returns once the program waits for its input.
        export_file = Path(f"/proc/{process.pid}/fd/1")
        assert export_file.readlink().parent == scratch and export_file.stat().st_nlink == 0
        process.send_signal(stop)
        assert process.wait(30) == -stop
    assert os.listdir(scratch) == []


def test_a_failed_export_leaves_nothing(scratch, tmp_path):
    done = run("open", "--port", 0, tmp_path / "absent.json", status=1, env={"TMPDIR": str(scratch)})
    assert (done.stdout, os.listdir(scratch)) == ("", [])


def test_a_missing_temporary_folder_is_named(trace, tmp_path):
    done = run("open", "--port", 0, training(trace), status=1, env={"TMPDIR": str(tmp_path / "absent")})
    assert "TMPDIR" in done.stderr and os.strerror(errno.ENOENT) in done.stderr


def test_a_full_temporary_folder_is_named(trace, scratch):
    command = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", BINARY, "open", "--port", "0", training(trace)]
    done = subprocess.run(
        command, env={**os.environ, "TMPDIR": str(scratch)}, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1 and f"{scratch}: cannot hold a temporary file" in done.stderr


def test_under_ssh_it_says_how_to_forward_the_port(start, trace):
    server = start(training(trace), SSH_CONNECTION="client 1 server 22").read_address()
    forwarded = re.search(r"ssh -N -L 9001:127\.0\.0\.1:(\d+) ", server.process.stderr.readline())
    assert forwarded and server.port == 9001
    server.port = int(forwarded[1])
    assert server.fetch()[0] == 200


def test_a_taken_port_is_named(trace):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"port {port} is taken" in run("open", "--port", port, training(trace), status=1).stderr


@pytest.mark.parametrize("port", ["65536", "http", "-1"])
def test_a_bad_port_is_wrong_usage(trace, port):
    assert "--port" in run("open", "--port", port, training(trace), status=2).stderr
