"""Gives attribute paths to the modules of a program that never said which one is its model."""

import collections
import gc
import weakref
from collections.abc import Sequence

import torch

from .._labels import class_name, module_paths


def _all_modules() -> list[torch.nn.Module]:
    # isinstance() would ask each object for its __class__, which runs code in proxies and lazy modules.
    found = (each for each in gc.get_objects() if issubclass(type(each), torch.nn.Module))
    return [module for module in found if "_modules" in vars(module)]


class ModuleNames:
    """A module does not know its parent, and Lightning never calls the root, so the roots are sought in the heap.

    Paths are those of `opledger.torch` if the step calls one model. With several, each path starts with its model's
    class, since both could have a `layers.0`.
    """

    def __init__(self, called: Sequence[torch.nn.Module]) -> None:
        modules = {id(module): module for module in (*called, *_all_modules())}
        children = {id(child) for module in modules.values() for child in module.children()}
        trees = [list(root.modules()) for key, root in modules.items() if key not in children]
        trees.sort(key=len, reverse=True)
        used: list[torch.nn.Module] = []
        covered: set[int] = set()
        for module in called:
            if id(module) not in covered:
                tree = next((tree for tree in trees if any(each is module for each in tree)), [module])
                used.append(tree[0])
                covered.update(map(id, tree))
        models = [root for root in used if next(root.children(), None) is not None]
        self._paths: dict[int, tuple[weakref.ref[torch.nn.Module], str]] = {}
        seen: set[int] = set()
        counts: collections.Counter[str] = collections.Counter()
        for root in (*used, *(tree[0] for tree in trees)):
            if id(root) in seen:
                continue
            *_, (_, name) = module_paths(root, "", set())
            counts[name] += 1
            is_the_model = len(models) == 1 and root is models[0]
            prefix = "" if is_the_model else name if counts[name] == 1 else f"{name}_{counts[name]}"
            self._paths.update((id(each), (weakref.ref(each), path)) for each, path in module_paths(root, prefix, seen))

    def path_of(self, module: torch.nn.Module) -> str | None:
        """None for a module that was made later."""
        known = self._paths.get(id(module))
        return known[1] if known and known[0]() is module else None

    def label_of(self, module: torch.nn.Module) -> str:
        return f"module:{self.path_of(module) or class_name(module)}"
