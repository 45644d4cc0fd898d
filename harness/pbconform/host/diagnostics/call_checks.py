"""Findings about a model that is not decoupled, and yet answers its client in two parts.

They are made in the host, so that they do not depend on the front that the request came through.
"""

from typing import TYPE_CHECKING

from pbconform.protocol import messages as m
from pbconform.protocol.findings import Finding
from pbconform.protocol.releases import DEFECTS, tritons_with
from pbconform.protocol.versions import parse_version

if TYPE_CHECKING:
    from pbconform.host.core.request import Request
    from pbconform.host.core.services import Services


def check_part(
    services: "Services", streaming: bool, request: "Request", result: m.Result | None, final: bool
) -> None:
    """Called for a response without the final flag, and for whatever follows it."""
    if request.cancelled:
        if result is None and not streaming:
            _note_late_flag(services, request.model.name)
    elif result is not None and final:
        _note_lost_error(request, "failed after it had sent a response without the final flag")
    elif result is not None and result.error and not streaming:
        _note_lost_error(request, "sent an error without the final flag")


def _note_lost_error(request: "Request", cause: str) -> None:
    if instance := request.instance:
        text = f"'{instance.model}' {cause}. Triton's gRPC client may never see that error."
        instance.notice("error-lost", text)


def _note_late_flag(services: "Services", model: str) -> None:
    """The newest Triton is not harmed, so only a model that is meant for another is told."""
    release, defect = services.options.triton_version, "flag-after-cancel-crashes"
    if release and DEFECTS[defect].is_in(parse_version(release)):
        text = (
            f"'{model}' sent the final flag by itself for a cancelled call that is no stream, "
            f"which crashes {tritons_with(defect)}. Send the response and the flag at once."
        )
        services.findings.append(Finding("crashes-triton", model, text))
