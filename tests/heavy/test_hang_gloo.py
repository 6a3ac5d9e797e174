"""`hang` on the dumps of real Gloo jobs with planted faults."""

import subprocess
import sys

import pytest

from support.cli import ROOT, answer
from support.package import opledger

PROGRAM = ROOT / "tests/programs/gloo_hang.py"
FAULTS = {
    "skip": ("never_arrived", "never arrived"),
    "skip_in_pair": ("out_of_order", "never arrived"),
    "type": ("mismatch", "another type"),
    "size": ("mismatch", "another size"),
}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hangs")
    subprocess.run([sys.executable, PROGRAM, folder, "none", *FAULTS], check=True, timeout=600)
    return folder


@pytest.mark.parametrize("form", ["pickle", "json"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_planted_fault_is_named(jobs, fault, form):
    found = answer("hang", jobs / fault / form)
    assert (found["headline"]["culprits"], found["headline"]["candidates"]) == ("2", None)
    culprit, (state, words) = found["rows"][2], FAULTS[fault]
    assert (culprit["state"], culprit["collective"], culprit["sequence"]) == (state, "all_reduce", 4)
    assert culprit["reason"].startswith(words)


def test_the_line_of_code_is_named(jobs):
    line = next(at for at, text in enumerate(PROGRAM.read_text().splitlines(), 1) if "line that is named" in text)
    assert answer("hang", jobs / "size/pickle")["rows"][2]["source"] == f"{PROGRAM}({line}): step"


@pytest.mark.parametrize("form", ["pickle", "json"])
def test_a_healthy_job_is_called_healthy(jobs, form):
    assert answer("summary", jobs / "none" / form)["headline"]["verdict"] == "healthy"


def test_python_has_the_same_answer(jobs):
    rows = opledger.load(jobs / "skip/pickle").hang()
    assert [row["rank"] for row in rows if row["culprit"]] == [2]
