"""Does for paths what a shell does for the command. A file that exists under the very name is always taken as it is."""

import glob
import os
import re
from collections.abc import Iterable

from ._errors import InputError

PathName = str | os.PathLike[str]


def at_home(path: PathName) -> str:
    name = os.fspath(path)
    return name if os.path.lexists(name) else os.path.expanduser(name)


def expand(paths: PathName | Iterable[PathName]) -> list[str]:
    """The inputs that `~` and globs stand for. A glob that matches nothing is an error, as a rank would be missing."""
    found = []
    for name in map(at_home, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if os.path.lexists(name) or not re.search(r"[*?[]", os.fsdecode(name)):
            found.append(name)
        elif matches := glob.glob(name, recursive=True):
            found += sorted(matches)
        else:
            raise InputError(f"{name}: no file matches; check the pattern")
    return found


def absolute(path: PathName) -> str:
    """A file may be read again after a chdir, or by a worker. Unlike abspath, this keeps `link/..` as it is."""
    name = os.fspath(path)
    return name if name in ("-", "") else os.path.join(os.getcwd(), name)
