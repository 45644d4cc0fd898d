"""Draws the script of one request, which tells an actor model of the zoo what to do.

Two correct targets must not be able to differ on a script. So every script ends its request, and
notes a known number of results in a fixed order, which the program's last steps then read. The
writer follows the state of the request's sender to know what is still needed to end it.

Some legal scripts are never drawn, because they crash or confuse Triton itself and would hide every
other disagreement. A comment gives the reason wherever one is left out.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hypothesis import strategies as st

from pbconform.fuzz import values
from pbconform.fuzz.features import Features
from pbconform.fuzz.values import Node, rarely
from pbconform.protocol.errors import CODES

_BAD_FLAGS: list[Any] = [2, 3, 2**32, -1, 1.0, None]
_BAD_RETURNS: list[Any] = [7, [], [7], "text", {"tuple": []}, [None, None, None], False]
_REQUEST_FIELDS = ["request_id", "requested_output_names", "correlation_id", "flags", "timeout"]


@dataclass
class ProgramState:
    """What the scripts of one program share."""

    draw: st.DrawFn
    features: Features
    notes: Counter[str] = field(default_factory=Counter)
    """How many notes to wait for, under each name."""
    leaves_memory: bool = False
    """Whether a BLS stream is only an error. Triton keeps the latest such one in shared memory."""
    has_refused_stream: bool = False


class ScriptWriter:
    flag_may_follow = True
    """Whether a model that is not decoupled may send its response and its flag separately.
    Triton crashes on that if the caller is a model, or a unary client that has cancelled."""

    def __init__(
        self, state: ProgramState, role: str, decoupled: bool, style: str, request: Node
    ) -> None:
        self.actions: list[Node] = []
        self.responses_sent = 0
        self.closed = False
        self.failed = False
        self._state, self._draw = state, state.draw
        self._name = f"{role} {len(state.notes) + 1}"
        state.notes[self._name] = 0
        self._decoupled, self._style = decoupled, style
        # After an error without the final flag, Triton crashes on a stream with `stop_on_error`,
        # and gives a unary client an empty success.
        self._errors_are_final = "infer" in request or "stop_on_error" in request
        self._inputs = list(request.get("inputs", {}))
        self._tensors = [f"inputs.{name}" for name in self._inputs]
        self._has_array = False
        self._responses: list[str] = []

    def moves(self) -> list[Callable[[], None]]:
        moves = [self.send, self.send, self.look, self.use_tensor, self.build_response]
        return [*moves, self.overwrite_array] if self._has_array else moves

    def act(self, most: int) -> None:
        for _ in range(most):
            self._draw(_one_move(self))

    def note(self, action: Node, name: str = "") -> Node:
        self._state.notes[name or self._name] += 1
        return {**action, "note": name or self._name}

    def do(self, action: Node) -> None:
        self.actions.append(self.note(action))

    def send(self) -> None:
        spec = self.response() if not rarely(self._draw, 4) else {}
        if rarely(self._draw, 10):
            self.do({"send": {**spec, "flags": self._draw(st.sampled_from(_BAD_FLAGS))}})
        else:
            self._send(spec, final=rarely(self._draw, 4))

    def look(self) -> None:
        what = self._draw(st.sampled_from([*_REQUEST_FIELDS, "parameters"]))
        if what != "parameters":
            self.do({"call": f"request.{what}"})
        else:
            # The JSON is parsed, since gRPC gives the keys in any order.
            self.actions.append({"call": "request.parameters", "as": "text"})
            self.do({"call": "tools.parse_json", "args": [{"ref": "text"}]})

    def use_tensor(self) -> None:
        if not self._tensors or rarely(self._draw, 3):
            self._build_tensor()
        path = self._draw(st.sampled_from(self._tensors))
        method = self._draw(st.sampled_from(["as_numpy", "shape", "name", "is_cpu", "from_dlpack"]))
        if method != "from_dlpack":
            self.do({"call": f"{path}.{method}"})
        else:
            # Only a tensor is imported, since NumPy's own capsules overflow Triton's stack.
            arguments = ["OUT", {"ref": path}]
            self.do({"call": "pb_utils.Tensor.from_dlpack", "args": arguments, "as": "imported"})
            self.do({"call": "imported.as_numpy"})

    def overwrite_array(self) -> None:
        """Changes the array that the latest tensor was built from, to see who shares its memory."""
        self.actions.append({"call": "array.fill", "args": [1]})

    def build_response(self) -> None:
        if self._responses and rarely(self._draw, 2):
            self.do({"value": {"ref": self._draw(st.sampled_from(self._responses))}})
        else:
            self.do({"response": self.response(), "as": self._new_response()})

    def response(self) -> Node:
        draw = self._draw
        if self._responses and rarely(draw, 2):
            return {"response": {"ref": draw(st.sampled_from(self._responses))}}
        names = st.sampled_from([*values.OUTPUTS, "UNDECLARED"])
        # The names are distinct, since two outputs of one name garble Triton's response.
        chosen = draw(st.just(["OUT"]) | st.lists(names, max_size=2, unique=True))
        spec: Node = {"outputs": {name: draw(values.any_tensor) for name in chosen}}
        if self._tensors and rarely(draw, 3):
            spec["outputs"] = {"any": {"ref": draw(st.sampled_from(self._tensors))}}
        if self._may_err() and rarely(draw, 6):
            spec["error"] = self._error()
        if self._state.features.response_parameters and rarely(draw, 4):
            spec["parameters"] = draw(values.parameters)
        return spec

    def end(self, may_fail: bool) -> None:
        """Ends the request with a final flag, a returned response or a failure of `execute`."""
        returns = self._style == "plain" or (self._style == "async" and not self._decoupled)
        # Triton crashes if a model that is not decoupled fails after a final flag.
        if may_fail and returns and (self._decoupled or not self.closed) and rarely(self._draw, 4):
            self._fail()
        elif self.closed:
            return
        elif not self._decoupled and self.responses_sent:
            self._send({}, final=True)
        elif not self._decoupled and returns and not self._draw(st.booleans()):
            self.do({"reply": self.response()})
        else:
            bare = self._decoupled and self._draw(st.booleans())
            self._send({} if bare else self.response(), final=True)

    def _send(self, spec: Node, final: bool) -> None:
        final |= bool(spec) and not (self._decoupled or self.flag_may_follow)
        final |= self._errors_are_final and ("error" in spec or "response" in spec)
        self.do({"send": {**spec, "final": True} if final else spec})
        allowed = self._decoupled or bool(spec) != bool(self.responses_sent)
        if allowed and not self.closed:
            self.responses_sent += bool(spec)
            self.closed = final

    def _fail(self) -> None:
        failures = [
            st.builds(lambda text: {"raise": text}, values.texts),
            st.builds(lambda value: {"return": value}, st.sampled_from(_BAD_RETURNS)),
            st.just({"send": {"final": False}, "uncaught": True}),
        ]
        # In a coroutine, `sys.exit` stops the event loop, and the instance hangs on any target.
        if self._style == "plain":
            failures.append(st.just({"call": "tools.exit", "args": [3], "uncaught": True}))
        self.actions.append(self._draw(st.one_of(failures)))
        self.failed = True

    def _may_err(self) -> bool:
        return True

    def _error(self) -> Node:
        error = {"message": self._draw(values.texts)}
        if self._draw(st.booleans()):
            error["code"] = self._draw(st.sampled_from(CODES))
        return error

    def _new_response(self) -> str:
        self._responses.append(f"response{len(self._responses) + 1}")
        return self._responses[-1]

    def _build_tensor(self) -> None:
        draw, name = self._draw, f"tensor{len(self._tensors) + 1}"
        array = draw(values.any_tensor)
        self.actions.append({"value": array, "as": "array"})
        layout = draw(st.sampled_from(["", "fortran_order", "every"])) if array["shape"] else ""
        if layout:
            arguments = [{"ref": "array"}, *[draw(st.sampled_from([2, -1]))] * (layout == "every")]
            self.actions.append({"call": f"tools.{layout}", "args": arguments, "as": "array"})
        arguments = [draw(st.sampled_from(values.OUTPUTS)), {"ref": "array"}]
        self.do({"call": "pb_utils.Tensor", "args": arguments, "as": name})
        self._tensors.append(name)
        self._has_array = True
        if rarely(draw, 4):
            self.overwrite_array()


@st.composite
def _one_move(draw: st.DrawFn, writer: ScriptWriter) -> None:
    """Each move is a strategy whose simplest value does nothing, so shrinking can drop any move."""
    if rarely(draw, 2):
        moves = writer.moves()
        moves[draw(st.integers(0, len(moves) - 1))]()
