"""Steps that send requests and read their replies."""

from collections.abc import Iterator
from itertools import count
from typing import Any, Literal

from msgspec import field

from pbconform.cases.scene import Scene, require
from pbconform.cases.scripts import Action, ResponseSpec, Script, Style, json_input
from pbconform.cases.setup import Tensors
from pbconform.cases.steps.base import Step
from pbconform.cases.steps.expectations import ExpectedReply, Keys, show_reply
from pbconform.cases.steps.regions import PlaceSpec
from pbconform.cases.tensors import TensorValue, to_input
from pbconform.protocol.client import Input, Request, Response
from pbconform.protocol.errors import DeadlineError
from pbconform.protocol.parameters import Value
from pbconform.protocol.probes import count_pending
from pbconform.protocol.results import Mismatch
from pbconform.targets.interface import Call, wait_until
from pbconform.text.yaml_files import Mistake, nearest

Then = Literal["end", "more", "silence"]

# Nothing signals silence, so a step waits this long. A reply on its way takes about a millisecond.
_SILENCE_SECONDS = 0.2

_BATCHED = "_batched"
_CALLERS = {False: "caller", True: "caller_decoupled"}
_NEEDS = {"headers": "grpc", "inputs_in": "shared-memory", "outputs_in": "shared-memory"}
_serials = count()


class Sending(Step, kw_only=True):
    """The base of the steps that send a request to the model that their verb names."""

    names_model = True

    inputs: dict[str, TensorValue] = {}
    outputs: list[str] = []
    parameters: dict[str, Value] = {}
    request_id: str = ""
    version: int | None = None
    name: str = field(default="", name="as")
    script: Script | None = None
    style: Style = "plain"
    route: Literal["direct", "bls"] = "direct"
    batching: Literal["alone", "batch"] = "alone"
    company: Literal["alone", "batch"] | None = None
    """The earlier name of `batching`, which stored files still use."""
    rows: int = 0
    headers: dict[str, str] = {}
    inputs_in: dict[str, PlaceSpec] = {}
    outputs_in: dict[str, PlaceSpec] = {}

    def parse_parts(self) -> None:
        # An instance's own `needs` hides its class's.
        vars(self)["needs"] = (*self.needs, *(n for k, n in _NEEDS.items() if k in self.written))
        if strangers := self.inputs_in.keys() - self.inputs.keys():
            raise Mistake(self.line("inputs_in"), f"'{min(strangers)}' is not among the inputs")
        for key in ("style", "route", "batching", "company", "rows"):
            if key in self.written and self.script is None:
                raise Mistake(self.line(key), f"'{key}' is for a request with a script")
        if self.company and "batching" in self.written:
            raise Mistake(self.line("company"), "'company' is the earlier name of 'batching'")
        self.batching = self.company or self.batching
        for key in ("expect", "then"):
            if self.name and key in self.written:
                text = f"a request with 'as' is left running; put '{key}' in a 'receive' step"
                raise Mistake(self.line(key), text)

    def implied_models(self) -> list[str]:
        batched = [getattr(self, self.verb) + _BATCHED] if self.batching == "batch" else []
        return [*batched, _CALLERS[self.verb != "infer"]] if self.route == "bls" else batched

    def start(self, scene: Scene, model: str, streaming: bool, stop_on_error: bool = False) -> Call:
        request = self.request(scene, model, streaming)
        request.stop_on_error = stop_on_error
        call = scene.calls[self.name or str(next(_serials))] = scene.session.submit(request)
        if self.name:
            scene.unread[call] = self.name, self.line()
        return call

    def request(self, scene: Scene, model: str, streaming: bool) -> Request:
        rows = self.rows
        if self.batching == "batch":
            model, rows = model + _BATCHED, 1
            self._start_companion(scene, model)
        request = Request(
            model,
            inputs_of(self, scene, model, self.version, self.inputs),
            [*self.outputs, *(name for name in self.outputs_in if name not in self.outputs)],
            self.parameters,
            self.request_id,
            self.version,
            streaming,
            output_places={name: at.find(self, scene) for name, at in self.outputs_in.items()},
            headers=self.headers,
        )
        for given in request.inputs:
            if given.name in self.inputs_in:
                self.inputs_in[given.name].put(self, scene, given)
        if self.script is not None:
            envelope = self._envelope(scene, self.script)
            if self.route == "bls":
                relay = {"model": model, "rows": rows, "decoupled": streaming, "envelope": envelope}
                style = "thread" if streaming else "plain"
                envelope = scene.board.envelope(style=style, script=[{"relay": relay}])
                request.model, rows = _CALLERS[streaming], 0
            request.inputs.append(json_input("SCRIPT", envelope, rows))
        return request

    def _envelope(self, scene: Scene, script: Script) -> dict[str, Any]:
        # The serial number orders a batch, whose requests may overtake each other on the way.
        return scene.board.envelope(style=self.style, script=script, serial=next(_serials))

    def _start_companion(self, scene: Scene, model: str) -> None:
        reply = Action(reply=ResponseSpec(outputs={"OUT": [{"ref": "batch_size"}]}))
        script = json_input("SCRIPT", self._envelope(scene, [reply]), rows=1)
        streaming = "streaming" in scene.capabilities
        call = scene.session.submit(Request(model, [script], streaming=streaming))
        scene.calls[str(next(_serials))] = call
        scene.companions.append((call, self.line("company" if self.company else "batching")))


def inputs_of(
    step: Step, scene: Scene, model: str, version: int | None, given: Tensors, at: Keys = ()
) -> list[Input]:
    """Convert a step's inputs to the types that the model declares. `at` leads to their key."""
    inputs = []
    for name, value in given.items():
        try:
            inputs.append(to_input(name, value, scene.server.dtype(model, version, name)))
        except ValueError as error:
            raise Mistake(step.line(*at, "inputs", name), f"input {name}: {error}") from None
    return inputs


def check_companions(scene: Scene) -> None:
    """Require an answer to each request that was sent to fill a batch, whatever the other did."""
    while scene.companions:
        call, line = scene.companions.pop()
        reply = scene.next_reply(call, "the answer to the other request of the batch")
        if not isinstance(reply, Response) or reply["OUT"].tolist() != [2]:
            wanted = "a response that reports a batch of 2"
            require([Mismatch(line, "the other request of the batch", wanted, show_reply(reply))])


def _read(
    step: Step, scene: Scene, call: Call, expected: list[tuple[Keys, ExpectedReply]], then: Then
) -> Iterator[Mismatch]:
    for number, (at, wanted) in enumerate(expected, start=1):
        what = f"reply {number}" if len(at) > 1 else "the reply"
        reply = scene.next_reply(call, what)
        found = list(wanted.compare(reply, what, scene, step, at))
        yield from found
        # What should follow a reply of the wrong kind may never come.
        if reply is None or (found and isinstance(reply, Response) == bool(wanted.error)):
            return
    what = f"after {len(expected)} replies"
    if then == "end" and (reply := scene.next_reply(call, f"the end {what}")) is not None:
        yield Mismatch(step.line("expect"), what, "the end", show_reply(reply))
    elif then == "silence":
        try:
            reply = call.next(_SILENCE_SECONDS)
        except DeadlineError:
            return
        yield Mismatch(step.line("then"), what, "silence", show_reply(reply))


def check_all_read(scene: Scene) -> None:
    """Refuse a case that never reads a named request, unless a step has ended the server."""
    if scene.unread and (scene.discarded or not scene.ended_server):
        name, line = next(iter(scene.unread.values()))
        text = f"the reply to '{name}' is never read, so any would pass; 'receive' or 'cancel' it"
        raise Mistake(line, text)


def _check_something_is_read(step: "StreamStep | Receive") -> None:
    if step.expect == [] and step.then == "more":
        text = "no replies and 'then: more' match anything, so this checks nothing"
        raise Mistake(step.line("expect"), text)


def _located(expect: ExpectedReply | list[ExpectedReply]) -> list[tuple[Keys, ExpectedReply]]:
    if isinstance(expect, list):
        return [(("expect", index), reply) for index, reply in enumerate(expect)]
    return [(("expect",), expect)]


class Infer(Sending, kw_only=True):
    verb = "infer"
    infer: str
    expect: ExpectedReply = field(default_factory=ExpectedReply)

    def run(self, scene: Scene) -> None:
        call = self.start(scene, self.infer, streaming=False)
        if not self.name:
            require(_read(self, scene, call, _located(self.expect), "more"))


class StreamStep(Sending, kw_only=True):
    verb = "stream"
    needs = ("streaming",)
    stream: str
    stop_on_error: bool = False
    expect: list[ExpectedReply] | None = None
    then: Then = "end"

    def parse_parts(self) -> None:
        super().parse_parts()
        if self.expect is None and not self.name:
            raise Mistake(self.line(), "'stream' needs 'expect' or 'as', or it checks nothing")
        _check_something_is_read(self)

    def run(self, scene: Scene) -> None:
        call = self.start(scene, self.stream, streaming=True, stop_on_error=self.stop_on_error)
        if self.expect is not None:
            require(_read(self, scene, call, _located(self.expect), self.then))
            check_companions(scene)


def named_call(step: Step, scene: Scene, name: str) -> Call:
    if name not in scene.calls:
        names = [name for name in scene.calls if not name.isdigit()]
        raise Mistake(step.line(), f"no request was started as '{name}'; {nearest(name, names)}")
    return scene.calls[name]


def take_call(step: Step, scene: Scene, name: str) -> Call:
    """The named call, for a step that reads it or gives it up."""
    call = named_call(step, scene, name)
    scene.unread.pop(call, None)
    return call


class Receive(Step, kw_only=True):
    verb = "receive"
    receive: str
    expect: ExpectedReply | list[ExpectedReply]
    then: Then = "end"

    def parse_parts(self) -> None:
        _check_something_is_read(self)

    def run(self, scene: Scene) -> None:
        call = take_call(self, scene, self.receive)
        require(_read(self, scene, call, _located(self.expect), self.then))


class Cancel(Step, kw_only=True):
    verb = "cancel"
    needs = ("streaming",)
    cancel: str

    def run(self, scene: Scene) -> None:
        take_call(self, scene, self.cancel).cancel()


class Enqueue(Sending, kw_only=True):
    """Sends a request that has to wait, and goes on once the server counts it as pending.

    The request goes on a stream. A server reads all streams on one thread, so the next request
    cannot overtake this one between being counted and being queued.
    """

    verb = "enqueue"
    needs = ("metrics", "streaming")
    enqueue: str
    name: str = field(name="as")

    def parse_parts(self) -> None:
        super().parse_parts()
        self.request_id = self.request_id or self.name

    def run(self, scene: Scene) -> None:
        before = self._pending(scene)
        self.start(scene, self.enqueue, streaming=True)
        scene.wait_for(
            lambda timeout: wait_until(lambda: self._pending(scene) > before, timeout),
            f"'{self.name}' was not counted as pending",
        )

    def _pending(self, scene: Scene) -> float:
        return count_pending(scene.session.metrics(), self.enqueue)
