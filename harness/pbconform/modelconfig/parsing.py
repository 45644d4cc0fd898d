"""Reads a config from the text of a `config.pbtxt`, and converts it to and from JSON.

Triton uses protobuf's C++ text parser, and we have only the Python one, which accepts some text
that the C++ parser refuses. A config with such text would load here and fail in production. So the
text is first split into tokens, and each token is either refused as Triton would refuse it, or
rewritten into a form that both parsers read alike. A token keeps its line, so that errors point
into the author's file.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import json_format, text_format
from google.protobuf.message import Message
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


def parse_config_text(path: Path, text: bytes | None = None) -> ModelConfig:
    """Parse the file, or `text` in its place. An error gives the file, line, column and cause."""
    try:
        screened = _TOKEN.sub(_screened, path.read_bytes() if text is None else text)
        return text_format.Parse(screened.decode(), ModelConfig())
    except text_format.ParseError as error:
        raise StatusError("INTERNAL", f"failed to read text proto from {path}:{error}") from None


def fill_placeholders(text: bytes, values: Mapping[str, str]) -> tuple[bytes, dict[str, int]]:
    """Replace each `${name}` in the text with its value.

    Also returns the placeholders that have no value, each with its line. One inside a string is not
    among them and stays as it is, because TensorRT-LLM's models take that to mean "not set".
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
    """Return the token in a form that means the same to both parsers."""
    text, kind = token[0], token.lastgroup
    if kind == "comment":
        # A comment may be in any encoding, and the Python parser needs UTF-8.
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


def config_from_json(shown: Mapping[str, Any]) -> ModelConfig:
    """Read what a server shows. A newer server may have fields that our protobuf classes lack."""
    return json_format.ParseDict(dict(shown), ModelConfig(), ignore_unknown_fields=True)


def config_to_json(message: Message) -> dict[str, Any]:
    """Convert a config, or a part of one, to the JSON that Triton shows to models and clients.

    Protobuf's own conversion would quote 64-bit numbers, and reorder the fields that are set.
    """
    shown: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            item = field.message_type.fields_by_name["value"]
            shown[field.name] = {str(key): _show(item, value[key]) for key in sorted(value)}
        elif hasattr(value, "extend"):
            shown[field.name] = [_show(field, item) for item in value]
        else:
            shown[field.name] = _show(field, value)
    return shown


def _show(field: Any, value: Any) -> Any:
    if field.message_type:
        return config_to_json(value)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        # Triton prints the shortest digits that give the same float32, and leaves out ".0".
        number = float(str(np.float32(value))) if field.type == field.TYPE_FLOAT else value
        return int(number) if number.is_integer() else number
    # This is the one 64-bit field that Triton forgets to turn back into a number.
    return str(value) if field.name == "device_id" else value
