"""Takes tensor data out of encoded messages and puts it in, where protobuf would copy it twice.

Each field concerned is a key of one byte, a length, and that many bytes.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tritonclient.grpc import service_pb2

from pbconform.ipc.arena import INLINE_LIMIT
from pbconform.kserve.inference import as_input

_RAW_INPUT, _RAW_OUTPUT, _INFER_RESPONSE = b"\x3a", b"\x32", b"\x12"
# Those of all the fields of a request.
_REQUEST_KEYS = bytes(number << 3 | 2 for number in range(1, 8))


def split_request(data: bytes) -> tuple[Any, Sequence[bytes]]:
    """A ModelInferRequest and its raw contents. Raises DecodeError."""
    parse = service_pb2.ModelInferRequest.FromString
    if len(data) > 4 * INLINE_LIMIT:
        view, start, raw, others = memoryview(data), 0, [], []
        # Anything unusual is left to protobuf.
        with suppress(IndexError):
            while start < len(data) and data[start] in _REQUEST_KEYS:
                size, contents = _read_length(data, start + 1)
                if data[start] in _RAW_INPUT:
                    raw.append(as_input(view[contents : contents + size]))
                else:
                    others.append(view[start : contents + size])
                start = contents + size
        if start == len(data):
            return parse(b"".join(others)), raw
    message = parse(data)
    return message, message.raw_input_contents


def join_response(fields: list[bytes], raw: Sequence[bytes | memoryview], streamed: bool) -> bytes:
    """A ModelInferResponse of these fields and raw contents, bare or as a message of a stream."""
    parts: list[bytes | memoryview] = [*fields]
    for data in raw:
        parts += _RAW_OUTPUT + _length(len(data)), data
    if streamed:
        parts.insert(0, _INFER_RESPONSE + _length(sum(map(len, parts))))
    return b"".join(parts)


def _read_length(data: bytes, start: int) -> tuple[int, int]:
    """The length, and where it ends. Five bytes hold that of any message."""
    number = 0
    for index, octet in enumerate(data[start : start + 5]):
        number |= (octet & 0x7F) << 7 * index
        if octet < 0x80:
            return number, start + index + 1
    raise IndexError


@lru_cache(4096)
def _length(number: int) -> bytes:
    octets = bytearray()
    while number > 0x7F:
        octets.append(number & 0x7F | 0x80)
        number >>= 7
    octets.append(number)
    return bytes(octets)
