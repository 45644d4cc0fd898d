"""Runs the steps of an ensemble.

Each request to the ensemble has a *run*, which makes a request (a *call*) to a step's model as soon
as all of that step's inputs are there. Tensors pass from step to step as descriptors of shared
memory, so their data is never copied. The run ends when no call is open.

A decoupled step can give a tensor many values. The n-th value of each tensor belongs to the n-th
*round*, and a later step is called once for each round in which it has all its inputs.

With `max_inflight_requests`, Triton blocks the thread that brought a step's last input until the
step has a free place. Nothing may block here. So the calls that this thread would have gone on to
send are kept in order, and sent when the first of them has been admitted.
"""

import json
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pbconform.host.core.findings import Findings
from pbconform.host.core.input_data import refusal
from pbconform.host.core.log import Log
from pbconform.host.core.model import Model, Scheduler
from pbconform.host.core.pacing import ModelBacklog, Pacing
from pbconform.host.core.request import Request
from pbconform.host.process.devices import Devices
from pbconform.host.schedulers.step_limit import PATIENCE_SECONDS, StepLimit
from pbconform.ipc.device import DeviceBlock
from pbconform.modelconfig import ModelConfig
from pbconform.modelconfig.declarations import dims_agree, own_dims
from pbconform.protocol import messages as m
from pbconform.protocol import parameters
from pbconform.protocol.errors import StatusError

Find = Callable[[str, int | None], Model]


@dataclass(frozen=True, eq=False, slots=True)
class _Step:
    model: str
    version: int | None
    inputs: dict[str, str]
    """Maps the model's names to the ensemble's, and so does `outputs`."""
    outputs: dict[str, str]
    reads: frozenset[str]
    limit: StepLimit


class _Sequence(NamedTuple):
    id: int | str
    flags: int


class _Value(NamedTuple):
    tensor: m.WireTensor | None
    """None for an optional input or an output that was left out."""
    batch_size: int
    """It is zero if the model that made the value does not batch."""
    sequence: _Sequence | None
    """It is None for an input of the ensemble."""


class EnsembleScheduler(Scheduler):
    def __init__(
        self,
        config: ModelConfig,
        find: Find,
        pacing: Pacing,
        log: Log,
        findings: Findings,
        devices: Devices | None,
    ) -> None:
        self.find, self.pacing, self.findings, self.devices = find, pacing, findings, devices
        self.runs: dict[Request, _Run] = {}
        self.batches = config.max_batch_size > 0
        self.inputs = [entry.name for entry in config.input]
        self.output_dims = {entry.name: own_dims(entry) for entry in config.output}
        places = config.ensemble_scheduling.max_inflight_requests
        self.steps = [
            _Step(
                step.model_name,
                None if step.model_version == -1 else step.model_version,
                dict(sorted(step.input_map.items())),
                dict(sorted(step.output_map.items())),
                frozenset(step.input_map.values()),
                StepLimit(pacing.loop, log, places, config.name, index),
            )
            for index, step in enumerate(config.ensemble_scheduling.step)
        ]
        readers = Counter(name for step in self.steps for name in step.inputs.values())
        readers.update(self.output_dims.keys())
        self.read_twice = {name for name, count in readers.items() if count > 1}

    def enqueue(self, request: Request) -> None:
        request.move("dispatch")
        run = self.runs[request] = _Run(self, request)
        run.start()

    def steps_for(self, outputs: list[str]) -> list[_Step]:
        """The steps that Triton runs when a client asks for only these outputs.

        Triton drops a step if each tensor that it writes is an output that was not requested, or
        has lost its last reader. That can drop too many: another step may still read an output
        that was not requested, and a requested output is needed although no step reads it.
        """
        spare = self.output_dims.keys() - outputs
        if not spare:
            return self.steps
        kept = self.steps.copy()
        writers = {tensor: step for step in kept for tensor in step.outputs.values()}
        in_demand = {step: len(step.outputs) for step in kept}
        while spare:
            unread: set[str] = set()
            for tensor in sorted(spare):
                # An input of the ensemble is charged to the first step.
                step = writers.get(tensor, self.steps[0])
                in_demand[step] -= 1
                if in_demand[step] == 0:
                    kept.remove(step)
                    unread |= step.reads.difference(*(other.reads for other in kept))
            spare = unread
        return kept


def steps_under_way(request: Request) -> list[Request]:
    """The open requests that an ensemble has made for this one. Other models make none."""
    scheduler = request.model.scheduler
    run = scheduler.runs.get(request) if isinstance(scheduler, EnsembleScheduler) else None
    return list(run.calls) if run else []


class _StepCall(Request):
    __slots__ = ("origin", "rows", "run", "sequence", "step", "unprocessed", "weight")

    origin: "_StepCall | None"
    """The nearest call before it that streams, which must wait when such calls pile up."""
    unprocessed: ModelBacklog | None
    """The open calls that have this one as their origin."""
    weight: int
    rows: int
    run: "_Run"
    sequence: _Sequence
    step: _Step

    def abandon(self) -> None:
        # A closed call is still in its run while its response waits for `preserve_ordering`.
        if not self.closed:
            super().abandon()
            self.run.forget(self)


class _Run:
    """One request on its way through the steps."""

    def __init__(self, scheduler: EnsembleScheduler, request: Request) -> None:
        self.calls: dict[_StepCall, None] = {}
        self._scheduler = scheduler
        self._request = request
        self._steps = scheduler.steps_for(request.inference.outputs)
        self._wanted = frozenset(request.inference.outputs)
        self._models: dict[_Step, Model] = {}
        self._rounds: Counter[str] = Counter()
        # What each step, and under None the client, has been given so far for each round.
        self._gathered: dict[tuple[_Step | None, int], dict[str, _Value]] = {}
        # Calls that have not been sent, by the step whose response made them ready. Those that
        # the client's inputs made ready are under None.
        self._unsent: dict[_Step | None, deque[_StepCall]] = {}
        # The steps that send from a thread of their own, so that a wait would not block `execute`.
        self._sending_aside: set[_Step] = set()
        self._failure: m.Failure | None = None
        self._prefixes = 0
        self._stalled = False

    def start(self) -> None:
        request, scheduler = self._request, self._scheduler
        given = {tensor.name: tensor for tensor in request.inference.inputs}
        request.inference.inputs = []
        rows = request.batch_size if scheduler.batches else 0
        try:
            for step in scheduler.steps:
                model = self._models[step] = scheduler.find(step.model, step.version)
                model.hold()
        except StatusError as error:
            self._fail(error)
        self._advance({name: _Value(given.get(name), rows, None) for name in scheduler.inputs})

    def forget(self, call: _StepCall) -> None:
        """A step that closes without its final flag leaves the client waiting, as on Triton."""
        if call in self.calls:
            self._remove(call)
            self._stalled = True
            self._advance({})

    def _take(self, call: _StepCall, result: m.Result | None, final: bool) -> None:
        values = {}
        if call.sent_aside:
            self._sending_aside.add(call.step)
        if result is not None and result.error is not None:
            self._fail(StatusError(result.error.code, result.error.message))
        elif result is not None:
            try:
                self._check_device_outputs(result)
                sequence = _sequence_of(result, call.sequence)
            except StatusError as error:
                self._fail(error)
            else:
                made = {tensor.name: tensor for tensor in result.outputs}
                for own, name in call.step.outputs.items():
                    values[name] = _Value(made.get(own), call.rows, sequence)
        if final:
            # The call is removed only afterwards. Otherwise the call that gets its place could be
            # refused, find no other call open, and end the run too early.
            call.step.limit.give_back()
            self._remove(call)
        self._advance(values, call.step, call.origin if final else call)
        if not final:
            # If the ensemble's reader is slow, it is the streaming step that has to wait for it.
            for backlog in self._request.held_by:
                backlog.hold(call)

    def _charge(self, call: _StepCall, origin: _StepCall) -> None:
        if origin.unprocessed is None:
            served = [self._request]
            origin.unprocessed = ModelBacklog(self._scheduler.pacing, served.copy)
        call.origin, call.weight = origin, m.weight_of(call.inference.inputs)
        origin.unprocessed.add(call.weight, origin)

    def _remove(self, call: _StepCall) -> None:
        del self.calls[call]
        if call.origin and call.origin.unprocessed:
            call.origin.unprocessed.take(call.weight)
        # The call is in a reference cycle with its `deliver`, so its tensors are freed by hand.
        call.inference.inputs = []

    def _check_device_outputs(self, result: m.Result) -> None:
        devices, name = self._scheduler.devices, self._request.model.name
        if devices and (problem := devices.past_the_pool(result)):
            self._scheduler.findings.add("crashes-triton", name, f"In '{name}', {problem}")
            raise StatusError("INTERNAL", problem)

    def _advance(
        self,
        values: dict[str, _Value],
        source: _Step | None = None,
        origin: _StepCall | None = None,
    ) -> None:
        calls, response = [], None
        for name in self._scheduler.read_twice.intersection(values):
            if (tensor := values[name].tensor) and isinstance(tensor.data, DeviceBlock):
                tensor.data.has_readers = True
        if self._failure is None:
            try:
                for step in self._steps:
                    for inputs in self._gather(step, step.reads, values):
                        calls.append(self._prepare(step, inputs))
            except StatusError as error:
                self._fail(error)
                calls = []
            else:
                for outputs in self._gather(None, self._wanted, values):
                    response = self._response(outputs)
            self._rounds.update(values.keys())
        if self._failure is not None:
            # Triton puts the ensemble's name before the error once more for each later response.
            self._prefixes += 1
        # All are counted before any is sent, since a step may answer at once.
        self.calls.update(dict.fromkeys(calls))
        if origin is not None:
            for call in calls:
                self._charge(call, origin)
        if not self.calls:
            self._finish(response)
        elif response is not None:
            self._request.respond(response, False)
        if source in self._unsent:
            self._unsent[source].extend(calls)
        elif calls:
            self._unsent[source] = deque(calls)
            self._work_off(source)

    def _work_off(self, source: _Step | None) -> None:
        unsent = self._unsent[source]
        while unsent:
            call = unsent.popleft()
            call.cancelled = self._request.cancelled
            if self._failure is not None:
                self._withdraw(call)
            elif call.step.limit.take(call.cancelled):
                self._send(call)
            else:
                self._note_self_blocking(call, source)
                call.step.limit.wait(partial(self._resume, call, source))
                return
        del self._unsent[source]

    def _resume(self, call: _StepCall, source: _Step | None) -> None:
        """Triton sends a call that has waited, even if the request has failed meanwhile."""
        self._send(call)
        self._work_off(source)

    def _send(self, call: _StepCall) -> None:
        try:
            call.model.enqueue(call)
        except StatusError as error:
            self._fail(error)
            call.step.limit.give_back()
            self._withdraw(call)

    def _withdraw(self, call: _StepCall) -> None:
        self._remove(call)
        if not self.calls:
            self._prefixes += 1
            self._finish(None)

    def _note_self_blocking(self, call: _StepCall, source: _Step | None) -> None:
        model, name = call.model, self._request.model.name
        is_own_source = source is not None and self._models[source] is model
        # With a dynamic batcher, Triton may leave the wait to a pool's thread.
        has_one_thread = model.instance_count == 1 and not model.config.HasField("dynamic_batching")
        if is_own_source and has_one_thread and source not in self._sending_aside:
            text = (
                f"In '{name}', one step of '{model.name}' feeds another that is at its "
                "max_inflight_requests. Triton waits for a place on the thread of the only "
                f"instance, which alone could free one, for {PATIENCE_SECONDS} s."
            )
            self._scheduler.findings.add("hangs-triton", name, text)

    def _gather(
        self, taker: _Step | None, names: frozenset[str], values: dict[str, _Value]
    ) -> list[dict[str, _Value]]:
        """Hand new values to a taker, and return the rounds that this completes."""
        complete = []
        for name in names.intersection(values):
            key = taker, self._rounds[name]
            gathered = self._gathered.setdefault(key, {})
            gathered[name] = values[name]
            if len(gathered) == len(names):
                complete.append(self._gathered.pop(key))
        return complete

    def _prepare(self, step: _Step, values: dict[str, _Value]) -> _StepCall:
        model, outer = self._models[step], self._request.inference
        batches = model.config.max_batch_size > 0
        inputs = []
        for entry in model.config.input:
            if entry.name in step.inputs:
                inputs += _fitted(values[step.inputs[entry.name]], entry.name, entry.dims, batches)
        sequence = next(
            (value.sequence for value in values.values() if value.sequence is not None),
            _Sequence(outer.correlation_id, outer.flags),
        )
        inference = m.Inference(
            inputs, list(step.outputs), outer.parameters, outer.id, *sequence, outer.timeout
        )

        def deliver(result: m.Result | None, final: bool) -> None:
            self._take(call, result, final)

        call = _StepCall(model, inference, deliver, "step", self._request, self._request.priority)
        call.needs_batch_check |= self._request.needs_batch_check
        call.run, call.step, call.sequence = self, step, sequence
        call.origin = call.unprocessed = None
        call.rows = call.batch_size if batches else 0
        return call

    def _response(self, values: dict[str, _Value]) -> m.Result:
        result, scheduler = m.Result([]), self._scheduler
        for name in self._request.inference.outputs:
            value = values[name]
            result.outputs += _fitted(value, name, scheduler.output_dims[name], scheduler.batches)
            if value.sequence and value.tensor and 0 not in value.tensor.shape:
                result.parameters = parameters.compact(
                    {
                        "sequence_id": value.sequence.id,
                        "sequence_start": bool(value.sequence.flags & m.SEQUENCE_START),
                        "sequence_end": bool(value.sequence.flags & m.SEQUENCE_END),
                    }
                )
        return result

    def _fail(self, error: StatusError) -> None:
        """The client hears of the last error, once the steps under way have ended."""
        self._failure, self._prefixes = m.Failure(error.code or "INTERNAL", error.message), 0

    def _note_pruning(self) -> None:
        name, scheduler = self._request.model.name, self._scheduler
        if dropped := [step.model for step in scheduler.steps if step not in self._steps]:
            text = (
                f"Triton drops steps of '{name}' ({', '.join(dropped)}) for a request that names "
                "only some of its outputs, though one is needed. Request all outputs."
            )
            scheduler.findings.add("step-pruned", name, text)

    def _finish(self, response: m.Result | None) -> None:
        request = self._request
        del self._scheduler.runs[request]
        self._gathered.clear()
        if not (response or self._failure or request.responses or request.model.decoupled):
            if not self._stalled:
                self._note_pruning()
            self._fail(
                refusal(
                    request.inference,
                    "unexpected deadlock, at least one output is not set while no more ensemble "
                    "steps can be made",
                )
            )
        if self._failure:
            prefix = f"in ensemble '{request.model.name}', " * max(self._prefixes, 1)
            self._failure.message = prefix + self._failure.message
        request.move("steps_end", self._failure is not None)
        if self._stalled:
            if response is not None:
                request.respond(response, False)
            request.abandon()
        else:
            request.respond(m.Result([], self._failure) if self._failure else response, True)
        for model in self._models.values():
            model.let_go()


def _fitted(value: _Value, name: str, dims: Sequence[int], batches: bool) -> list[m.WireTensor]:
    """The tensor, if there is one, with a batch dimension of 1 added or removed to fit `dims`."""
    tensor = value.tensor
    if tensor is None:
        return []
    shape = tensor.shape
    if batches and not value.batch_size and dims_agree(dims, shape):
        shape = (1, *shape)
    elif not batches and value.batch_size == 1 and not dims_agree(dims, shape):
        shape = shape[1:]
    return [m.WireTensor(name, tensor.dtype, shape, tensor.data)]


def _sequence_of(result: m.Result, inherited: _Sequence) -> _Sequence:
    """A step's response parameters can set the sequence for the steps after it."""
    if "sequence_" not in result.parameters:
        return inherited
    given = json.loads(result.parameters)
    if given.keys().isdisjoint(("sequence_id", "sequence_start", "sequence_end")):
        return inherited
    if isinstance(given.get("sequence_id"), bool):
        raise StatusError(
            "INVALID_ARG",
            "expected parameter 'sequence_id' to be TRITONSERVER_PARAMETER_INT or "
            "TRITONSERVER_PARAMETER_STRING",
        )
    flags = 0
    for key, flag in (("sequence_start", m.SEQUENCE_START), ("sequence_end", m.SEQUENCE_END)):
        if not isinstance(given.get(key, False), bool):
            raise StatusError(
                "INVALID_ARG", f"expect parameter '{key}' to be TRITONSERVER_PARAMETER_BOOL"
            )
        flags |= flag if given.get(key) else 0
    return _Sequence(given.get("sequence_id", inherited.id), flags)
