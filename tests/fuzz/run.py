"""Usage: run.py FUZZER TEST_FILES WORK_FOLDER SECONDS [TARGET...]

Fuzzes each parser, seeded with the files that the command-line tests wrote. SECONDS of 0 is CI's short, seeded run.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TARGETS = (
    "json",
    "csv",
    "raw",
    "recording",
    "digest",
    "tvm",
    "database",
    "xplane",
    "remote",
    "rocpd",
    "rocprof_json",
    "rocprof_csv",
    "pickle",
    "flight",
)
DATABASE_TARGETS = ("database", "rocpd")
ROCPROF_TABLES = ("kernel_trace", "hip_api_trace", "marker_api_trace", "memory_copy_trace", "agent_info")
SAMPLES = Path(__file__).resolve().parents[1] / "samples"
MOST_SEEDS = 150
SHORT_RUNS = 1500


def target_of(path, content):
    head = content[:4096]
    if path.name.startswith("ts_track"):
        return "raw"
    if path.name.endswith(".xplane.pb") or b"/host:CPU" in head:
        return "xplane"
    if path.name.endswith("_kernel_trace.csv"):
        return "rocprof_csv"
    if head.startswith(b'{"rocprofiler-sdk-tool"'):
        return "rocprof_json"
    if head.startswith(b"SQLite format") and b"rocpd_" in content:
        return "rocpd"
    if path.name.startswith("rank_") and b"collective_seq_id" in head:
        return "flight"
    if head[:1] == b"\x80" and head[1:2] in b"\2\3\4\5":
        return "pickle"
    for target, sign in (("recording", b"OPLREC"), ("digest", b"OPLDIG"), ("database", b"SQLite format")):
        if head.startswith(sign):
            return target
    for target, sign in (("tvm", b"Duration (us)"), ("csv", b"Start Time(us)"), ("json", b'"ph"')):
        if sign in head:
            return target
    return None


def gather_seeds(test_files, work):
    counts = dict.fromkeys(TARGETS, 0)
    (work / "remote/corpus").mkdir(parents=True, exist_ok=True)
    for request in ("describe", "capture task-clock,page-faults", "run decode 10 cycles"):
        (work / "remote/corpus" / request.split()[0]).write_text(f"opledger 1 {request}")
    # The stored recordings come first, so that each kind of chunk is among the seeds however many the tests wrote.
    written = sorted(test_files.rglob("*"), key=lambda path: hashlib.sha1(path.parent.name.encode()).digest())
    for path in [*sorted(SAMPLES.glob("*.opl")), *written]:
        if not path.is_file() or not 0 < path.stat().st_size < 200_000:
            continue
        content = path.read_bytes()
        if path.suffix == ".opld":
            content = subprocess.run(["zstd", "-dc", path], capture_output=True).stdout
        target = target_of(path, content)
        if target == "rocprof_csv":
            tables = (path.with_name(path.name.replace("kernel_trace", table)) for table in ROCPROF_TABLES)
            content = b"\0".join(table.read_bytes() if table.exists() else b"" for table in tables)
        if target and counts[target] < MOST_SEEDS and (target in DATABASE_TARGETS or len(content) < 20_000):
            folder = work / target / ("databases" if target in DATABASE_TARGETS else "corpus")
            seed = folder / hashlib.sha1(content).hexdigest()
            counts[target] += not seed.exists()
            folder.mkdir(parents=True, exist_ok=True)
            seed.write_bytes(content)
            # The fuzzer plays rank 0 of the first small job.
            if target == "flight" and not (work / "flight/data").exists() and len(list(path.parent.iterdir())) == 4:
                shutil.copytree(path.parent, work / "flight/data")


def fuzz(fuzzer, folder, seconds):
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    length = f"-max_total_time={seconds}" if seconds else f"-runs={SHORT_RUNS}"
    command = [fuzzer, length, f"-seed={0 if seconds else 1}", "-timeout=60", "-print_final_stats=1", "corpus"]
    if folder.name in DATABASE_TARGETS:
        command.append("-max_len=65")
    environment = os.environ | {"FUZZ_TARGET": folder.name, "OPLEDGER_BLOCK_BYTES": "1024"}
    with (folder / "log").open("w") as log:
        status = subprocess.run(command, cwd=folder, env=environment, stderr=log).returncode
    lines = (folder / "log").read_text(errors="replace").splitlines()
    runs = next((line.split()[-1] for line in lines if "number_of_executed_units" in line), "?")
    print(f"{folder.name}: {'FAILED' if status else 'clean'} after {runs} inputs", flush=True)
    if status:
        print("\n".join(line[:200] for line in lines[-70:]), flush=True)
    return status


def main():
    fuzzer, test_files, work = (Path(argument).resolve() for argument in sys.argv[1:4])
    gather_seeds(test_files, work)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count()))) as pool:
        return any(list(pool.map(lambda name: fuzz(fuzzer, work / name, int(sys.argv[4])), sys.argv[5:] or TARGETS)))


if __name__ == "__main__":
    sys.exit(main())
