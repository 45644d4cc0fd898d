"""Makes Python classes as strict as Triton's, so that no mistake in a model passes only here.

Triton's classes are C++, bound with pybind11. Their objects take no new attributes and cannot be
copied or pickled, and each argument is converted to a C++ type before the call. `Native` gives a
class the first two properties. The functions below accept what pybind11 accepts for each C++ type,
which is sometimes more than the type suggests, and otherwise raise a TypeError that begins as
pybind11's does.
"""

import operator
from typing import Any, NoReturn

MODULE = "c_python_backend_utils"

UINT32 = range(2**32)
UINT64 = range(2**64)
INT64 = range(-(2**63), 2**63)


class TritonModelException(Exception):
    __module__ = MODULE


class Native:
    """The base of the classes that are compiled on Triton. Each subclass must declare slots."""

    __slots__ = ("__weakref__",)

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("pbconform."):
            cls.__module__ = MODULE

    def __init__(self) -> None:
        raise TypeError(f"{MODULE}.{type(self).__name__}: No constructor defined!")

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(f"cannot pickle '{MODULE}.{type(self).__name__}' object")


class Enumeration(Native):
    """A C++ enum, which equals its number without being an int.

    A value that is given a name becomes an attribute of its class.
    """

    __slots__ = ("name", "value")

    def __init__(self, value: int, name: str = "???") -> None:
        self.value = value
        self.name = name
        if name != "???":
            setattr(type(self), name, self)

    def __int__(self) -> int:
        return self.value

    __index__ = __hash__ = __int__

    def __eq__(self, other: object) -> bool:
        return other == self.value if type(other) is not type(self) else hash(other) == self.value

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __repr__(self) -> str:
        return f"<{self}: {self.value}>"


def mismatch(function: str, expected: str, value: object) -> TypeError:
    """The error for an argument that pybind11 could not convert."""
    kind = "constructor" if function == "__init__" else "function"
    error = TypeError(
        f"{function}(): incompatible {kind} arguments. "
        f"Expected {expected}, but it was invoked with {type(value).__name__}: {value!r:.80}"
    )
    # `diagnostics.flaws` reads this, to judge whether the request's data could be to blame.
    vars(error)["_mismatch"] = expected, type(value).__name__
    return error


def text(function: str, value: object) -> str:
    """Convert a C++ string argument, which may also be given as bytes."""
    if isinstance(value, str):
        if type(value) is str and value.isascii():
            return value
        try:
            return value.encode().decode()
        except UnicodeEncodeError:
            pass
    elif isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    raise mismatch(function, "a str", value)


def integer(function: str, value: Any, bounds: range) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise mismatch(function, "an int", value) from None
    if number not in bounds:
        raise mismatch(function, f"an int from {bounds[0]} to {bounds[-1]}", value)
    return number


def real(function: str, value: Any) -> float:
    # float() alone would also parse text.
    if hasattr(value, "__float__") or hasattr(value, "__index__"):
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
    raise mismatch(function, "a float", value)


def boolean(function: str, value: object) -> bool:
    if value is None or not hasattr(value, "__bool__"):
        raise mismatch(function, "a bool", value)
    return bool(value)


def sequence(function: str, value: Any) -> list[Any]:
    """Convert a C++ vector argument, which may be anything indexable but text, bytes or a dict."""
    if type(value) is list:
        return value.copy()
    if isinstance(value, str | bytes | dict) or not hasattr(value, "__getitem__"):
        raise mismatch(function, "a list", value)
    return list(value)
