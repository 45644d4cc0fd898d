"""Listens to requests, and records findings about those that Triton would mishandle.

The checks are in the host, so that they do not depend on the front that a request came through.
"""

from pbconform.host.core.findings import Findings
from pbconform.host.core.lifecycle import RequestLifecycle
from pbconform.host.core.request import SERVERS_OWN, Request
from pbconform.host.core.validation import show_names
from pbconform.host.schedulers.ensemble import steps_under_way
from pbconform.protocol import messages as m
from pbconform.protocol.releases import DEFECTS, tritons_with
from pbconform.protocol.versions import parse_version

_LATE_FLAG_DEFECT = "flag-after-cancel-crashes"


class RequestChecks:
    def __init__(self, requests: RequestLifecycle, findings: Findings, release: str | None) -> None:
        """`release` is the Triton that the models are meant for, if not the newest."""
        self._findings = findings
        self._release = release
        requests.on("accept", self._on_accept)
        requests.on("cancel", self._on_cancel)
        requests.on("respond", self._on_respond)
        requests.on("finish", self._on_finish)

    def _on_accept(self, request: Request, _: None) -> None:
        """Triton only counts inputs, so optional ones can make up for a required one."""
        model = request.model
        if not (model.signature.may_lack_inputs and model.instance_count):
            return
        missing = model.signature.lacks(request.inference)
        if missing and request.source not in SERVERS_OWN:
            text = (
                f"A request reached '{model.name}' without the required input(s) "
                f"{show_names(missing)}, because optional inputs made up the count."
            )
            self._findings.add("input-missing", model.name, text)

    def _on_cancel(self, request: Request, _: None) -> None:
        if running := [step.model.name for step in steps_under_way(request) if not step.cancelled]:
            name = request.model.name
            text = (
                f"The request to '{name}' was cancelled while its step '{running[0]}' was under "
                "way. Triton does not tell such a step: its is_cancelled() stays False."
            )
            self._findings.add("cancel-ignored", name, text)

    # The rest concerns a model that is not decoupled, and yet answers a client in two parts: first
    # a response, and later the final flag.

    def _on_respond(self, request: Request, result: m.Result) -> None:
        if result.error and request.source == "call" and not request.cancelled:
            self._error_lost(request, "sent an error without the final flag")

    def _on_finish(self, request: Request, result: m.Result | None) -> None:
        if not request.responses or request.source not in ("call", "stream"):
            return
        if result is not None and not request.cancelled:
            self._error_lost(request, "failed after it had sent a response without the final flag")
        elif result is None and request.cancelled and request.source == "call":
            self._late_flag(request.model.name)

    def _error_lost(self, request: Request, cause: str) -> None:
        model = request.model
        if request.instance and not model.decoupled:
            text = f"'{model.name}' {cause}. Triton's gRPC client may never see that error."
            self._findings.add("error-lost", model.name, text)

    def _late_flag(self, model: str) -> None:
        """This does not harm the newest Triton, so only a model meant for an older one is told."""
        if self._release and DEFECTS[_LATE_FLAG_DEFECT].is_in(parse_version(self._release)):
            text = (
                f"'{model}' sent the final flag by itself for a cancelled call that is no stream, "
                f"which crashes {tritons_with(_LATE_FLAG_DEFECT)}. Send the response and the flag "
                "at once."
            )
            self._findings.add("crashes-triton", model, text)
