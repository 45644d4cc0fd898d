"""Reports text outside ASCII that a model leaves to the default encoding, for an old release.

The stubs of such a release ignore the locale, so files, their names and stdout are ASCII there.
Here they get a codec that is UTF-8, and that reports the first other character to pass through it.
"""

import builtins
import codecs
import io
import os
import sys
from encodings import utf_8
from functools import wraps
from typing import Any

from pbconform.protocol import messages as m
from pbconform.protocol.releases import finding_for
from pbconform.protocol.versions import parse_version
from pbconform.stub.context import context
from pbconform.stub.tracebacks import call_site

_CODEC = "utf_8_for_ascii"


def watch_text(release: str | None) -> None:
    found = release and finding_for("locale-encoding", context.model_name, parse_version(release))
    if not found:
        return
    reported: set[str] = set()

    def check(text: Any) -> Any:
        if not text.isascii() and (where := call_site()) and where not in reported:
            reported.add(where)
            context.link.post(m.Notice(*found, where))
        return text

    class Encoder(utf_8.IncrementalEncoder):
        def encode(self, input: str, final: bool = False) -> bytes:
            return super().encode(check(input), final)

    class Decoder(utf_8.IncrementalDecoder):
        def decode(self, input: Any, final: bool = False) -> str:
            return super().decode(check(bytes(input)), final)

    codec = codecs.CodecInfo(
        utf_8.encode,
        utf_8.decode,
        incrementalencoder=Encoder,
        incrementaldecoder=Decoder,
        name=_CODEC,
    )
    codecs.register(lambda name: codec if name == _CODEC else None)
    plain_open = io.open

    @wraps(plain_open)
    def watched_open(
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: Any = None,
        *rest: Any,
        **more: Any,
    ) -> Any:
        # Only the last part, since the folders above it have other names where it is deployed.
        if isinstance(file, str | os.PathLike):
            check(os.path.basename(os.fsdecode(file)))
        if "b" not in mode and encoding in (None, "locale"):
            encoding = _CODEC
        return plain_open(file, mode, buffering, encoding, *rest, **more)

    # Like the built-in, it must not become a method in a class that keeps it, as pathlib has.
    builtins.open = io.open = staticmethod(watched_open)
    # pathlib, gzip and others ask this for the default before they open anything.
    io.text_encoding = lambda encoding, _stacklevel=2: encoding or _CODEC  # type: ignore[assignment]
    sys.stdout.reconfigure(encoding=_CODEC, errors=sys.stdout.errors)  # type: ignore[union-attr]
