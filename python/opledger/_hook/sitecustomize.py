"""Python imports this at start-up, because `opledger profile` puts its folder first in PYTHONPATH.

It waits for `import torch`, and gives way to the sitecustomize that it hides. Every Python of the job runs it, however
old, so it uses no recent syntax and imports next to nothing.
"""

import contextlib
import importlib
import os
import sys
import types

_FOLDER = os.path.dirname(os.path.abspath(__file__))
# Under a name of its own, it cannot be taken for an installed opledger of another version.
_PACKAGE = "_opledger_profile"


def _wake() -> None:
    try:
        package = sys.modules[_PACKAGE] = types.ModuleType(_PACKAGE)
        package.__path__ = [os.path.join(_FOLDER, "package")]
        importlib.import_module(_PACKAGE + "._hook.watcher").install(_FOLDER)
    except Exception as error:
        with contextlib.suppress(OSError):
            os.write(2, f"opledger: this process is not profiled: {error!r}\n".encode())
            open(os.path.join(_FOLDER, "could-not-wake"), "w").close()  # The command then adds no guess of its own.


class _TorchFinder:
    """Lets the other finders find torch, and has its loader call `_wake` when it is done."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "torch":
            return None
        for finder in sys.meta_path:
            is_other = not isinstance(finder, _TorchFinder) and hasattr(finder, "find_spec")
            spec = finder.find_spec(name, None) if is_other else None
            if spec is not None:
                with contextlib.suppress(AttributeError):
                    self._follow(spec.loader)
                return spec
        return None

    def _follow(self, loader: object) -> None:
        execute = loader.exec_module  # type: ignore[attr-defined]

        def execute_and_wake(module: types.ModuleType) -> None:
            execute(module)
            if module.__name__ == "torch" and self in sys.meta_path:  # type: ignore[comparison-overlap]
                sys.meta_path.remove(self)  # type: ignore[arg-type]
                _wake()

        loader.exec_module = execute_and_wake  # type: ignore[attr-defined]


def _run_hidden_sitecustomize() -> None:
    ours = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
if "torch" in sys.modules:  # A .pth file has imported it.
    _wake()
else:
    sys.meta_path.insert(0, _TorchFinder())  # type: ignore[arg-type]
_run_hidden_sitecustomize()
