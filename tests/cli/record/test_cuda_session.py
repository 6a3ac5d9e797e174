"""How the module finds CUPTI, turns it on and off, and leaves the program unharmed."""

import os
import shutil
import signal
import time

import pytest

from support.cli import BINARY, anomalies, answer, layers, rows, run, select
from support.cupti import US, Tape, calls_to_cupti, stand_in
from support.remote import eventually, finish, open_site

SEQUENCE = [
    ("ActivityRegisterTimestampCallback", 0, 0),
    ("SetThreadIdType", 1, 0),
    ("ActivitySetAttribute", 5, 1),
    ("ActivityRegisterCallbacks", 0, 0),
    ("Subscribe", 0, 0),
    ("EnableCallback", 13, 1),
    ("EnableCallback", 20, 1),
    ("ActivityEnableAndDump", 8, 1),
    *(("ActivityEnable", kind, 1) for kind in (10, 1, 2, 38, 36)),
]
FLUSH, FORCED_FLUSH = ("ActivityFlushAll", 0, 0), ("ActivityFlushAll", 1, 0)


@pytest.fixture
def site(monkeypatch):
    with open_site(monkeypatch) as opened:
        yield opened


def one_kernel(version=130001):
    tape = Tape(version).device().start()
    with tape.range("layer"):
        tape.call("cudaGetDevice_v3020")
        tape.launch("kernel", US)
    tape.add("say", "done")
    return tape


def calls(folder):
    return [call[1:] for call in calls_to_cupti(folder) if call[1:] != FLUSH]


def left_enabled(folder):
    """What the log shows to be on: kinds, calls, callbacks and the subscription."""
    state = {}
    for name, which, is_on in calls(folder):
        if "ubscribe" in name:
            state["subscription"] = name == "Subscribe"
        elif "able" in name:
            state[name if name.endswith(("Api", "Callback")) else "kind", which] = is_on
    return {key for key, is_on in state.items() if is_on}


def said(done):
    return [line for line in done.stderr.splitlines() if not line.startswith("opledger: wrote")]


def assert_only_kernels_are_lost(path, done, *words):
    (line,) = said(done)
    assert done.stdout.endswith("done\n") and all(word in line for word in ("not recorded", *words)), line
    assert layers("host_ns", path) and not layers("events", path)
    assert anomalies(path) == {"recorder_note": 1} and words[0] in str(answer("check", path))


def start(site, tape, folder, *options):
    command, env = tape.command(folder)
    settings = [f"{name}={value}" for name, value in env.items()]
    return site.start("env", *settings, BINARY, "record", *options, "--", *command)


def server(folder):
    """It serves until there is a file named stop."""
    tape = one_kernel()
    tape.lines = [line for line in tape.lines if " push " not in line and " pop " not in line]
    tape.add("serve", folder / "stop")
    return tape


def stop(process, folder):
    (folder / "stop").touch()
    return finish(process)


# ---- On, for the whole run ----


def test_the_calls_are_those_that_worked_on_a_gpu(tmp_path):
    tape = one_kernel()
    tape.launch("other", US, call="cuLaunchKernelEx")
    _, done = tape.play(tmp_path)
    chosen = [("ActivityEnableRuntimeApi", 2, 1), ("ActivityEnableDriverApi", 3, 1)]
    assert calls(tmp_path) == [*SEQUENCE, *chosen, FORCED_FLUSH]
    (warning,) = said(done)
    assert "torch.profiler" in warning and "--no-cuda" in warning


def test_before_12_5_all_calls_come_and_only_some_are_kept(tmp_path):
    path, _ = one_kernel(22).play(tmp_path)
    assert calls(tmp_path) == [*SEQUENCE, ("ActivityEnable", 5, 1), ("ActivityEnable", 4, 1), FORCED_FLUSH]
    timeline = run("export", "--to", "chrome", "-o", "-", path).stdout
    assert '"cudaLaunchKernel"' in timeline and "cudaGetDevice" not in timeline


def test_no_cuda_leaves_cupti_to_the_program(tmp_path):
    tape = one_kernel()
    tape.add("profiler", 1)
    assert tape.play(tmp_path)[1].stdout.endswith("profiler 39\n")
    (tmp_path / "log").unlink()
    path, done = tape.play(tmp_path, "--no-cuda")
    assert done.stdout.endswith("profiler 0\n") and not said(done) and calls(tmp_path) == [("other", 0, 1)]
    assert layers("host_ns", path) and not layers("events", path)


def test_another_injected_tool_is_named_or_kept(tmp_path):
    command = "-o", tmp_path / "run.opl", "--", "sh", "-c", "echo $CUDA_INJECTION64_PATH"
    env = {"CUDA_INJECTION64_PATH": "tool.so"}
    assert "tool.so is left out" in run("record", *command, env=env).stderr
    assert run("record", "--no-cuda", *command, env=env).stdout == "tool.so\n"


def test_a_forked_child_leaves_cupti_alone(tmp_path):
    tape = one_kernel()
    tape.add("fork")
    tape.launch("after", US)
    path, done = tape.play(tmp_path)
    assert len({call[0] for call in calls_to_cupti(tmp_path)}) == 1 and "2 processes" in done.stderr
    assert sorted(select("name events", "kernels", path)) == [("after", 1), ("kernel", 1)]
    assert ("child", "forward") in layers("host_ns", path)


def test_a_process_that_only_starts_cuda_is_no_rank(tmp_path):
    path, done = Tape().device().start().play(tmp_path)
    assert "used CUDA, but ran no kernel" in done.stderr and not path.exists()


def test_a_killed_program_keeps_what_was_flushed(site, tmp_path):
    process = start(site, server(tmp_path), tmp_path, "-o", tmp_path / "run.opl")
    eventually(lambda: [call[1:] for call in calls_to_cupti(tmp_path)].count(FLUSH) >= 2)
    os.kill(calls_to_cupti(tmp_path)[0][0], signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    assert FORCED_FLUSH not in calls(tmp_path)
    assert layers("events", tmp_path / "run.opl")["step/layer", "forward"] > 0


@pytest.mark.parametrize(("version", "drops"), [(130001, True), (24, False)])
def test_buffers_run_out_unless_that_would_crash_cupti(tmp_path, version, drops):
    tape, launches = one_kernel(version), 550_000  # 128 MiB hold 524,288 at most.
    tape.add("hold", 1)
    tape.add("launch", launches, tape.now)
    path, _ = tape.play(tmp_path)
    dropped = anomalies(path).get("dropped_records", 0)
    assert bool(dropped) == drops
    assert rows("summary", path)[0]["events"] + dropped / 2 == pytest.approx(launches + 1, abs=128)


# ---- Failures ----


@pytest.mark.parametrize("version", [17, 29, 130600, 140000])
def test_an_unknown_version(tmp_path, version):
    assert_only_kernels_are_lost(
        *one_kernel().play(tmp_path, env={"STAND_IN_VERSION": str(version)}), f"version {version}"
    )
    assert not calls(tmp_path)


@pytest.mark.parametrize(("library", "words"), [("/absent/libcupti.so", "/absent"), ("libm.so.6", "cuptiGetVersion")])
def test_a_library_that_is_missing_or_not_cupti(tmp_path, library, words):
    assert_only_kernels_are_lost(*one_kernel().play(tmp_path, env={"OPLEDGER_CUPTI": library}), words, "OPLEDGER_CUPTI")


def test_another_subscriber(tmp_path):
    tape = one_kernel()
    tape.lines.insert(0, "0 0 profiler 1")
    assert_only_kernels_are_lost(*tape.play(tmp_path), "another profiler")
    assert calls(tmp_path)[1:] == SEQUENCE[:5]


@pytest.mark.parametrize("function", ["SetThreadIdType", "ActivityEnableAndDump", "ActivityEnable"])
def test_a_call_that_fails_leaves_nothing_enabled(tmp_path, function):
    done = one_kernel().play(tmp_path, env={"STAND_IN_FAILS": f"cupti{function}"})
    assert_only_kernels_are_lost(*done, f"cupti{function} gave CUPTI_ERROR_NOT_COMPATIBLE")
    assert not left_enabled(tmp_path)


# ---- Finding it ----


def install(folder, major=13):
    folder.mkdir(parents=True)
    return shutil.copy(stand_in(), folder / f"libcupti.so.{major}")


def found_in(folder, env, *loaded):
    """An unknown version makes the module name the file that it took."""
    env = {"OPLEDGER_CUPTI": "", "STAND_IN_VERSION": "1", "CUDA_HOME": "", "CUDA_PATH": "", **env}
    command, usual = Tape().start().command(folder, is_loaded=False)
    return run("record", "-o", folder / "run.opl", "--", *command, *loaded, env=usual | env).stderr


def test_the_named_one_then_the_loaded_one_then_the_toolkits(tmp_path):
    named, loaded = install(tmp_path / "named"), install(tmp_path / "loaded", 12)
    installed = install(tmp_path / "toolkit/extras/CUPTI/lib64")
    env = {"CUDA_HOME": str(tmp_path / "toolkit")}
    assert f"{installed} has" in found_in(tmp_path, env)
    assert f"{loaded} has" in found_in(tmp_path, env, loaded)
    assert f"{named} has" in found_in(tmp_path, env | {"OPLEDGER_CUPTI": str(named)}, loaded)


def test_pips_is_found_and_goes_with_the_runtime(tmp_path):
    """A toolkit of CUDA 13 on the machine, which would come first, does not suit a program of CUDA 12."""
    packages = tmp_path / "venv/lib/python3.11/site-packages"
    wanted = install(packages / "nvidia/cuda_cupti/lib", 12)
    install(packages / "nvidia/cu13/lib")
    runtime = shutil.copy(stand_in(), packages / "libcudart.so.12")
    message = found_in(tmp_path, {}, runtime)
    if "libcupti.so.12" in message and str(tmp_path) not in message:
        pytest.skip("this machine has a toolkit of CUDA 12, which comes before pip's packages")
    assert f"{wanted} has" in message


# ---- Windows ----


def test_a_window_of_a_long_run(site, tmp_path):
    path, began_ns = tmp_path / "run.opl", time.monotonic_ns()
    process = start(site, server(tmp_path), tmp_path, "--delay", "700ms", "--duration", "1.5", "-o", path)
    eventually(lambda: FORCED_FLUSH in calls(tmp_path) and not left_enabled(tmp_path))
    stop(process, tmp_path)
    assert calls(tmp_path)[-2:] == [FORCED_FLUSH, ("Unsubscribe", 0, 0)]
    assert min(select("start_ns", "kernels", "--raw", path)) > began_ns + 700_000_000
    assert layers("events", path)["step/layer", "forward"] > 0 and "cut_off" not in anomalies(path)
    assert select("device_name", "summary", path) == ["NVIDIA H200"]


def test_a_program_that_ends_before_its_window(tmp_path):
    path, done = one_kernel().play(tmp_path, "--delay", "1h")
    assert "ended before --delay" in done.stderr and not path.exists() and not calls(tmp_path)


@pytest.mark.parametrize("options", ["--delay soon", "--duration 0", "--delay -1", "--delay nan", "--wait --delay 1"])
def test_a_window_that_makes_no_sense(tmp_path, options):
    assert not run("record", *options.split(), "-o", tmp_path / "run.opl", "--", "echo", "ran", status=2).stdout


def test_clients_open_and_close_windows(site, tmp_path):
    process = start(site, server(tmp_path), tmp_path, "--wait", "-o", tmp_path / "last.opl")
    eventually(lambda: select("name", "remote", "list") == ["cuda_tape"])
    assert not calls(tmp_path)
    for name in ("first.opl", "second.opl"):
        flushes = len(calls_to_cupti(tmp_path)) - len(calls(tmp_path))
        client = site.capture(tmp_path / name)
        assert "another client" in run("remote", "capture", "-o", tmp_path / "refused.opl", status=1).stderr
        eventually(lambda seen=flushes: len(calls_to_cupti(tmp_path)) - len(calls(tmp_path)) > seen)
        finish(client, text="\n")
        assert layers("events", tmp_path / name)["step/layer", "forward"] > 0 and not left_enabled(tmp_path)
        assert select("device_name", "summary", tmp_path / name) == ["NVIDIA H200"]
    stop(process, tmp_path)
    first, second, last = (
        select("start_ns", "kernels", "--raw", tmp_path / f"{name}.opl") for name in ("first", "second", "last")
    )
    assert max(first) < min(second) and set(second) <= set(last) and len(rows("summary", tmp_path / "last.opl")) == 1
    opening = [("Subscribe", 0, 0), ("Unsubscribe", 0, 0), *SEQUENCE]
    assert calls(tmp_path)[: len(opening)] == opening and calls(tmp_path).count(SEQUENCE[0]) == 2


def test_a_window_does_not_take_the_buffers_of_the_programs_profiler(site, tmp_path):
    tape = server(tmp_path)
    tape.lines.insert(0, "0 0 profiler 1")
    process = start(site, tape, tmp_path, "--wait")
    eventually(lambda: rows("remote", "list"))
    assert "another profiler" in run("remote", "capture", "--seconds", 0.1, "-o", tmp_path / "run.opl").stderr
    stop(process, tmp_path)
    assert calls(tmp_path) == [("other", 0, 1), ("Subscribe", 0, 0)]
    assert anomalies(tmp_path / "run.opl")["recorder_note"] == 1


def test_work_that_is_unfinished_when_the_window_closes_is_waited_for(site, tmp_path):
    """The program goes on for the second that this takes, and none of that time may be in the recording."""
    tape = server(tmp_path)
    tape.lines[-1:-1] = ["0 0 hold 1", "0 0 push whole run"]
    process = start(site, tape, tmp_path, "--duration", "1500ms", "-o", tmp_path / "run.opl")
    eventually(lambda: FORCED_FLUSH in calls(tmp_path))
    stop(process, tmp_path)
    edges = [call[1:] for call in calls_to_cupti(tmp_path)]
    assert edges[edges.index(FORCED_FLUSH) - 1] == FLUSH
    assert sum(layers("host_ns", tmp_path / "run.opl").values()) < 2_000_000_000
