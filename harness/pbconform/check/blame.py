"""Decides whether a model's errors are its own fault, or may be that of the data it was given.

`check` sends made-up data, which a correct model may well reject. To fail such a model would be
worse than to miss a mistake, so an error counts only if it can be traced to a `Flaw`: something
that looks like a mistake in the code or the config. Each flaw has an *excuse*, which says how the
data might still be to blame; `protocol/findings.py` lists them. A flaw with no excuse fails the
model at once. The others fail it only if it accepted no request at all, and `lasting` has ruled out
the excuse.

There are two sources of flaws. On the reference, a stub posts the *origin* of each exception, with
the flaw that it saw in the live frames. An origin is tied to a request when its text is part of the
error that the client got. It may also name the BLS error that it stands for, which leads on to the
callee's origin. On any target there is the error's text: Triton refuses a BLS call or an ensemble's
step in fixed words, which the patterns below match, and `Sources` can confirm a missing name or
module from the model's files.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import get_args

from pbconform.api import Server
from pbconform.check.samples import FILLINGS
from pbconform.check.sources import Sources
from pbconform.modelconfig import ModelConfig, config_from_json
from pbconform.modelconfig.declarations import data_type_name
from pbconform.protocol.client import Response
from pbconform.protocol.errors import InferenceError
from pbconform.protocol.findings import Excuse, Flaw, Origin

_NOT_READY = re.compile(r"Failed for execute the inference request\. Model '(.*?)' is not ready")
_BROKEN_ENSEMBLE = re.compile(
    r"in ensemble '[^']*', \[request id: [^\]]*\] (expected [^.]* inputs for|unexpected deadlock)"
)
_WRONG_SHAPE = re.compile(
    r"(unexpected shape for input '.*?' for model '.*?')\. Expected \[(.*?)\], got \[(.*?)\]"
)
_REFUSED = re.compile(
    r"unexpected inference (in|out)put '.*?' for model '.*?'"
    r"|expected [^.]* inputs for model '.*?'(\. Got input\(s\) \[.*?\])?"
    r"|inference input '.*?' data-type is '\w+', but model '.*?' expects '\w+'"
    r"|input '[^']*' (already exists in request|has no shape but model requires batch dimension)"
    r"|Model \S+ is using the decoupled"
    r"|inference request to model '.*?' must specify a non-zero or non-empty correlation ID"
)
_BROKEN_CONTRACT = re.compile(
    r"Expected (a list|an 'InferenceResponse' object) in the execute .*"
    r"|Python model .* (does not implement `execute` method|the execute function must return None)"
)


def loaded_config(server: Server, model: str, version: int | None = None) -> ModelConfig:
    return config_from_json(server.config(model, version))


class Blame:
    """Finds the flaws behind one model's answers.

    Call `flaw_behind` after every request, since it takes all new origins to belong to that one.
    """

    def __init__(self, server: Server, repository: Path, model: str) -> None:
        self._server, self._model = server, model
        self._sources = cache(lambda name: Sources(repository / name))
        self._config = cache(lambda name: loaded_config(server, name))
        self._seen = 0
        # Discard the origins from before this model's first request.
        self._new_origins()
        self._reachable = self._with_callees()

    def flaw_behind(self, answer: Sequence[Response] | InferenceError) -> tuple[Flaw, str] | None:
        """Return the least excusable flaw behind an answer, and its traceback if there is one."""
        # An exception that no client was told of has no text. Only its model and its time tie it to
        # this request, so that of a callee counts only if the request got no output.
        has_output = not isinstance(answer, InferenceError) and any(answer)
        suspects = [self._model] if has_output else self._reachable
        origins = [(model, o) for model, o in self._new_origins() if o.text or model in suspects]
        # The list grows as the loop follows each error back to the BLS error that caused it.
        texts = [answer.message if isinstance(answer, InferenceError) else ""]
        for text in texts:
            behind = [(model, origin) for model, origin in origins if origin.text in text]
            texts += {origin.callee_error for _, origin in behind} - {"", *texts}
            known = [
                (self._for_report(model, o.flaw), o.traceback) for model, o in behind if o.flaw
            ]
            if known:
                return min(known, key=lambda each: get_args(Excuse).index(each[0].excuse))
            if flaw := self._flaw_in_text(text):
                return flaw, ""
        return None

    def lasting(self, flaws: Sequence[Flaw | None]) -> Flaw | None:
        """Return the flaw that no other data would avoid, for a model that rejected every request.

        `flaws` has the flaw that each made-up request met, or None.
        """
        if flaw := next((each for each in flaws if each and each.excuse == "path"), None):
            return flaw
        # The first requests have every input, and must all have met the same flaw. The rest lack
        # the optional inputs and may be rejected for that, but must not have met another flaw.
        flaw = flaws[0]
        if not flaw or {*flaws[: len(FILLINGS)], *filter(None, flaws)} != {flaw}:
            return None
        if flaw.excuse == "data" or self._stand_in_left_out_an_output():
            return None
        return None if flaw.excuse == "sizes" and self._sizes_may_vary() else flaw

    def _for_report(self, model: str, flaw: Flaw) -> Flaw:
        """Name the model if it is another, and excuse a missing output that a callee declares."""
        summary = flaw.summary if model == self._model else f"in '{model}': {flaw.summary}"
        output, callees = flaw.unless_declared or ("", ())
        declared = (entry.name for callee in callees for entry in self._config(callee).output)
        return Flaw(summary, "data" if output in declared else flaw.excuse)

    def _with_callees(self) -> list[str]:
        """Return the model, and every loaded model that it may call, directly or through others."""
        loaded = {line.name for line in self._server.session.index() if line.state == "READY"}
        reachable = [self._model]
        for model in reachable:
            reachable += sorted(loaded.intersection(self._named_by(model)) - {*reachable})
        return reachable

    def _named_by(self, model: str) -> set[object]:
        """Return the texts in a model's config and code that could be names of other models."""
        config = self._config(model)
        return {
            *(step.model_name for step in config.ensemble_scheduling.step),
            *(parameter.string_value for parameter in config.parameters.values()),
            *self._sources(model).fixed_texts(),
        } - {""}

    def _sizes_may_vary(self) -> bool:
        """Return whether other inputs, or a stand-in's real model, could give other sizes."""
        inputs = self._config(self._model).input
        is_open = any(-1 in each.dims or data_type_name(each) == "TYPE_STRING" for each in inputs)
        return is_open or any(fake.calls for fake in self._server.fakes.values())

    def _stand_in_left_out_an_output(self) -> bool:
        """A stand-in cannot give a BF16 output, and its caller is not to blame for that."""
        called = [name for name, fake in self._server.fakes.items() if fake.calls]
        return any(data_type_name(e) == "TYPE_BF16" for n in called for e in self._config(n).output)

    def _flaw_in_text(self, text: str) -> Flaw | None:
        if found := _NOT_READY.search(text):
            return self._missing_callee(found[1])
        if _BROKEN_ENSEMBLE.search(text):
            return self._output_never_made()
        if found := _BROKEN_CONTRACT.search(text):
            return Flaw(found[0], "none")
        if found := _WRONG_SHAPE.search(text):
            wanted, given = (dims.split(",") if dims else [] for dims in found.groups()[1:])
            if "0" in given:
                # An empty tensor usually means that the model found nothing in the made-up data.
                return None
            if len(wanted) != len(given):
                return Flaw(f"{found[1]}: {len(given)} dimension(s), not {len(wanted)}", "values")
            return Flaw(found[0], "sizes")
        if found := _REFUSED.search(text):
            return Flaw(found[0], "values")
        mistake = self._sources(self._model).mistake_in(text)
        return Flaw(mistake, "path") if mistake else None

    def _output_never_made(self) -> Flaw | None:
        """Find a step whose code can never make an output that the ensemble needs.

        A step that can make it may have left it out on purpose, as a detector does.
        """
        for step in self._config(self._model).ensemble_scheduling.step:
            model = step.model_name
            for output in () if model in self._server.fakes else sorted(step.output_map):
                if self._sources(model).never_makes(output):
                    text = f"a step leaves out an output: '{model}' never makes '{output}'"
                    return Flaw(text, "path")
        return None

    def _missing_callee(self, name: str) -> Flaw | None:
        """The caller is not to blame if its callee cannot run here, or says it is not ready."""
        server = self._server
        # A name that is written nowhere in the code or the config may have come from the request.
        if not any(name in self._named_by(model) for model in self._reachable):
            return None
        index = [line for line in server.session.index() if line.name == name]
        is_loaded = any(line.state == "READY" for line in index)
        if server.is_ready(name) if is_loaded else name not in server.repository.absent:
            reason = "has no such version" if is_loaded else "is not loaded"
            return Flaw(f"it calls '{name}', which {reason if index else 'does not exist'}", "path")
        return None

    def _new_origins(self) -> list[tuple[str, Origin]]:
        diagnosis = self._server.session.diagnosis()
        if diagnosis is None:
            return []
        count, self._seen = diagnosis.origin_count - self._seen, diagnosis.origin_count
        return diagnosis.origins[-count:] if count else []
