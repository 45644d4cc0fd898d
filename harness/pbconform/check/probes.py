"""The requests with which one loaded model is tried.

An error alone proves nothing, because the data may mean nothing to the model. A probe fails only
where the error shows a flaw that no data excuses, where the model has taken the same data in
another form, or where the data is the user's.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from pbconform.api import Server, Stream
from pbconform.api.server import DEAD_STUB
from pbconform.check.blame import Blame
from pbconform.check.made_up import FILLINGS, make_up
from pbconform.check.results import Outcome
from pbconform.check.samples import Sample
from pbconform.protocol.client import Response
from pbconform.protocol.errors import CrashError, InferenceError
from pbconform.protocol.findings import Flaw

Verdict = tuple[Outcome, str] | tuple[Outcome, str, str]
Replies = list[Response]

# A stream of made-up data may have no end.
_MOST_RESPONSES = 1000
# Enough to tell tensors that pile up from the latest one being kept, and chance from a rule.
_REPEATS = 4
_REPEAT_SECONDS = 1.0


class Flawed(Exception):
    """The model has a mistake that other data would not mend."""

    def __init__(self, summary: str, details: str) -> None:
        super().__init__(summary, details)
        self.summary, self.details = summary, details


class Probes:
    def __init__(
        self, server: Server, repository: Path, model: str, version: int, samples: list[Sample]
    ) -> None:
        self._server, self._model, self._version = server, model, version
        self._config = config = server.config(model, version)
        self._samples = samples
        self._streams = config.get("model_transaction_policy", {}).get("decoupled", False)
        self._required = {entry["name"] for entry in config["input"] if not entry["optional"]}
        self._sequenced = _sequence_models(server, config)
        delay = config.get("dynamic_batching", {}).get("max_queue_delay_microseconds", 0) / 1e6
        self._patient = config["max_batch_size"] > 0 and delay >= server.timeout
        """Its batcher would hold a lone request past the deadline, which is no fault."""
        self._accepted: list[tuple[Sample, Replies]] = []
        self._blame = Blame(server, repository, model)
        self._met: list[tuple[Flaw | None, str]] = []
        """The flaw that each request has met, if any, with the text that shows it."""
        self._is_flawed = False
        self._steady = True
        """The same request has always had the same answer."""

    @property
    def exercised(self) -> bool:
        return bool(self._accepted) and not self._is_flawed

    def later(self) -> dict[str, Callable[[], Verdict]]:
        """Those that build on a request which `single` has found the model to accept."""
        config = self._config
        applying = {
            "several rows": (self.rows, config["max_batch_size"] > 1 and not self._sequenced),
            "batch": (self.batch, config["max_batch_size"] > 1 and "dynamic_batching" in config),
            "optional inputs": (self.optional, len(self._required) < len(config["input"])),
            "sequence": (self.sequence, self._sequenced),
            "cancellation": (self.cancellation, not self._sequenced),
        }
        return {name: probe for name, (probe, applies) in applying.items() if applies}

    def single(self) -> Verdict:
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
        self._accepted.sort(key=lambda accepted: not any(accepted[1]))
        if not self._accepted:
            if flaw := self._blame.lasting([flaw for flaw, _ in self._met]):
                return "failed", flaw.summary, next(text for met, text in self._met if met == flaw)
            return "not exercised", f"it rejects made-up data; give --samples ({_gist(errors[0])})"
        sample, replies = self._accepted[0]
        deadline = monotonic() + _REPEAT_SECONDS
        for _ in range(_REPEATS):
            self._steady &= _alike(self._send(sample), replies)
            if monotonic() > deadline:
                break
        if self._config["output"] and not (self._samples or any(replies)):
            return "not exercised", "it gives no output for made-up data; give --samples"
        source = f"{len(self._samples)} sample(s)" if self._samples else "made-up data"
        streamed = f", {len(replies)} response(s)" if self._streams else ""
        return "ok", source + streamed

    def rows(self) -> Verdict:
        sample = self._accepted[0][0]
        doubled = {name: array[[0, 0]] for name, array in sample.inputs.items()}
        answer = self._send(replace(sample, inputs=doubled))
        if isinstance(answer, InferenceError):
            return "warning", f"it rejects a request of 2 rows ({_gist(answer)})"
        for name, array in () if self._streams else answer[0].items():
            if array.shape[:1] != (2,):
                return "warning", f"for 2 rows, output '{name}' has the shape {list(array.shape)}"
        return "ok", "2 rows in one request"

    def batch(self) -> Verdict:
        first = self._accepted[0]
        chosen = [
            first,
            next((a for a in self._accepted[1:] if _layout(a) == _layout(first)), first),
        ]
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
            if self._steady and not _alike(answer if self._streams else [answer], alone):
                return "warning", "a request gets another answer in a batch than alone"
        return "ok", "2 requests in one execute"

    def optional(self) -> Verdict:
        sample = max((sample for sample, _ in self._accepted), key=lambda s: len(s.inputs))
        if not (present := [name for name in sample.inputs if name not in self._required]):
            return "skipped", "it was given, or accepted, no request that has any"
        choices = dict.fromkeys([*((name,) for name in present), tuple(present)])
        rejected = []
        for left_out in choices:
            inputs = {name: array for name, array in sample.inputs.items() if name not in left_out}
            # Triton itself refuses a request without inputs to a model that batches.
            if not inputs and self._config["max_batch_size"]:
                continue
            answer = self._send(replace(sample, inputs=inputs))
            if isinstance(answer, InferenceError):
                rejected.append(f"without {', '.join(left_out)}: {_gist(answer)}")
                # What get_input_tensor_by_name gives for an input that is not there.
                if "'NoneType' object" in answer.message:
                    return "failed", rejected[-1], str(answer)
        return ("warning", rejected[0]) if rejected else ("ok", f"{', '.join(present)} left out")

    def sequence(self) -> Verdict:
        sample, sequence = self._accepted[0][0], self._server.sequence(self._model, self._new_id())
        for step in range(3):
            options = {"parameters": sample.parameters, "version": self._version}
            stream = sequence.stream(sample.inputs, end=step == 2, **options)
            if isinstance(answer := self._judged(sample, _read(stream)), InferenceError):
                if step < 2:
                    _read(sequence.stream(sample.inputs, end=True, **options))
                return "warning", f"it rejects request {step + 1} of a sequence ({_gist(answer)})"
        return "ok", "start, middle and end"

    def cancellation(self) -> Verdict:
        if "ensemble_scheduling" in self._config:
            return "skipped", "Triton does not tell an ensemble's running step of one"
        if self._streams and self._patient:
            return "skipped", "its queue delay is longer than the timeout"
        sample, server = self._accepted[0][0], self._server
        request = server.request(
            self._model, sample.inputs, sample.parameters, (), "", self._version
        )
        request.streaming = True
        server.session.client.submit_cancelled(request)
        if self._streams and self._accepted[0][1]:
            stream = server.stream(self._model, sample.inputs, **self._options(sample))
            _read(stream, 1)
        if isinstance(answer := self._send(sample), InferenceError):
            return "failed", f"it fails after a cancellation: {_gist(answer)}", str(answer)
        return "ok", "before execute, and within a stream" if self._streams else "before execute"

    def _made_up(self) -> list[Sample]:
        """With every input, and in case the optional ones exclude each other, with none of them."""
        entries, rows = self._config["input"], min(self._config["max_batch_size"], 1)
        required = [entry for entry in entries if entry["name"] in self._required]
        choices = [entries, required] if required != entries else [entries]
        return [Sample(make_up(some, filling, rows)) for some in choices for filling in FILLINGS]

    def _send(self, sample: Sample) -> Replies | InferenceError:
        return self._judged(sample, self._answer_to(sample))

    def _judged(self, sample: Sample, answer: Replies | InferenceError) -> Replies | InferenceError:
        # No data excuses this, and a dead stub is never restarted.
        if isinstance(answer, InferenceError) and (died := DEAD_STUB.search(answer.message)):
            raise CrashError(died[0])
        flaw, traceback = self._blame.flaw_behind(answer) or (None, "")
        details = str(answer) if isinstance(answer, InferenceError) else traceback
        self._met.append((flaw, details))
        if flaw and flaw.excuse == "none":
            self._is_flawed = True
            raise Flawed(flaw.summary, details)
        if not flaw or isinstance(answer, InferenceError) or any(answer):
            return answer
        return InferenceError(None, f"it answers with no output, after {flaw.summary}")

    def _answer_to(self, sample: Sample) -> Replies | InferenceError:
        server, options, config = self._server, self._options(sample), self._config
        batches = config["max_batch_size"] and "dynamic_batching" in config
        # A stream may have no end, and a batch is read to its end.
        if not batches or (self._streams and not self._patient):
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


def _sequence_models(server: Server, config: dict[str, Any]) -> list[str]:
    """The model, or those of its steps, whose requests need a sequence id."""
    if "sequence_batching" in config and not config["sequence_batching"]["iterative_sequence"]:
        return [config["name"]]
    steps = config.get("ensemble_scheduling", {}).get("step", ())
    return [
        name
        for step in steps
        for name in _sequence_models(server, server.config(step["model_name"]))
    ]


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
    """The model's own words, without those that Triton puts around them."""
    text = re.sub(
        r"Failed to process the request\(s\) for model '.*?', message: ", "", error.message
    )
    return text.strip().partition("\n")[0][:200]
