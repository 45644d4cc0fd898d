"""Lets a test import a model, and a model's debugger reach the terminal.

This loads in every project, so it imports the rest only when used.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import pytest

from pbconform.system import caller


class _UtilsImporter:
    """Last on the meta path, so that a real module of this name, or a project's mock, wins."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name == "triton_python_backend_utils" else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from pbconform.stub.pb_utils.native_utils import every_name

        vars(module).update(every_name())


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This early, because a conftest.py may import the model.
    importer = _UtilsImporter()
    sys.meta_path.append(importer)
    early_config.add_cleanup(lambda: sys.meta_path.remove(importer))


def pytest_configure(config: pytest.Config) -> None:
    # pytest's own debugger goes this way too. The public `capfd.disabled()` leaves stdin captured.
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        config.add_cleanup(partial(setattr, caller, "uncaptured", caller.uncaptured))
        caller.uncaptured = partial(_uncaptured, capture)


@contextmanager
def _uncaptured(capture: Any) -> Iterator[None]:
    capture.suspend(in_=True)
    try:
        yield
    finally:
        capture.resume()
