"""Hides the modules that the stub has imported, until the model imports them too.

On Triton, a model's first line finds only the modules that Python needs in order to start. If the
model then puts its own folder first on the path, its `queue.py` wins over the standard one, both
for itself and for every library that it imports. Here `sys.modules` would already hold the standard
one, so `hide` takes our imports out of it. This concerns only a stub that is a new interpreter.

When the model imports a hidden module, it gets the very object that we have. The hidden modules
which that one imports reappear with it, as they would after an ordinary import. Running the module
a second time would not do: compiled modules such as msgspec's remember the classes that they first
met, and would not recognize a second `enum.Enum`.

There is one exception. If the model's path now leads to a different file for the module, or for any
that it imports, then the module is imported afresh in the ordinary way.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pbconform.stub.core.imports import spec_from_others

_startup_modules: set[str] = set()
_imports: dict[str, set[str]] = {}
_ours: dict[str, ModuleType] = {}
_unseen: set[str] = set()
"""The names of the hidden modules that the model has not imported yet."""


def learn(startup_modules: set[str], imports: dict[str, set[str]]) -> None:
    """Record the modules that Python started with, and which names each later module imported."""
    _startup_modules.update(startup_modules)
    _imports.update(imports)


def hide() -> None:
    for name, module in list(sys.modules.items()):
        # Only a module that came from an import can be found by one again.
        is_imported = getattr(getattr(module, "__spec__", None), "name", None) == name
        if is_imported and name not in _startup_modules and name.partition(".")[0] != "pbconform":
            _ours[name] = sys.modules.pop(name)
    _unseen.update(_ours)
    sys.meta_path.insert(0, _HiddenModuleFinder())


@contextmanager
def in_view() -> Iterator[None]:
    """Put our imports back for a moment, so that the second half of the stub can be imported.

    That half may use only NumPy and the hidden modules. Any other would be looked for on the
    model's path.
    """
    theirs = {name: sys.modules.get(name) for name in _ours}
    sys.modules.update(_ours)
    try:
        yield
    finally:
        for name, module in theirs.items():
            if module is not None:
                sys.modules[name] = module
            elif name in _unseen:
                del sys.modules[name]


class _HiddenModuleFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _unseen or (spec := spec_from_others(self, name, path)) is None:
            return None
        needed = _with_all_it_uses(name)
        if all(map(self._is_what_the_model_would_get, needed)):
            spec.loader = _HiddenModuleLoader(spec.loader, name, needed)  # type: ignore[assignment]
        return spec

    def _is_what_the_model_would_get(self, name: str) -> bool:
        if name in sys.modules:
            return sys.modules[name] is _ours[name]
        if "." in name:
            # A submodule is found through its package, which is checked too.
            return True
        found, ours = spec_from_others(self, name, None), _ours[name].__spec__
        return bool(found and ours and found.origin == ours.origin)


class _HiddenModuleLoader:
    """A loader that hands out a module which has been run already."""

    def __init__(self, loader: Any, name: str, needed: list[str]) -> None:
        self._loader, self._name, self._needed = loader, name, needed
        self._spec = _ours[name].__spec__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _ours[self._name]

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self._spec
        _unseen.difference_update(self._needed)
        for name in self._needed:
            sys.modules.setdefault(name, _ours[name])


def _with_all_it_uses(name: str) -> list[str]:
    """The module's name, and that of each hidden module that importing it would import."""
    needed = [name]
    for member in needed:
        used = {member.rpartition(".")[0], *_imports.get(member, ())}
        needed += (used & _ours.keys()) - {*needed}
    return needed
