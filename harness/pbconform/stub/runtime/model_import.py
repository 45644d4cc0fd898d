"""Finds `triton_python_backend_utils`, which is ours unless a file of the model's comes first."""

import os
import re
import sys
from typing import Any

from pbconform.stub.core.context import context

BACKEND_DIRECTORY = os.path.join(os.path.dirname(os.path.dirname(__file__)), "backend")

_NAME = "triton_python_backend_utils"
_MISSING_NAME = re.compile(rf"(?=.*'{_NAME}').*(?:attribute|import name) '(\w+)'")


def utils_module() -> Any:
    return __import__(_NAME)


def replaced_helper(name: str) -> Any:
    """The function of that name in `pb_utils`, unless it is ours."""
    helper = getattr(sys.modules.get(_NAME), name, None)
    return None if getattr(helper, "__module__", "").startswith("pbconform.") else helper


def advice_on(error: BaseException) -> str:
    """Says why `pb_utils` lacks a name, if that is what the exception is about."""
    is_lookup = isinstance(error, AttributeError | ImportError)
    if not (missing := is_lookup and _MISSING_NAME.match(str(error))):
        return ""
    name, file = missing[1], getattr(sys.modules.get(_NAME), "__file__", None)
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
