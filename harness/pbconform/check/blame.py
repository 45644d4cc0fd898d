"""Decides whether a model's errors are its own fault, or may be that of the data it was given.

The reference's stubs say what they know of each exception. Triton's own refusals, of a BLS call or
of an ensemble's step, have fixed texts, which read the same on every target.
"""

import os
import re
from collections.abc import Sequence
from typing import get_args

from pbconform.api import Server
from pbconform.check.made_up import FILLINGS, Filling
from pbconform.protocol.client import Response
from pbconform.protocol.errors import InferenceError
from pbconform.protocol.origins import Excuse, Flaw, Origin
from pbconform.stub.source_lines import may_set_later

_NOT_READY = re.compile(r"Failed for execute the inference request\. Model '(.*?)' is not ready")
_BROKEN_ENSEMBLE = re.compile(
    r"in ensemble '[^']*', \[request id: [^\]]*\] "
    r"(expected [^.]* inputs for model .*(?=\. Please)|unexpected deadlock.*)"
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
# For an exception of which only the text is left, as always on real Triton.
_NOT_IMPORTED = re.compile(
    r"No module named '[\w.]+'|cannot import name '\w+'|module '[\w.]+' has no attribute '\w+'"
)
_UNDEFINED = re.compile(
    r"name '(\w+)' is not defined|'TritonPythonModel' object has no attribute '(\w+)'"
)
_RAISED_AT = re.compile(r"\nAt:\n  (.*)\((\d+)\): ")


class Blame:
    """Follows the requests to one model, and has to be shown the answer to each."""

    def __init__(self, server: Server, model: str) -> None:
        self._server, self._model = server, model
        self._seen = 0
        self._new_origins()

    def flaw_behind(
        self, answer: Sequence[Response] | InferenceError, has_every_input: bool
    ) -> tuple[Flaw, str] | None:
        """With the traceback that shows it, if there is one."""
        origins = self._new_origins()
        if isinstance(answer, InferenceError):
            texts = [answer.message]
        elif any(answer):
            origins = [(model, o) for model, o in origins if model == self._model and not o.text]
            texts = [""]
        else:
            # An answer without any output may be all that is left of an error.
            texts = [origin.text for _, origin in origins]
        for text in texts:
            behind = [origin for _, origin in origins if origin.text in text]
            texts += {origin.callee_error for origin in behind if origin.callee_error} - {*texts}
            known = [(origin.flaw, origin.traceback) for origin in behind if origin.flaw]
            if known:
                return min(known, key=lambda each: get_args(Excuse).index(each[0].excuse))
            if flaw := self._flaw_in_text(text, has_every_input):
                return flaw, ""
        return None

    def lasting(self, flaws: Sequence[tuple[Filling, Flaw]]) -> Flaw | None:
        """Of a model that took no made-up request: the flaw that other data did not change."""
        flaws = [(filling, flaw) for filling, flaw in flaws if flaw.excuse != "data"]
        # No two fillings have the same text either.
        if len({flaw for _, flaw in flaws}) != 1 or len({f.number for f, _ in flaws}) == 1:
            return None
        flaw = flaws[0][1]
        if self._stand_in_left_out_an_output():
            return None
        return None if flaw.excuse == "sizes" and self._sizes_may_vary() else flaw

    def _sizes_may_vary(self) -> bool:
        inputs = self._server.config(self._model)["input"]
        is_open = any(-1 in each["dims"] or each["data_type"] == "TYPE_STRING" for each in inputs)
        return is_open or any(fake.calls for fake in self._server.fakes.values())

    def _stand_in_left_out_an_output(self) -> bool:
        """It cannot make one of BF16."""
        configs = (fake.calls[0].config for fake in self._server.fakes.values() if fake.calls)
        return any(e["data_type"] == "TYPE_BF16" for config in configs for e in config["output"])

    def _flaw_in_text(self, text: str, has_every_input: bool) -> Flaw | None:
        if found := _NOT_READY.search(text):
            return self._missing_callee(found[1])
        if found := _BROKEN_ENSEMBLE.search(text):
            summary = f"a step leaves out an output that the ensemble needs: {found[1]}"
            is_fair = has_every_input and not self._stand_in_left_out_an_output()
            return Flaw(summary, "none") if is_fair else None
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
        found = _REFUSED.search(text) or _NOT_IMPORTED.search(text) or _never_defined(text)
        return Flaw(found[0], "values") if found else None

    def _missing_callee(self, name: str) -> Flaw | None:
        """It is no flaw that a model cannot run here, or that it says it is not ready."""
        server = self._server
        # A stand-in gives the same text whatever it is asked.
        if server.fakes and FILLINGS[0].text in name:
            return None
        index = [line for line in server.session.index() if line.name == name]
        is_loaded = any(line.state == "READY" for line in index)
        if server.is_ready(name) if is_loaded else name not in server.repository.absent:
            reason = "has no such version" if is_loaded else "is not loaded"
            return Flaw(
                f"it calls '{name}', which {reason if index else 'does not exist'}", "values"
            )
        return None

    def _new_origins(self) -> list[tuple[str, Origin]]:
        diagnosis = self._server.session.diagnosis()
        if diagnosis is None:
            return []
        count, self._seen = diagnosis.origin_count - self._seen, diagnosis.origin_count
        return diagnosis.origins[-count:] if count else []


def _never_defined(text: str) -> re.Match[str] | None:
    """Unless the source shows that another kind of request could have defined it."""
    if not (found := _UNDEFINED.search(text)):
        return None
    if (at := _RAISED_AT.search(text)) and os.path.isfile(at[1]):
        return None if may_set_later(at[1], found[1] or found[2], int(at[2])) else found
    # Models often make attributes as they go, and hardly ever globals.
    return found if found[1] else None
