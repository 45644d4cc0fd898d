"""Lets a test import a model's code, and lets a model's debugger reach the terminal.

This module is loaded in every project, so it imports the rest only when it is used.
"""

import os
import sys
from collections.abc import Generator
from contextlib import suppress
from fcntl import F_DUPFD_CLOEXEC, fcntl
from functools import partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import pytest

from pbconform.system import caller


class _UtilsImporter(Loader):
    """Provides `triton_python_backend_utils`, and no other module.

    It is last on the meta path, so a real module of that name, or a project's mock, wins.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "triton_python_backend_utils" else None

    def exec_module(self, module: ModuleType) -> None:
        from pbconform.stub.pb_utils.native_utils import every_name

        vars(module).update(every_name())


# This is the last moment before pytest captures the streams, and before it imports a conftest.py,
# which may import a model.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, Any]:
    sys.meta_path.append(importer := _UtilsImporter())
    early_config.add_cleanup(partial(sys.meta_path.remove, importer))
    early_config.add_cleanup(partial(setattr, caller, "terminal", caller.terminal))
    caller.terminal = [_copy_of(fd, early_config) for fd in caller.terminal]
    return (yield)


def _copy_of(fd: int, config: pytest.Config) -> int:
    """A descriptor that pytest's capture leaves alone. A stream that is closed is not copied."""
    with suppress(OSError):
        # `os.dup` could return the number of a standard stream that is closed.
        fd = fcntl(fd, F_DUPFD_CLOEXEC, 3)
        config.add_cleanup(partial(os.close, fd))
    return fd
