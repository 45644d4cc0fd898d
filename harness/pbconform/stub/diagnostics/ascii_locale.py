"""Reports text outside ASCII that a model leaves to the default encoding, for an old release.

The stubs of such a release ignore the environment's locale, so files, pipes and stdout default to
ASCII there. Here they default to a codec that works as UTF-8, and that records a finding when it
meets a character outside ASCII. There is no finding for a model that sets a locale itself, or that
catches the error which it would get.
"""

import builtins
import codecs
import io
import locale
import os
import sys
from encodings import utf_8
from typing import Any

from pbconform.protocol.findings import FindingKind
from pbconform.protocol.releases import finding_for
from pbconform.protocol.versions import parse_version
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import call_site, notice, stack_of
from pbconform.stub.diagnostics.cpython import set_pipe_encoding
from pbconform.stub.diagnostics.source import is_guarded_against

_CODEC = "utf_8_for_ascii"
_ERRORS = ("UnicodeError", "UnicodeDecodeError", "UnicodeEncodeError")
_DECIDE_THE_ENCODING = (locale.LC_ALL, locale.LC_CTYPE)


def watch_text(release: str | None) -> None:
    found = release and finding_for("locale-encoding", context.model_name, parse_version(release))
    if found:
        _Watcher(*found).install()


class _Watcher:
    def __init__(self, kind: FindingKind, message: str) -> None:
        self._kind, self._message = kind, message
        self._reported: set[str] = set()
        self._has_own_locale = False

    def install(self) -> None:
        codec = self._codec()
        codecs.register(lambda name: codec if name == _CODEC else None)
        builtins.open = io.open = _WatchedOpen(self)
        # pathlib, gzip and others ask this for the default before they open anything.
        io.text_encoding = lambda given, _stacklevel=2: given or self.default()  # type: ignore[assignment]
        set_pipe_encoding(self.default)
        sys.stdout.reconfigure(encoding=_CODEC, errors=sys.stdout.errors)  # type: ignore[union-attr]
        plain_setlocale = locale.setlocale

        def setlocale(category: int, locale: Any = None) -> str:
            name = plain_setlocale(category, locale)
            if locale is not None and category in _DECIDE_THE_ENCODING:
                self._has_own_locale = name not in ("C", "POSIX")
            return name

        locale.setlocale = setlocale

    def default(self) -> str:
        return locale.getpreferredencoding(False) if self._has_own_locale else _CODEC

    def check(self, text: str | bytes) -> None:
        if text.isascii() or not (where := call_site()) or where in self._reported:
            return
        self._reported.add(where)
        stack = stack_of(sys._getframe())
        if not any(is_guarded_against(file, line, _ERRORS) for file, line, _ in stack):
            notice(self._kind, self._message, where)

    def _codec(self) -> codecs.CodecInfo:
        check = self.check

        class Encoder(utf_8.IncrementalEncoder):
            def encode(self, input: str, final: bool = False) -> bytes:
                check(input)
                return super().encode(input, final)

        class Decoder(utf_8.IncrementalDecoder):
            def decode(self, input: Any, final: bool = False) -> str:
                check(bytes(input))
                return super().decode(input, final)

        def decode(input: Any, errors: str = "strict") -> tuple[str, int]:
            check(bytes(input))
            return utf_8.decode(input, errors)

        reader, writer = utf_8.StreamReader, utf_8.StreamWriter
        return codecs.CodecInfo(utf_8.encode, decode, reader, writer, Encoder, Decoder, _CODEC)


class _WatchedOpen:
    """Takes the place of `open`.

    It is no function, because one that a class keeps as an attribute would be passed `self`.
    """

    __module__ = "builtins"

    def __init__(self, watcher: _Watcher) -> None:
        self._watcher, self._open = watcher, io.open

    def __call__(
        self,
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        *rest: Any,
        **more: Any,
    ) -> Any:
        # A file name that came from listing a folder works on that release too. So a name counts
        # only if it is written in the model's line.
        name = os.path.basename(os.fsdecode(file)) if isinstance(file, str | os.PathLike) else ""
        if not name.isascii() and name in call_site().partition("\n")[2]:
            self._watcher.check(name)
        if "b" not in mode and encoding in (None, "locale"):
            encoding = self._watcher.default()
        return self._open(file, mode, buffering, encoding, *rest, **more)

    def __reduce__(self) -> str:
        """Like the built-in, it is copied and pickled by its name."""
        return "open"
