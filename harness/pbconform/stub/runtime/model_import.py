"""Imports a model and `triton_python_backend_utils` as Triton does, and explains a failed load.

The model's folders come before the backend's on the path. So a `triton_python_backend_utils.py`
that the model carries is imported in place of ours, here as on Triton.
"""

import os
import re
import sys
from typing import Any

from pbconform.protocol import messages as m
from pbconform.protocol.findings import Origin
from pbconform.stub.core.context import UTILS_MODULE, context
from pbconform.stub.core.imports import after_import
from pbconform.stub.core.tracebacks import describe_exception, full_traceback
from pbconform.stub.runtime import hidden_modules

BACKEND_DIRECTORY = os.path.join(os.path.dirname(os.path.dirname(__file__)), "backend")
_MISSING_NAME = re.compile(rf"(?=.*'{UTILS_MODULE}').*(?:attribute|import name) '(\w+)'")


class LoadRefused(Exception):
    """The backend's own reason for failing a load, which is reported without frames."""


def import_model(start: m.StartModel) -> Any:
    folder, file = os.path.split(start.backend_file or start.model_file)
    if not file.endswith(".py"):
        raise LoadRefused(f"Model name must end with '.py'. Model name is \"{file}\".")
    if context.is_fresh:
        hidden_modules.hide()
        if not start.in_environment:
            after_import("numpy", _import_what_numpy_1_does)
    name = file.removesuffix(".py")
    if start.backend_file:
        sys.path += [folder, BACKEND_DIRECTORY]
    else:
        model_directory, version = os.path.split(folder)
        sys.path += [folder, model_directory, BACKEND_DIRECTORY]
        name = f"{version}.{name}"
    # Like Triton's C call, and unlike `import_module`, this keeps importlib out of tracebacks.
    __import__(name)
    __import__(UTILS_MODULE)
    return sys.modules[name]


def explain_failure(error: BaseException) -> str:
    """Return Triton's text for a failed load, and give the host the traceback that it lacks."""
    if isinstance(error, LoadRefused):
        return str(error)
    text = describe_exception(error)
    context.link.post(m.Raised(Origin(text, full_traceback(error) + _advice_on(error))))
    return text


def _advice_on(error: BaseException) -> str:
    """Say why `pb_utils` lacks a name, if that is what the exception is about."""
    is_lookup = isinstance(error, AttributeError | ImportError)
    if not (missing := is_lookup and _MISSING_NAME.match(str(error))):
        return ""
    name, file = missing[1], getattr(sys.modules.get(UTILS_MODULE), "__file__", None)
    if file and os.path.dirname(file) != BACKEND_DIRECTORY:
        return (
            f"\n\n{file} hides the backend's module of that name, here as on Triton, and lacks "
            f"{name}. Delete the file."
        )
    compiled = sys.modules.get("pbconform.stub.pb_utils.native_utils")
    if context.phase == "importing" and compiled and name in compiled.every_name():
        return (
            "\n\nTriton adds this name only after it has imported the model. Use it inside "
            "functions, and for annotations add `from __future__ import annotations`."
        )
    return ""


def _import_what_numpy_1_does(_numpy: object) -> None:
    """Triton's containers have NumPy 1, which imports these modules where some NumPy 2 does not.

    That matters to a model that has a module of its own with one of these names. If the model's
    folder is already first on the path, NumPy's import fails. Otherwise the standard module wins
    from now on.
    """
    from inspect import signature  # noqa: F401
    from pathlib import Path  # noqa: F401
    from secrets import randbits  # noqa: F401
    from threading import Lock  # noqa: F401
