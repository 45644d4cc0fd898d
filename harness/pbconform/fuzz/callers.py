"""Draws the scripts at the two ends of a BLS call.

A `Caller` is the script of a client's request, which may call other models, and may be cancelled.
A `Callee` is the script of a request that a caller makes. As in `scripts`, both avoid what is known
to break Triton.
"""

from collections.abc import Callable

from hypothesis import strategies as st

from pbconform.fuzz import values
from pbconform.fuzz.scripts import ScriptWriter
from pbconform.fuzz.values import Node, rarely

styles = st.sampled_from(["plain", "async", "thread"])

_OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "request_id": values.texts,
        "correlation_id": st.integers(0, 2**64 - 1) | values.words,
        "flags": st.integers(0, 3),
        "timeout": st.sampled_from([0, 60_000_000]),
        "model_version": st.sampled_from([-1, 1]),
    },
)


class Callee(ScriptWriter):
    flag_may_follow = False

    def _may_err(self) -> bool:
        return self._state.features.full_bls_streams or not self._decoupled

    def _error(self) -> Node:
        error = super()._error()
        return error if self._state.features.full_bls_streams else {"message": error["message"]}

    def finish(self) -> None:
        # Older backends hang on an error that follows a response.
        self.end(may_fail=self._may_err() or self.closed or not self.responses_sent)


class Caller(ScriptWriter):
    def moves(self) -> list[Callable[[], None]]:
        moves = [*super().moves(), self.call, self.in_threads]
        # Triton forbids `is_cancelled` after the final flag, and reading a stream needs it too.
        return moves if self.closed else [*moves, self.read_stream, self.ask_cancelled]

    def ask_cancelled(self) -> None:
        self.do({"call": self._draw(st.sampled_from(["request", "sender"])) + ".is_cancelled"})

    def await_cancellation(self) -> None:
        self.actions.append({"signal": "cancel now"})
        self.actions.append({"call": "request.is_cancelled", "until": True})

    def send_late(self) -> None:
        """Adds a thread that sends after the request has ended."""
        specs = [{"outputs": {"OUT": [1]}}, {"final": True}, {"outputs": {}, "final": True}]
        chosen = self._draw(st.lists(st.sampled_from(specs), min_size=1, max_size=2))
        sends = [self.note({"send": spec}, "late") for spec in chosen]
        self.actions.insert(0, {"background": [{"wait": "request over"}, *sends]})

    def call(self) -> None:
        self.do({"bls": self._bls(streaming=False), "as": self._new_response()})

    def in_threads(self) -> None:
        """Makes calls side by side, with at most one send, since two garble Triton's stream."""
        branches = []
        for _ in range(self._draw(st.integers(1, 3))):
            call = {"bls": self._bls(streaming=False)}
            branches.append([self.note(call, f"thread {len(self._state.notes) + 1}")])
        if self._draw(st.booleans()):
            self.send()
            branches.append([self.actions.pop()])
        self.actions.append({"together": branches})

    def read_stream(self) -> None:
        self.do({"bls": self._bls(streaming=True), "as": "stream"})
        uses: list[Node] = [{"next": "stream"}, {"drain": "stream"}]
        if self._state.features.full_bls_streams:
            uses.append({"call": "stream.cancel"})
        if self._draw(st.booleans()):
            self._use_stream({"next": "stream", "as": self._new_response()})
        # The stream is always read to its end, since Triton leaks an iterator dropped earlier.
        for use in (*self._draw(st.lists(st.sampled_from(uses), max_size=3)), uses[1]):
            self._use_stream(use)

    def _use_stream(self, action: Node) -> None:
        self.do(action)
        # Triton's stub can corrupt its heap if its clean-up thread is the last to hold a finished
        # iterator. That thread also answers this call, but only after it has let go.
        self.actions.append({"call": "request.is_cancelled"})

    def _bls(self, streaming: bool) -> Node:
        draw = self._draw
        decoupled = streaming != rarely(draw, 8)
        spec: Node = {"model": "actor_decoupled" if decoupled else "actor"}
        spec |= values.contents(draw, values.parameters)
        if self._inputs and rarely(draw, 2):
            spec["inputs"] = {name: {"ref": f"inputs.{name}"} for name in self._inputs}
        if rarely(draw, 4):
            spec["options"] = draw(_OPTIONS)
        if streaming:
            spec["decoupled"] = True
        may_await = self._state.features.awaited_streams or not streaming
        if self._style == "async" and draw(st.booleans()) and may_await:
            spec["awaited"] = True
        # On Triton a second refused stream takes the error of one that has not been read yet.
        may_be_flawed = not (streaming and self._state.has_refused_stream)
        if (decoupled and not streaming) or (rarely(draw, 8) and may_be_flawed):
            self._add_flaw(spec)
            self._state.has_refused_stream |= streaming
            self._state.leaves_memory |= streaming
            return {**spec, "script": [{"reply": {}}]}
        style = draw(styles)
        callee = Callee(self._state, "callee", decoupled, style, spec)
        callee.act(most=3)
        callee.finish()
        self._state.leaves_memory |= streaming and (callee.failed or not decoupled)
        return {**spec, "style": style, "script": callee.actions}

    def _add_flaw(self, spec: Node) -> None:
        flaw = self._draw(st.sampled_from(["model", "version", "contents"]))
        if flaw == "model":
            spec["model"] = "nobody"
        elif flaw == "version":
            spec["options"] = {"model_version": 2}
        else:
            values.add_flaw(self._draw, spec)
