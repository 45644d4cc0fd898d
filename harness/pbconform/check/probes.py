"""The requests with which one loaded model is tried.

An error alone proves nothing, because made-up data may mean nothing to the model. A probe fails
only if the error shows a flaw that no data excuses (which `blame` decides), if the data is the
user's own, or if the model has accepted the same data in another form.

So `single` runs first, and looks for requests that the model accepts. Each later probe changes one
thing about such a request: it has two rows, shares a batch, lacks an optional input, is part of a
sequence or follows a cancellation. If the model could have a good reason to reject that change, the
probe gives a warning rather than a failure. A model that accepts nothing is "not exercised", and
gets no later probes.

The answer to each lone request passes through `_judged`, which raises `Flawed` if it shows a
certain flaw, and `CrashError` if a stub has died. Those, like findings and hangs, are reported by
`run`, which calls the probes.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any, Literal

import numpy as np

from pbconform.api import Server, Stream
from pbconform.api.server import DEAD_STUB
from pbconform.check.blame import Blame, loaded_config
from pbconform.check.samples import FILLINGS, Sample, make_up
from pbconform.modelconfig import ModelConfig
from pbconform.protocol.client import Response
from pbconform.protocol.errors import CrashError, InferenceError
from pbconform.protocol.findings import Flaw

Outcome = Literal["ok", "warning", "failed", "not exercised", "skipped", "stood in"]
ProbeResult = tuple[Outcome, str] | tuple[Outcome, str, str]
"""An outcome and a summary of one line, followed by details if there are any."""
Replies = list[Response]

# A stream of made-up data may have no end.
_MOST_RESPONSES = 1000
# An accepted request is repeated this often, or for this long. That shows whether its answer is
# always the same, and whether the model keeps every request's tensors or only the latest.
_REPEATS = 4
_REPEAT_SECONDS = 1.0
_TRITONS_PREFIX = re.compile(r"Failed to process the request\(s\) for model '.*?', message: ")


class Flawed(Exception):
    """The model has a mistake that no data would avoid. It carries a summary and details."""


class Probes:
    def __init__(
        self, server: Server, repository: Path, model: str, version: int, samples: list[Sample]
    ) -> None:
        self._server, self._model, self._version = server, model, version
        self._config = config = loaded_config(server, model, version)
        self._samples = samples
        self._streams = config.model_transaction_policy.decoupled
        self._required = {entry.name for entry in config.input if not entry.optional}
        self._sequenced = _sequence_models(server, config)
        self._batches = config.max_batch_size > 0 and config.HasField("dynamic_batching")
        delay = config.dynamic_batching.max_queue_delay_microseconds / 1e6
        self._long_delay = self._batches and delay >= server.timeout
        """Whether its batcher would hold a lone request past our timeout, which is no fault."""
        self._accepted: list[tuple[Sample, Replies]] = []
        self._blame = Blame(server, repository, model)
        self._flaws_met: list[tuple[Flaw | None, str]] = []
        """The flaw that each request has met, if any, with the text that shows it."""
        self._is_deterministic = True
        """Whether the same request has always had the same answer."""

    @property
    def exercised(self) -> bool:
        is_flawed = any(flaw and flaw.excuse == "none" for flaw, _ in self._flaws_met)
        return bool(self._accepted) and not is_flawed

    def later(self) -> dict[str, Callable[[], ProbeResult]]:
        """Return, by name, the probes that apply to this model once `single` has passed."""
        config = self._config
        applying = {
            "several rows": (self.rows, config.max_batch_size > 1 and not self._sequenced),
            "batch": (self.batch, config.max_batch_size > 1 and self._batches),
            "optional inputs": (self.optional, len(self._required) < len(config.input)),
            "sequence": (self.sequence, self._sequenced),
            "cancellation": (self.cancellation, not self._sequenced),
        }
        return {name: probe for name, (probe, applies) in applying.items() if applies}

    def single(self) -> ProbeResult:
        errors = []
        for sample in self._samples or self._made_up():
            answer = self._send(sample)
            if isinstance(answer, InferenceError) and sample.line:
                return "failed", f"the sample on line {sample.line}: {_gist(answer)}", str(answer)
            if isinstance(answer, InferenceError):
                errors.append(answer)
            else:
                self._accepted.append((sample, answer))
            if sum(any(replies) for _, replies in self._accepted) == 2 and not self._samples:
                break
        # The later probes start from the first, which should be one that gave some output.
        self._accepted.sort(key=lambda accepted: not any(accepted[1]))
        if not self._accepted:
            if flaw := self._blame.lasting([flaw for flaw, _ in self._flaws_met]):
                details = next(text for met, text in self._flaws_met if met == flaw)
                return "failed", flaw.summary, details
            return "not exercised", f"it rejects made-up data; give --samples ({_gist(errors[0])})"
        sample, replies = self._accepted[0]
        deadline = monotonic() + _REPEAT_SECONDS
        for _ in range(_REPEATS):
            self._is_deterministic &= _alike(self._send(sample), replies)
            if monotonic() > deadline:
                break
        if self._config.output and not (self._samples or any(replies)):
            return "not exercised", "it gives no output for made-up data; give --samples"
        source = f"{len(self._samples)} sample(s)" if self._samples else "made-up data"
        streamed = f", {len(replies)} response(s)" if self._streams else ""
        return "ok", source + streamed

    def rows(self) -> ProbeResult:
        sample = self._accepted[0][0]
        doubled = {name: array[[0, 0]] for name, array in sample.inputs.items()}
        answer = self._send(replace(sample, inputs=doubled))
        if isinstance(answer, InferenceError):
            return "warning", f"it rejects a request of 2 rows ({_gist(answer)})"
        for name, array in () if self._streams else answer[0].items():
            if array.shape[:1] != (2,):
                return "warning", f"for 2 rows, output '{name}' has the shape {list(array.shape)}"
        return "ok", "2 rows in one request"

    def batch(self) -> ProbeResult:
        first = self._accepted[0]
        second = next((a for a in self._accepted[1:] if _layout(a) == _layout(first)), first)
        chosen = [first, second]
        if any(len(replies) == _MOST_RESPONSES for _, replies in chosen):
            return "skipped", "its stream is too long"
        try:
            answers = self._server.batch(
                self._model,
                [sample.inputs for sample, _ in chosen],
                parameters=[sample.parameters for sample, _ in chosen],
                version=self._version,
            )
        except ValueError as error:
            return "skipped", str(error)
        except InferenceError as error:
            return "failed", f"requests that pass alone fail together: {_gist(error)}", str(error)
        for answer, (_, alone) in zip(answers, chosen, strict=True):
            if self._is_deterministic and not _alike(answer if self._streams else [answer], alone):
                return "warning", "a request gets another answer in a batch than alone"
        return "ok", "2 requests in one execute"

    def optional(self) -> ProbeResult:
        sample = max((sample for sample, _ in self._accepted), key=lambda s: len(s.inputs))
        if not (present := [name for name in sample.inputs if name not in self._required]):
            return "skipped", "it was given, or accepted, no request that has any"
        choices = dict.fromkeys([*((name,) for name in present), tuple(present)])
        rejected = []
        for left_out in choices:
            inputs = {name: array for name, array in sample.inputs.items() if name not in left_out}
            # Triton itself refuses a request without inputs to a model that batches.
            if not inputs and self._config.max_batch_size:
                continue
            answer = self._send(replace(sample, inputs=inputs))
            if isinstance(answer, InferenceError):
                rejected.append(f"without {', '.join(left_out)}: {_gist(answer)}")
                # The model has used the None that get_input_tensor_by_name gave it.
                if "'NoneType' object" in answer.message:
                    return "failed", rejected[-1], str(answer)
        return ("warning", rejected[0]) if rejected else ("ok", f"{', '.join(present)} left out")

    def sequence(self) -> ProbeResult:
        sample, sequence = self._accepted[0][0], self._server.sequence(self._model, self._new_id())
        for step in range(3):
            options = {"parameters": sample.parameters, "version": self._version}
            stream = sequence.stream(sample.inputs, end=step == 2, **options)
            if isinstance(answer := self._judged(_read(stream)), InferenceError):
                if step < 2:
                    _read(sequence.stream(sample.inputs, end=True, **options))
                return "warning", f"it rejects request {step + 1} of a sequence ({_gist(answer)})"
        return "ok", "start, middle and end"

    def cancellation(self) -> ProbeResult:
        if self._config.HasField("ensemble_scheduling"):
            return "skipped", "Triton does not tell an ensemble's running step of one"
        if self._streams and self._long_delay:
            return "skipped", "its queue delay is longer than the timeout"
        sample, server = self._accepted[0][0], self._server
        request = server.request(self._model, sample.inputs, **self._options(sample))
        request.streaming = True
        server.session.client.submit_cancelled(request)
        if self._streams and self._accepted[0][1]:
            _read(server.stream(self._model, sample.inputs, **self._options(sample)), 1)
        if isinstance(answer := self._send(sample), InferenceError):
            return "failed", f"it fails after a cancellation: {_gist(answer)}", str(answer)
        return "ok", "before execute, and within a stream" if self._streams else "before execute"

    def _made_up(self) -> list[Sample]:
        """Make requests with every input, then with only the required ones.

        The second kind is for a model whose optional inputs exclude each other.
        """
        entries, rows = list(self._config.input), min(self._config.max_batch_size, 1)
        required = [entry for entry in entries if not entry.optional]
        choices = [entries, required] if required != entries else [entries]
        return [Sample(make_up(some, filling, rows)) for some in choices for filling in FILLINGS]

    def _send(self, sample: Sample) -> Replies | InferenceError:
        return self._judged(self._answer_to(sample))

    def _judged(self, answer: Replies | InferenceError) -> Replies | InferenceError:
        # No data excuses a dead stub, and Triton never restarts one.
        if isinstance(answer, InferenceError) and (died := DEAD_STUB.search(answer.message)):
            raise CrashError(died[0])
        flaw, traceback = self._blame.flaw_behind(answer) or (None, "")
        details = str(answer) if isinstance(answer, InferenceError) else traceback
        self._flaws_met.append((flaw, details))
        if flaw and flaw.excuse == "none":
            raise Flawed(flaw.summary, details)
        if not flaw or isinstance(answer, InferenceError) or any(answer):
            return answer
        return InferenceError(None, f"it answers with no output, after {flaw.summary}")

    def _answer_to(self, sample: Sample) -> Replies | InferenceError:
        server, options = self._server, self._options(sample)
        # `batch` reads every response, so it is avoided for a stream, which may have no end.
        if not self._batches or (self._streams and not self._long_delay):
            return _read(server.stream(self._model, sample.inputs, **options))
        try:
            # A batch of one does not wait out the queue's delay.
            replies = server.batch(self._model, [sample.inputs], **options)
            return list(replies[0]) if self._streams else replies
        except InferenceError as error:
            return error

    def _options(self, sample: Sample) -> dict[str, Any]:
        whole = {"sequence_start": True, "sequence_end": True}
        flags = {"sequence_id": self._new_id(), **whole} if self._sequenced else {}
        return {"parameters": sample.parameters | flags, "version": self._version}

    def _new_id(self) -> int | str:
        return self._server.sequence(self._sequenced[0]).id


def _sequence_models(server: Server, config: ModelConfig) -> list[str]:
    """Return the model, or those of its steps, whose requests need a sequence id."""
    if config.HasField("sequence_batching") and not config.sequence_batching.iterative_sequence:
        return [config.name]
    steps = (loaded_config(server, step.model_name) for step in config.ensemble_scheduling.step)
    return [name for step in steps for name in _sequence_models(server, step)]


def _read(stream: Stream, limit: int = _MOST_RESPONSES) -> Replies | InferenceError:
    try:
        return list(islice(stream, limit))
    except InferenceError as error:
        return error
    finally:
        stream.cancel()


def _layout(accepted: tuple[Sample, Replies]) -> object:
    return {name: array.shape for name, array in accepted[0].inputs.items()}


def _alike(answer: Replies | InferenceError, other: Replies) -> bool:
    if isinstance(answer, InferenceError) or [*map(list, answer)] != [*map(list, other)]:
        return False
    pairs = [(one[name], two[name]) for one, two in zip(answer, other, strict=True) for name in one]
    return all(
        # Arithmetic on a batch may round differently.
        np.allclose(one, two, rtol=1e-2, atol=1e-4, equal_nan=True)
        if one.dtype.kind == two.dtype.kind == "f" and one.shape == two.shape
        else np.array_equal(one, two)
        for one, two in pairs
    )


def _gist(error: InferenceError) -> str:
    """Return the first line of the model's own words, without Triton's around them."""
    return _TRITONS_PREFIX.sub("", error.message).strip().partition("\n")[0][:200]
