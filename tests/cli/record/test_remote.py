"""`opledger remote`, and the listener in the programs that it records."""

import os
import signal
import socket
import stat

import pytest

from support.cli import BINARY, rows, run, select
from support.remote import ask, eventually, finish, open_site

CAPTURE = b"opledger 1 capture\n"
VIA = ("--via", f"env 'PATH={BINARY.parent}'")
either_way = pytest.mark.parametrize("via", [(), VIA], ids=["direct", "via"])


@pytest.fixture(autouse=True)
def site(monkeypatch):
    with open_site(monkeypatch) as opened:
        yield opened


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "recording.opl"


def calls(path):
    return dict(select("op calls", "ops", path))


def scripted(tmp_path, script):
    """--via arguments for a stand-in of the other machine."""
    (tmp_path / "far.sh").write_text(script)
    return "--via", f"sh '{tmp_path}/far.sh'"


@either_way
def test_list(site, via):
    assert rows("remote", "list", *via) == []
    server, host = site.server(), site.host()
    expected = sorted([(server.pid, "server", "infer"), (host.pid, "remote_host", "slow,stop")])
    assert select("pid name functions", "remote", "list", *via) == expected
    assert f'{host.pid},remote_host,"slow,stop"\n' in run("remote", "list", "-f", "csv", *via).stdout
    markdown = run("remote", "list", "-f", "markdown", *via).stdout.splitlines()
    assert markdown[:2] == ["| pid | name | functions |", "|---:|---|---|"]
    assert markdown[2:] == [f"| {pid} | `{name}` | `{functions}` |" for pid, name, functions in expected]
    screen = run("remote", "list", *via).stdout.splitlines()
    assert [line.split() for line in screen[1:]] == [list(map(str, row)) for row in expected]


def test_an_exit_removes_the_socket_and_a_stale_one_is_ignored(site):
    exits, killed = site.host(), site.host()
    finish(exits)
    killed.kill()
    killed.wait()
    assert os.listdir(site.folder) == [f"{killed.pid}.sock"]
    assert rows("remote", "list") == [] and run("remote", "list").stderr == ""


@either_way
@pytest.mark.parametrize("how", ["enter", signal.SIGINT])
def test_a_capture_lasts_until_told(site, out, via, how):
    host = site.host()
    ask(host, 3)
    client = site.capture(out, *via)
    ask(host, 7)
    if how != "enter":
        os.killpg(client.pid, how)  # as a terminal does
    finish(client, text="\n" if how == "enter" else "")
    assert calls(out) == {"op": 7}
    assert not ask(host, "capturing")
    assert os.listdir(out.parent) == [out.name] and os.listdir(site.folder) == [f"{host.pid}.sock"]


def test_a_timed_capture(site, out):
    site.server()
    run("remote", "capture", "server", "--seconds", "0.3", "-o", out)
    assert calls(out).keys() == {"parse", "dense", "relu"}


@either_way
def test_run(site, out, via):
    host = site.host()
    run("remote", "run", host.pid, "slow", "--runs", 4, "-o", out, *via)
    assert select("step", "steps", out) == [0, 1, 2, 3]
    assert calls(out) == {"op": 4}


def test_counters_reach_the_program(site, out):
    site.server()
    run("remote", "run", "infer", "--counters", "no-such-counter", "-o", out)
    assert "no-such-counter" in run("ops", out).stderr


def test_clients_and_the_servers_own_capture_nest(site, tmp_path):
    outer, inner, own = (tmp_path / f"{name}.opl" for name in ("outer", "inner", "own"))
    server = site.server(own)
    clients = [site.capture(outer), site.capture(inner)]
    server.send_signal(signal.SIGUSR1)
    assert server.stdout.readline() == f"{own}: recorded\n"
    for client in reversed(clients):
        finish(client, text="\n")
    server.terminate()
    finish(server)

    found = [select("name threads cut", "requests", path) for path in (own, inner, outer)]
    assert 5 == len(found[0]) <= len(found[1]) <= len(found[2])
    assert {request for requests in found for request in requests} == {("predict", 2, False)}


def test_captures_overlap(site, tmp_path):
    host = site.host()
    first = site.capture(tmp_path / "first")
    ask(host, 1)
    second = site.capture(tmp_path / "second")
    ask(host, 10)
    finish(first, text="\n")
    ask(host, 100)
    finish(second, text="\n")
    assert (calls(tmp_path / "first"), calls(tmp_path / "second")) == ({"op": 11}, {"op": 110})


@either_way
def test_a_killed_client_leaves_no_capture(site, out, via):
    host = site.host(patience_ms=600_000)
    client = site.capture(out, *via)
    assert ask(host, "capturing")
    client.kill()
    eventually(lambda: not ask(host, "capturing"))
    assert not out.exists()
    finish(host)


def test_a_run_excludes_others_and_ends_with_its_client(site, out):
    host = site.host()
    client = site.connect(host, b"opledger 1 run slow 1000000\n")
    assert client.readline() == b"started\n"
    assert "another client" in run("remote", "run", "slow", "-o", out, status=1).stderr
    client.close()
    eventually(lambda: not ask(host, "capturing"))
    run("remote", "run", "slow", "-o", out)


@pytest.mark.parametrize(("sent", "reply"), [(b"", b""), (b"opledger 1 cap", b""), (CAPTURE, b"started\n")])
def test_a_silent_client_is_dropped(site, sent, reply):
    host = site.host(patience_ms=200)
    assert site.connect(host, sent).read() == reply
    assert not ask(host, "capturing")


@pytest.mark.parametrize("vanishes", [False, True])
def test_a_client_that_does_not_take_its_recording(site, vanishes):
    host = site.host()
    client = site.connect(host, CAPTURE)
    assert client.readline() == b"started\n"
    ask(host, 200_000)
    client.write(b"s")
    assert client.readline().startswith(b"recording ")
    if vanishes:
        client.close()
    assert not ask(host, "capturing") and ask(host, "stop") == 0
    finish(host)


@pytest.mark.parametrize(
    "rubbish",
    [
        b"\n",
        bytes(range(256)),
        b"x" * 5000,
        b"opledger 2 capture\n",
        b"opledger 1 describe more\n",
        b"opledger 1 capture ../file\n",
        b"opledger 1 capture a\0b\n",
        b"opledger 1 capture " + b"a" * 256 + b"\n",
        b"opledger 1 run " + b"a" * 64 + b" 1\n",
        b"opledger 1 run slow\n",
        b"opledger 1 run slow -1\n",
        b"opledger 1 run slow 99999999999999999999\n",
    ],
    ids=lambda rubbish: repr(rubbish[:30]),
)
def test_rubbish_is_refused(site, rubbish):
    host = site.host()
    assert site.connect(host, rubbish).readline().startswith(b"error ")
    assert select("pid", "remote", "list") == [host.pid]
    finish(host)


def test_rubbish_ends_a_capture(site):
    host = site.host(patience_ms=600_000)
    assert site.connect(host, CAPTURE + b"..?").read() == b"started\n"
    assert not ask(host, "capturing")


def test_clients_are_limited(site):
    host = site.host()
    clients = [site.connect(host, b"") for _ in range(16)]
    assert "too many clients" in run("remote", "list").stderr
    clients[0].close()
    eventually(lambda: rows("remote", "list"))


def test_a_recording_ends_at_the_programs_limit(site, out):
    host = site.host(most_bytes=20_000)
    client = site.capture(out)
    ask(host, 20_000)
    assert "ended early" in finish(client)
    assert calls(out)["op"] > 0


def test_fork_leaves_the_parents_capture_and_socket(site, out):
    host = site.host()
    client = site.capture(out)
    assert ask(host, "fork") == 0
    ask(host, 2)
    finish(client, text="\n")
    assert calls(out) == {"op": 2}
    assert select("pid", "remote", "list") == [host.pid]


@either_way
def test_stopping_drops_clients_and_keeps_their_old_output(site, out, via):
    host = site.host()
    out.write_text("old")
    client = site.capture(out, *via)
    assert ask(host, "stop") == 0 and not ask(host, "capturing")
    assert "connection was lost" in finish(client, status=1)
    assert out.read_text() == "old" and os.listdir(out.parent) == [out.name]
    assert rows("remote", "list") == []
    assert ask(host, "start") == 0 and select("pid", "remote", "list") == [host.pid]


def test_a_function_cannot_stop_the_listener(site, out):
    site.host()
    run("remote", "run", "stop", "--runs", 1, "-o", out)
    assert calls(out) == {"Resource deadlock avoided": 1}


def test_only_the_user_can_open_the_socket(site):
    host = site.host()
    assert stat.S_IMODE(site.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((site.folder / f"{host.pid}.sock").stat().st_mode) == 0o600


@pytest.mark.parametrize("fault", ["mode", "link", "owner"])
def test_a_folder_that_is_not_private_is_refused(site, fault):
    real = site.root / "elsewhere" if fault == "link" else site.folder
    real.mkdir(mode=0o700)
    if fault == "mode":
        real.chmod(0o750)
    elif fault == "link":
        site.folder.symlink_to(real)
    elif os.geteuid() == 0:
        os.chown(real, 12345, -1)
    else:
        pytest.skip("only root can give a folder away")
    site.host(says="Operation not permitted")
    assert os.listdir(real) == []
    assert "mode 700" in run("remote", "list", status=1).stderr


def test_a_program_that_does_not_answer_is_named(site):
    host = site.host()
    with socket.socket(socket.AF_UNIX) as mute:
        mute.bind(str(site.folder / "999999999.sock"))
        mute.listen()
        done = run("remote", "list")
    assert "999999999 is left out" in done.stderr and str(host.pid) in done.stdout


def test_failures_name_the_remedy(site, out):
    assert "opl_remote_start" in run("remote", "capture", "-o", out, status=1).stderr
    first, _ = site.host(), site.host()
    for args, message in [
        (("capture", "remote_host", "-o", out), "give a pid"),
        (("capture", "other", "-o", out), "no program 'other'"),
        (("run", first.pid, "absent", "-o", out), "no function 'absent'"),
        (("capture", first.pid, "-o", out / "deeper"), "cannot be written"),
        (("capture", first.pid, "-o", out.parent), "not a regular file"),
        (("list", "--via", out), "cannot run"),
        (("list", "--via", "false"), "--via-program"),
    ]:
        assert message in run("remote", *args, status=1).stderr
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize(
    "args",
    [
        "",
        "dance",
        "capture",
        "run -o x",
        "list --seconds 1",
        "capture -o x --seconds nan",
        "capture -o x --counters a/b",
        "run f -o x --runs 0",
        "list --via 'open",
        "list --via-program x",
        "list --via env --via-program a;b",
    ],
)
def test_wrong_usage(args):
    assert run("remote", *args.split(), status=2).stderr.startswith("opledger: ")


FAR = "printf 'welcome\\nopledger 1 relay\\nprogram 7 far f\\nend\\n'; read pid; read request\n"


def test_far_text_stays_text_and_its_command_line_is_fixed(tmp_path, out):
    via = scripted(tmp_path, FAR + r"""printf '[%s] \033[2J\n' "$*" >&2; printf 'error \033[1m\302\233x\n'""")
    errors = run("remote", "run", "far", "f", "-o", out, *via, status=1).stderr
    assert "[opledger remote relay] ?[2J" in errors and "?[1m??x" in errors and "\x1b" not in errors


def test_a_recording_that_is_cut_off_is_not_saved(tmp_path, out):
    via = scripted(tmp_path, FAR + r"printf 'started\nrecording 100\nabc'")
    assert "cut off" in run("remote", "run", "f", "-o", out, *via, status=1).stderr
    assert os.listdir(out.parent) == []
