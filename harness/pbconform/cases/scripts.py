"""The scripts that the zoo's actors perform, and the board where they leave notes.

The actions are checked here and carried out in `model_zoo/actor/1/scripted`.
"""

from __future__ import annotations

import json
import uuid
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType, field

from pbconform.protocol.client import Input, Request
from pbconform.protocol.errors import Code
from pbconform.targets.interface import Session
from pbconform.text.yaml_files import Map

BOARD = "board"

Style = Literal["plain", "async", "thread"]
Hook = Literal[
    "import", "auto_complete_config", "__init__", "initialize", "execute", "is_ready", "finalize"
]


class Part(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    def check_written(self, written: Map) -> None:
        """Raise Mistake for what the types allow, but would check nothing. For a step's parts."""


class ErrorSpec(Part):
    message: str
    code: Code | None = None


class ResponseSpec(Part):
    outputs: dict[str, Any] | UnsetType = UNSET
    error: ErrorSpec | UnsetType = UNSET
    parameters: Any = UNSET
    response: Any = UNSET
    """A response that exists already, in place of the three above."""


class SendSpec(ResponseSpec):
    final: bool = False
    flags: Any = UNSET
    sender: Any = UNSET


class RequestSpec(Part):
    model: str
    script: list[Action] | UnsetType = UNSET
    style: Style = "plain"
    inputs: dict[str, Any] = {}
    outputs: list[str] = []
    parameters: Any = UNSET
    options: dict[str, Any] = {}
    """Further arguments of InferenceRequest."""
    rows: int = 0
    """The batch dimension of the script, for a callee that batches."""
    decoupled: bool = False
    awaited: bool = False


class Source(Struct):
    file: str
    line: int


class Action(Part, rename={"as_": "as", "raise_": "raise", "return_": "return"}):
    python: str | UnsetType = UNSET
    send: SendSpec | UnsetType = UNSET
    reply: ResponseSpec | UnsetType = UNSET
    response: ResponseSpec | UnsetType = UNSET
    return_: Any = UNSET
    raise_: str | int | UnsetType = UNSET
    request: RequestSpec | UnsetType = UNSET
    bls: RequestSpec | UnsetType = UNSET
    next: str | UnsetType = UNSET
    drain: str | UnsetType = UNSET
    call: str | UnsetType = UNSET
    value: Any = UNSET
    drop: str | UnsetType = UNSET
    wait: str | UnsetType = UNSET
    signal: str | UnsetType = UNSET
    background: list[Action] | UnsetType = UNSET
    together: list[list[Action]] | UnsetType = UNSET
    repeat: Annotated[int, Meta(ge=1)] | UnsetType = UNSET

    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    until: Any = UNSET
    do: list[Action] = []
    class_: str = field(default="ValueError", name="class")
    """What `raise` raises: a built-in exception, or one of pb_utils."""
    as_: str = ""
    keep: str = ""
    note: str = ""
    uncaught: bool = False
    source: Source | UnsetType = UNSET
    """Where `python` begins. It is filled in as the file is read."""

    def __post_init__(self) -> None:
        names = self.__struct_fields__[: self.__struct_fields__.index("args")]
        if sum(getattr(self, name) is not UNSET for name in names) != 1:
            listed = ", ".join(name.rstrip("_") for name in names)
            raise ValueError(f"an action takes exactly one of {listed}")


Script = list[Action]


class ScriptError(Exception):
    """A script met an exception that it neither noted nor meant to raise."""


class Board:
    """One case's page on the board model, which scripts reach directly and we through inference."""

    def __init__(self, session: Session, timeout: float, on_device: bool = False) -> None:
        """With `on_device`, scripts put the numeric tensors that they make on the device."""
        self._on_device = on_device
        self._session = session
        self._timeout = timeout
        self._page = uuid.uuid4().hex
        self._address = self._ask("open")["address"]

    def envelope(self, **contents: Any) -> dict[str, Any]:
        board = {"board": self._address, "page": self._page, "on_device": self._on_device}
        return {**board, **msgspec.to_builtins(contents)}

    def post(self, name: str, value: Any) -> None:
        self._ask("post", name=name, value=value)

    def read(self, name: str = "", count: int = 0, timeout: float = 0) -> list[Any]:
        """The notes under a name, after a wait for `count` of them. Raises if a script failed."""
        answer = self._ask("read", name=name, count=count, timeout=timeout)
        if answer["failure"]:
            raise ScriptError(answer["failure"])
        return list(answer["values"])

    def close(self) -> None:
        """Scripts that still wait for a signal give up."""
        self._ask("close")

    def _ask(self, operation: str, **arguments: Any) -> Any:
        order = json_input("ORDER", {"operation": operation, "page": self._page, **arguments})
        return json.loads(self._session.infer(Request(BOARD, [order]), self._timeout)["ANSWER"][0])


def json_input(name: str, value: Any, rows: int = 0) -> Input:
    array = np.full((rows, 1) if rows else (1,), json.dumps(value), dtype=object)
    return Input(name, "BYTES", array.shape, array)
