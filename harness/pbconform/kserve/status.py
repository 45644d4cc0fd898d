"""Triton's status codes, as each protocol carries them."""

from pbconform.ipc.arena import Block, buffer_of
from pbconform.ipc.device import DeviceBlock, DeviceError
from pbconform.protocol.errors import CODES, Code, InferenceError, StatusError

GRPC_NAMES: dict[Code | None, str] = {code: code for code in CODES}
GRPC_NAMES |= {"INVALID_ARG": "INVALID_ARGUMENT", "UNSUPPORTED": "UNIMPLEMENTED"}

HTTP_STATUS: dict[Code | None, int] = dict.fromkeys(CODES, 400)
HTTP_STATUS |= {"INTERNAL": 500, "NOT_FOUND": 404, "UNAVAILABLE": 503, "UNSUPPORTED": 501}


class HttpError(InferenceError):
    """An error with an explicit HTTP status.

    The client raises it for every failure, and the server for a status that stands for none of
    Triton's codes. Four codes share the status 400, and `code` is INVALID_ARG for all of them.
    """

    def __init__(self, status: int, message: str) -> None:
        codes = {number: code for code, number in HTTP_STATUS.items()}
        super().__init__("INVALID_ARG" if status == 400 else codes.get(status, "UNKNOWN"), message)
        self.status = status


def invalid(text: str) -> StatusError:
    return StatusError("INVALID_ARG", text)


def unsupported(extension: str) -> StatusError:
    return StatusError("UNSUPPORTED", f"{extension} is unsupported on this server")


def host_bytes(data: bytes | Block | DeviceBlock) -> bytes | memoryview:
    """Returns data in host memory. If a copy from a device fails, so does the request."""
    try:
        return buffer_of(data)
    except DeviceError as error:
        raise StatusError("INTERNAL", str(error)) from None
