"""One HTTP request and its answer, on ASGI, with Triton's limits and compression.

A body is read only when a handler asks for it. Its size is checked as it arrives and again as it is
decompressed, so that a small request cannot expand without bound.
"""

import zlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pbconform.kserve.http import json_values
from pbconform.kserve.settings import MAX_HTTP_BODY
from pbconform.kserve.status import invalid
from pbconform.protocol.errors import StatusError

Event = Mapping[str, Any]

JSON = "application/json"
TEXT = "text/plain"
SPELT_HEADERS = "pbconform.headers"
"""Under this key, the ASGI scope has the headers as the client spelt them."""
CHUNKS = "pbconform.chunks"
"""Under this key, the ASGI scope counts the chunks that have begun, even the empty last one."""

_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
_MAX_CHUNKS = 65536


@dataclass(frozen=True)
class InputLimit:
    """`--http-max-input-size`, which does not apply to binary tensors that are not compressed."""

    size: int

    def check_json(self, size: int) -> None:
        if size > self.size:
            raise _excess(f"request JSON size of {size} bytes", f"input size of {self.size} bytes")

    def check_decompressed(self, size: int) -> None:
        if size > self.size:
            raise _excess("Decompressed data size", f"value of {self.size} bytes")

    def check_input(self, which: str, size: int) -> None:
        """Each input of an inference request has the whole limit for its decoded data."""
        if size > self.size:
            what = f"{which} has a byte_size ({size} bytes) that"
            raise _excess(what, f"value of {self.size} bytes")

    def check_generate_input(self, name: str, earlier: int, size: int) -> None:
        """The inputs of a generate request share the limit."""
        if earlier + size > self.size:
            what = f"request size of {earlier} bytes with input '{name}' of size {size} bytes"
            raise _excess(what, f"input size of {self.size}")


def _excess(what: str, limit: str) -> StatusError:
    return invalid(
        f"{what} exceeds the maximum allowed {limit}. "
        "Use --http-max-input-size to increase the limit."
    )


class Exchange:
    def __init__(
        self,
        scope: Event,
        receive: Callable[[], Awaitable[Event]],
        send: Callable[[Event], Awaitable[None]],
        limit: InputLimit,
    ) -> None:
        self.method: str = scope["method"]
        # Triton does not decode percent signs.
        self.path: str = scope["raw_path"].decode(errors="replace")
        self.headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in scope["headers"]}
        self.has_begun = False
        self.limit = limit
        self._scope = scope
        self._receive = receive
        self._send = send

    @property
    def encoding(self) -> str:
        return self.headers.get("content-encoding") or "identity"

    def spelt_headers(self) -> Iterator[tuple[str, str]]:
        for name, value in self._scope.get(SPELT_HEADERS, ()):
            yield name.decode("latin-1"), value.decode(errors="replace")

    async def json(self, if_empty: bytes = b"") -> Any:
        """Reads and parses the whole body. Like Triton, this ignores its `Content-Encoding`."""
        body = await self._body()
        self.limit.check_json(len(body))
        return json_values.loads(body or if_empty)

    async def decompressed_body(self) -> bytes:
        encoding = self.encoding
        if encoding != "identity" and encoding not in _WINDOW_BITS:
            raise StatusError("UNSUPPORTED", "Unsupported compression type")
        body = await self._body()
        return body if encoding == "identity" else self._inflate(body, encoding)

    async def hung_up(self) -> None:
        """Returns once the client has gone. The body must have been read."""
        await self._receive()

    async def answer(
        self, status: int, body: bytes = b"", kind: str = JSON, headers: Mapping[str, str] = {}
    ) -> None:
        await self.begin(status, kind, {"content-length": str(len(body)), **headers})
        await self.write(body, last=True)

    async def answer_json(self, value: Any, status: int = 200) -> None:
        await self.answer(status, json_values.dumps(value))

    async def fail(self, status: int, message: str) -> None:
        """Answers with an error. If a stream has already begun, the error is its last event."""
        body = json_values.dumps({"error": message})
        if self.has_begun:
            await self.write(b"data: %s\n\n" % body, last=True)
        else:
            await self.answer(status, body)

    async def answer_compressed(self, body: bytes, kind: str, headers: Mapping[str, str]) -> None:
        """Answers in the encoding that has the highest weight in `Accept-Encoding`."""
        if encoding := _preferred(self.headers.get("accept-encoding", "")):
            packer = zlib.compressobj(wbits=_WINDOW_BITS[encoding])
            body = packer.compress(body) + packer.flush()
            headers = {**headers, "content-encoding": encoding}
        await self.answer(200, body, kind, headers)

    async def begin(self, status: int, kind: str, headers: Mapping[str, str] = {}) -> None:
        self.has_begun = True
        lines = [(k.encode(), v.encode()) for k, v in {"content-type": kind, **headers}.items()]
        await self._send({"type": "http.response.start", "status": status, "headers": lines})

    async def write(self, data: bytes, last: bool) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})

    async def _body(self) -> bytes:
        _check_length(int(self.headers.get("content-length", 0)))
        pieces, size, more = [], 0, True
        while more:
            event = await self._receive()
            if event["type"] == "http.disconnect":
                raise StatusError("CANCELLED", "the client hung up")
            if self._scope.get(CHUNKS, 0) > _MAX_CHUNKS + 1:
                raise invalid(
                    f"Chunked request body exceeds maximum of {_MAX_CHUNKS} non-empty chunks. "
                    "Send fewer or larger HTTP chunks."
                )
            pieces.append(event["body"])
            _check_length(size := size + len(pieces[-1]))
            more = event["more_body"]
        return b"".join(pieces)

    def _inflate(self, packed: bytes, encoding: str) -> bytes:
        # Like Triton, this accepts both gzip and zlib data, whichever of them the header names.
        unpacker = zlib.decompressobj(32 + zlib.MAX_WBITS)
        with suppress(zlib.error):
            body = unpacker.decompress(packed, self.limit.size + 1)
            self.limit.check_decompressed(len(body))
            if unpacker.eof:
                return body
        raise invalid(f"the request body is not valid {encoding} data")


def _check_length(size: int) -> None:
    if size > MAX_HTTP_BODY:
        raise invalid(
            "Unable to parse Content-Length, value is out of range "
            f"[ {-MAX_HTTP_BODY - 1}, {MAX_HTTP_BODY} ], got: {size}"
        )


def _preferred(accepted: str) -> str | None:
    best, best_weight = None, 0.0
    for item in accepted.split(","):
        name, _, weight = item.replace(" ", "").partition(";q=")
        with suppress(ValueError):
            if name in ("identity", *_WINDOW_BITS) and float(weight or 1) > best_weight:
                best, best_weight = name, float(weight or 1)
    return None if best == "identity" else best
