"""Adjusts a module at the moment when the model imports it.

The stub patches a few modules, such as pdb and asyncio. Importing them in order to patch them would
slow the start of every model, and would put modules in `sys.modules` that are not there on Triton.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: dict[str, Callable[[Any], None]] = {}


def spec_from_others(finder: object, name: str, path: Any) -> ModuleSpec | None:
    """Ask the finders that come after this one in `sys.meta_path` for a module."""
    finders: list[Any] = sys.meta_path
    later = finders[finders.index(finder) + 1 :]
    return next(filter(None, (other.find_spec(name, path) for other in later)), None)


class _AdjustingFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _waiting or (spec := spec_from_others(self, name, path)) is None:
            return None
        # Each file gets a loader of its own, so changing it affects only this module.
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_adjust(module: ModuleType) -> None:
            execute(module)
            if adjust := _waiting.pop(name, None):
                adjust(module)

        loader.exec_module = execute_and_adjust
        return spec


def after_import(name: str, adjust: Callable[[Any], None]) -> None:
    """Call `adjust` with the module once it has been imported, or now if it has been already."""
    if module := sys.modules.get(name):
        adjust(module)
        return
    if not any(isinstance(finder, _AdjustingFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AdjustingFinder())
    _waiting[name] = adjust
