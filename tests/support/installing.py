"""For tests that install opledger as a newcomer would: from a copy of the sources, and with none of our settings."""

import os
import re
import shutil
import subprocess

from support.cli import ROOT

OUR_SETTINGS = re.compile(r"OPLEDGER|PYTHON|PYTEST|LD_|BUILD$|M(AKE|FLAGS)|CMAKE_|CCACHE|CONDA_FOLDER|XDG_")


def attempt(*command, cwd, env=None, **options):
    inherited = {name: value for name, value in os.environ.items() if not OUR_SETTINGS.match(name)}
    environment = inherited | {name: str(value) for name, value in (env or {}).items()}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=1500, **options)


def succeeded(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def output(*command, **options):
    return succeeded(attempt(*command, **options))


def copy_sources(folder):
    """The work tree as it is now, committed or not."""
    for name in output("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def path_with_only(folder, programs):
    """Makes `folder` a PATH on which all other programs seem not to be installed."""
    folder.mkdir()
    for name in programs:
        (folder / name).symlink_to(shutil.which(name, path=os.defpath) or shutil.which(name))
    return folder
