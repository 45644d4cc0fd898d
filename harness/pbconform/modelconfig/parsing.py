"""Parses config.pbtxt no more kindly than Triton does.

Protobuf's Python parser accepts some text that its C++ parser refuses, so those forms are looked
for first.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from google.protobuf import text_format
from google.protobuf.text_encoding import CEscape

from pbconform.modelconfig.schema import ModelConfig
from pbconform.protocol.errors import StatusError

PLACEHOLDER = re.compile(rb"\$\{(\w+)\}")
_TOKEN = re.compile(
    rb"""
      (?P<comment> \#[^\n\0]* )
    | (?P<string> "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' )
    | (?P<placeholder> \$\{\w+\} )
    | (?P<minus> -[ \t]+ )
    | [A-Za-z_]\w*
    | (?P<number> \.?[0-9] (?:[eE][+-]|[\w.])* )
    | (?P<stray> [^\t-\r\x20-\x7e] | \+ )
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(rb"0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?[fF]?")
_ESCAPE = re.compile(
    rb"""\\([abfnrtv\\?'"0-7]|x[0-9a-fA-F]|u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5})?"""
)


def parse_config_text(path: Path, config: ModelConfig, text: bytes | None = None) -> None:
    """`text` stands for the file's content. The error gives the file, line, column and cause."""
    try:
        screened = _TOKEN.sub(_screened, path.read_bytes() if text is None else text)
        text_format.Parse(screened.decode(), config)
    except text_format.ParseError as error:
        raise StatusError("INTERNAL", f"failed to read text proto from {path}:{error}") from None


def fill_placeholders(text: bytes, values: Mapping[str, str]) -> tuple[bytes, dict[str, int]]:
    """The filled text, and the line of each `${name}` without a value that cannot be parsed.

    One inside a string may stay: TensorRT-LLM's models take that to mean "not set".
    """
    missing: dict[str, int] = {}

    def in_string(found: re.Match[bytes]) -> bytes:
        value = values.get(found[1].decode())
        return found[0] if value is None else CEscape(value.encode(), False).encode()

    def fill(token: re.Match[bytes]) -> bytes:
        if token.lastgroup == "string":
            return PLACEHOLDER.sub(in_string, token[0])
        if token.lastgroup == "placeholder":
            if (name := token[0][2:-1].decode()) in values:
                return values[name].encode()
            missing.setdefault(name, text.count(b"\n", 0, token.start()) + 1)
        return token[0]

    return _TOKEN.sub(fill, text) if b"${" in text else text, missing


def _screened(token: re.Match[bytes]) -> bytes:
    """The token in a form that means the same to both parsers."""
    text, kind = token[0], token.lastgroup
    if kind == "comment":
        # It may be in any encoding.
        return b""
    if kind == "minus":
        return b"-".rjust(len(text))
    if kind == "stray":
        raise _refusal(token, _describe_stray(token.string[token.start() :]))
    if kind == "number" and not _NUMBER.fullmatch(text):
        raise _refusal(token, f"{text.decode()} is not a number")
    if kind == "string":
        if not all(escape[1] for escape in _ESCAPE.finditer(text)):
            raise _refusal(
                token, "Invalid escape sequence in string literal. Write a backslash as \\\\."
            )
        try:
            text.decode()
        except UnicodeDecodeError:
            raise _refusal(
                token, "The string is not UTF-8, and Triton would silently drop part of it."
            ) from None
        return _ESCAPE.sub(lambda escape: b"?" if escape[1] == b"?" else escape[0], text)
    return text


def _describe_stray(rest: bytes) -> str:
    if rest.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        return "Triton refuses a byte order mark. Save the file as UTF-8 without one."
    character = rest[:4].decode(errors="replace")[0]
    return f"{character!r} (U+{ord(character):04X}) is allowed only in a string or comment."


def _refusal(token: re.Match[bytes], cause: str) -> text_format.ParseError:
    before = token.string[: token.start()]
    column = len(before) - before.rfind(b"\n")
    return text_format.ParseError(cause, before.count(b"\n") + 1, column)
