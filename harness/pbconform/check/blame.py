"""Decides whether a model's errors are its own fault, or may be that of the data it was given.

The reference's stubs say what they know of each exception. Triton's own refusals, of a BLS call or
of an ensemble's step, have fixed texts, which read the same on every target.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import get_args

from pbconform.api import Server
from pbconform.check.made_up import FILLINGS
from pbconform.check.sources import Sources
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


class Blame:
    """Follows the requests to one model, and has to be shown the answer to each."""

    def __init__(self, server: Server, repository: Path, model: str) -> None:
        self._server, self._model = server, model
        self._sources = cache(lambda name: Sources(repository / name))
        self._seen = 0
        self._new_origins()
        self._family = self._with_callees()

    def flaw_behind(self, answer: Sequence[Response] | InferenceError) -> tuple[Flaw, str] | None:
        """With the traceback that shows it, if there is one."""
        # One without a text has nothing to tie it to this request but its model and its time.
        has_output = not isinstance(answer, InferenceError) and any(answer)
        suspects = [self._model] if has_output else self._family
        origins = [(model, o) for model, o in self._new_origins() if o.text or model in suspects]
        texts = [answer.message if isinstance(answer, InferenceError) else ""]
        for text in texts:
            behind = [(model, origin) for model, origin in origins if origin.text in text]
            texts += {origin.callee_error for _, origin in behind} - {"", *texts}
            known = [(self._as_told(model, o.flaw), o.traceback) for model, o in behind if o.flaw]
            if known:
                return min(known, key=lambda each: get_args(Excuse).index(each[0].excuse))
            if flaw := self._flaw_in_text(text):
                return flaw, ""
        return None

    def lasting(self, flaws: Sequence[Flaw | None]) -> Flaw | None:
        """Of a model that took no made-up request, given the flaw that each of them met."""
        if flaw := next((each for each in flaws if each and each.excuse == "path"), None):
            return flaw
        # The first have every input, and the rest lack the optional ones.
        flaw = flaws[0]
        if not flaw or {*flaws[: len(FILLINGS)], *filter(None, flaws)} != {flaw}:
            return None
        if flaw.excuse == "data" or self._stand_in_left_out_an_output():
            return None
        return None if flaw.excuse == "sizes" and self._sizes_may_vary() else flaw

    def _as_told(self, model: str, flaw: Flaw) -> Flaw:
        summary = flaw.summary if model == self._model else f"in '{model}': {flaw.summary}"
        output, callees = flaw.unless_declared or ("", ())
        declared = (e["name"] for callee in callees for e in self._server.config(callee)["output"])
        return Flaw(summary, "data" if output in declared else flaw.excuse)

    def _with_callees(self) -> list[str]:
        """The model, and the loaded ones that it or they have as steps or name."""
        loaded = {line.name for line in self._server.session.index() if line.state == "READY"}
        family = [self._model]
        for model in family:
            family += sorted(loaded.intersection(self._named_by(model)) - {*family})
        return family

    def _named_by(self, model: str) -> set[object]:
        config = self._server.config(model)
        steps = config.get("ensemble_scheduling", {}).get("step", ())
        return {
            *(step["model_name"] for step in steps),
            *(each["string_value"] for each in config.get("parameters", {}).values()),
            *self._sources(model).fixed_texts(),
        } - {""}

    def _sizes_may_vary(self) -> bool:
        inputs = self._server.config(self._model)["input"]
        is_open = any(-1 in each["dims"] or each["data_type"] == "TYPE_STRING" for each in inputs)
        return is_open or any(fake.calls for fake in self._server.fakes.values())

    def _stand_in_left_out_an_output(self) -> bool:
        """It cannot make one of BF16."""
        configs = (fake.calls[0].config for fake in self._server.fakes.values() if fake.calls)
        return any(e["data_type"] == "TYPE_BF16" for config in configs for e in config["output"])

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
                # It found nothing in the data.
                return None
            if len(wanted) != len(given):
                return Flaw(f"{found[1]}: {len(given)} dimension(s), not {len(wanted)}", "values")
            return Flaw(found[0], "sizes")
        if found := _REFUSED.search(text):
            return Flaw(found[0], "values")
        mistake = self._sources(self._model).mistake_in(text)
        return Flaw(mistake, "path") if mistake else None

    def _output_never_made(self) -> Flaw | None:
        """A step that can make it may leave it out for a reason, as a detector does."""
        for step in self._server.config(self._model).get("ensemble_scheduling", {}).get("step", ()):
            model = step["model_name"]
            for output in () if model in self._server.fakes else step["output_map"]:
                if self._sources(model).never_makes(output):
                    text = f"a step leaves out an output: '{model}' never makes '{output}'"
                    return Flaw(text, "path")
        return None

    def _missing_callee(self, name: str) -> Flaw | None:
        """It is no flaw that a model cannot run here, or that it says it is not ready."""
        server = self._server
        # A name that is not spelled out may come from the request.
        if not any(name in self._named_by(model) for model in self._family):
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
