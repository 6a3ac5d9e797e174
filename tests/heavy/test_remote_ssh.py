"""`opledger remote --via ssh`, through a real sshd on loopback with throw-away keys."""

import getpass
import os
import shutil
import signal
import socket
import subprocess

import pytest

from support.cli import BINARY, run, select
from support.remote import ask, eventually, finish, open_site


@pytest.fixture
def site(monkeypatch):
    with open_site(monkeypatch) as opened:
        yield opened


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def ssh(site):
    """The --via command."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    assert sshd, "install openssh-server and openssh-client"
    if os.geteuid() == 0:  # sshd then needs this empty folder, which its service would have made
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
    root, port = site.root, free_port()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / key], check=True)
    (root / "known_hosts").write_text(f"[127.0.0.1]:{port} {(root / 'host.pub').read_text()}")
    # StrictModes refuses any key file below /tmp.
    (root / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {root}/host
        AuthorizedKeysFile {root}/user.pub
        AuthenticationMethods publickey
        AllowUsers {getpass.getuser()}
        DisableForwarding yes
        PermitUserRC no
        StrictModes no
        PidFile none
        SetEnv OPLEDGER_RUNTIME_DIR={root}
    """)
    (root / "ssh_config").write_text(f"""
        Host far
        HostName 127.0.0.1
        Port {port}
        IdentityFile {root}/user
        IdentitiesOnly yes
        IdentityAgent none
        UserKnownHostsFile {root}/known_hosts
        GlobalKnownHostsFile /dev/null
        StrictHostKeyChecking yes
        BatchMode yes
    """)
    daemon = site.start(sshd, "-D", "-e", "-f", root / "sshd_config")
    said = daemon.stderr.readline()
    assert "Server listening on 127.0.0.1" in said, said
    return f"ssh -F {root}/ssh_config far"


@pytest.fixture
def via(ssh):
    return "--via", ssh, "--via-program", BINARY


def test_list_run_and_capture(site, via, tmp_path):
    server, path = site.server(), tmp_path / "recording.opl"
    assert select("pid name functions", "remote", "list", *via) == [(server.pid, "server", "infer")]
    run("remote", "run", "server", "infer", "--runs", 3, "-o", path, *via)
    assert [step for step in select("step", "steps", path) if step is not None] == [0, 1, 2]
    run("remote", "capture", "--seconds", "0.3", "-o", path, *via)
    assert set(select("name threads cut", "requests", path)) == {("predict", 2, False)}


def test_ctrl_c_brings_a_large_recording_back(site, via, tmp_path):
    host, path = site.host(), tmp_path / "recording.opl"
    client = site.capture(path, *via)
    ask(host, 500_000)
    os.killpg(client.pid, signal.SIGINT)  # as a terminal does, so ssh gets it too
    finish(client)
    assert select("op calls", "ops", path) == [("op", 500_000)]


@pytest.mark.parametrize(("fate", "patience_ms"), [(signal.SIGKILL, 600_000), (signal.SIGSTOP, 2000)])
def test_a_lost_connection_leaves_no_capture(site, via, tmp_path, fate, patience_ms):
    host = site.host(patience_ms)
    client = site.capture(tmp_path / "recording.opl", *via)
    os.killpg(client.pid, fate)
    try:
        eventually(lambda: not ask(host, "capturing"))
    finally:
        os.killpg(client.pid, signal.SIGKILL)
    finish(host)


def test_no_opledger_there(site, ssh):
    errors = run("remote", "list", "--via", ssh, "--via-program", site.root / "absent", status=1).stderr
    assert "absent" in errors and "--via-program" in errors
