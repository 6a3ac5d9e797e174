"""Prints, as JSON, what each public name of the importable `opledger` package offers.

For a class that is its bases and members. For a function it is the calls that work, such as `(model,path)`, and its
keywords, such as `skip=`. Run it in a process of its own: it puts a stand-in in PyTorch's place, to need none.
"""

import dataclasses
import importlib
import importlib.machinery
import inspect
import json
import re
import sys
from unittest.mock import MagicMock

MODULES = ("opledger", "opledger.torch")
PROTOCOLS = ("__enter__", "__exit__", "__getitem__", "__iter__", "__len__", "__repr__", "__str__", "_repr_html_")


class TorchStandIn:
    def find_spec(self, name, *_):
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if name.split(".")[0] == "torch" else None

    def create_module(self, _):
        return MagicMock()

    def exec_module(self, _):
        pass


def calls_of(function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    needed = [f"{each.name}=" for each in parameters if each.kind == each.KEYWORD_ONLY and each.default is each.empty]
    calls = {
        f"({','.join([each.name for each in positional[:count]] + needed)})"
        for count in range(sum(each.default is each.empty for each in positional), len(positional) + 1)
    }
    for each in parameters:
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            calls.add(f"{each.name}=")
        elif each.kind == each.VAR_KEYWORD:
            typed = re.fullmatch(r"Unpack\[(\w+)\]", str(each.annotation))
            keywords = inspect.unwrap(function).__globals__[typed[1]].__annotations__ if typed else ["**"]
            calls |= {f"{keyword}=" for keyword in keywords}
    return calls


def members_of(kind):
    names = {
        f"is:{base.__name__}" for base in kind.__mro__[1:] if issubclass(base, Exception) or base.__name__ == "Table"
    }
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    for base in kind.__mro__:
        if base.__module__.startswith("opledger"):
            assigned = re.findall(r"\bself\.(\w+)(?::[^=\n]+)? = ", inspect.getsource(base))
            names |= {name for name in [*vars(base), *assigned] if name[0] != "_" or name in PROTOCOLS}
    return names


def offers():
    for module in map(importlib.import_module, MODULES):
        yield module.__name__, {*module.__all__, *{"__version__"} & set(vars(module))}
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(value):
                yield path, calls_of(value)
            elif inspect.isclass(value):
                yield path, members_of(value)
                for member, method in inspect.getmembers(value, inspect.isfunction):
                    if member[0] != "_":
                        yield f"{path}.{member}", calls_of(method)


if __name__ == "__main__":
    sys.meta_path.insert(0, TorchStandIn())
    json.dump({path: sorted(names) for path, names in offers()}, sys.stdout)
