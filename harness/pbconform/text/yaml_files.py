"""Reads YAML that people write, keeping line numbers, and checks it against a closed schema.

Case files, baselines and samples are all read here. We build the document ourselves from PyYAML's
events, rather than use its loader, for three reasons.

Every mistake must point at a line. So mappings and lists are built as `Map` and `Seq`, which
remember the line of each entry, and `convert` uses those to place an error at the innermost value
that is wrong.

A file must mean what it seems to. Plain scalars follow YAML 1.2, not PyYAML's 1.1: `no` is text,
`1e-3` is a number and `010` is ten. Keys are always text. A repeated key is an error, since it
would silently replace the first. Tags are refused, so nothing in a file is ever evaluated.

A small file must not exhaust memory or the stack. An alias costs nothing to read, but whatever
walks the document later meets its value once for each use. The limits on depth and size are
therefore counted as if every alias were written out.
"""

import difflib
import json
import math
import re
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

T = TypeVar("T")

MAX_BYTES = 16 << 20
MAX_DEPTH = 64
MAX_VALUES = 2_000_000
CHARACTERS_PER_VALUE = 32
"""Long text counts as several values, or aliases could multiply it without bound."""

_BLANK = "a value is missing; put text that has a '#' or a ',' in quotes, and write a null as null"
_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS |= {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}
_SURROGATES = re.compile(rb"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,399})|(?P<hex>0x[0-9a-fA-F]{1,399})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)


class Mistake(Exception):
    """Something wrong at a line of a file."""

    def __init__(self, line: int, text: str, path: Path | None = None) -> None:
        super().__init__(line, text, path)
        self.line, self.text, self.path = line, text, path

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.text}"


@contextmanager
def mistakes_in(path: Path) -> Iterator[None]:
    """Add the file's name to any Mistake that is raised in the block."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake(mistake.line, mistake.text, path) from None


class Map(dict[Any, Any]):
    """A mapping that knows the line where it begins, and those of its entries."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[Any, int]
    """To save memory, an entry that is on `line` itself may be left out.

    The key `(key, "|")` gives the first line of a value that is written as a block.
    """


class Seq(list[Any]):
    """A list that knows its lines, as a `Map` does."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[Any, int]


def line_of(container: Any, key: Any, default: int) -> int:
    has_lines = isinstance(container, (Map, Seq))
    return container.lines.get(key, container.line) if has_lines else default


def block_line_of(entries: Map, key: str) -> int | None:
    """Return the line where the key's text begins, if that is written as a `|` block."""
    return entries.lines.get((key, "|"))


def read_yaml(path: Path, deepest_blank: int = MAX_DEPTH) -> Any:
    """Read a YAML or JSON file. Raises Mistake.

    A value that is left blank is null down to the depth `deepest_blank`. Further in it is a
    mistake, because there it usually comes from an unquoted `#` or comma.
    """
    try:
        # The size is found by reading, since the file may be a pipe.
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise Mistake(1, f"the file is larger than the limit of {MAX_BYTES >> 20} MiB")
        if path.suffix.lower() == ".json":
            joined = _SURROGATES.sub(_join_surrogates, data)
            return _Builder(joined, _json_value, deepest_blank).document()
        return _Builder(data, plain_value, deepest_blank).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, data) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise Mistake(line, f"{error.reason}; save the file as UTF-8") from None
    except OSError as error:
        raise Mistake(1, f"cannot be read: {error.strerror}") from None


def _join_surrogates(found: re.Match[bytes]) -> bytes:
    """JSON writes a character beyond 16 bits as two escapes, which YAML refuses."""
    return str(json.loads(b'"%s"' % found[0])).encode() if found[1] else found[0]


def _syntax_mistake(error: yaml.MarkedYAMLError, data: bytes) -> Mistake:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    began = error.context_mark.line + 1 if error.context_mark else line
    context = f" ({error.context} from line {began})" if began != line else ""
    # The line is quoted as a literal, so that a tab or a no-break space can be seen.
    written = b"".join(data.splitlines()[line - 1 : line]).decode(errors="replace")
    text = f"invalid YAML: {error.problem}{context}, in {written[:80]!r}"
    # The parser notices a no-break space after a key's colon only on a later line.
    if (space := data.find(":\N{NO-BREAK SPACE}".encode())) >= 0:
        text += f"; line {len(data[: space + 1].splitlines())} has a no-break space"
    return Mistake(line, text)


class _Builder:
    """Builds one document from the parser's events, and counts its values and levels."""

    def __init__(self, data: bytes, plain: Callable[[str], Any], deepest_blank: int) -> None:
        self._plain = plain
        self._deepest_blank = deepest_blank
        self._next: Any = yaml.CSafeLoader(data).get_event
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """The value of each anchor, with the number of values and of levels that it contains."""
        self._values = self._deepest = 0

    def document(self) -> Any:
        document = None
        while event := self._next():
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(self._next(), 0)
                # A `---` at the end of the file begins an empty document, which does no harm.
                if document is not None and value is not None:
                    raise _at(event, "a file holds one YAML document")
                document = value if document is None else document
        if document is None:
            raise Mistake(1, "the file is empty")
        return document

    def _value(self, event: Any, depth: int) -> Any:
        kind, before, deepest = type(event), self._values, self._deepest
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag is not None:
            raise _at(event, f"tags such as {event.tag} are not used; quote text instead")
        if kind is yaml.ScalarEvent:
            text, levels = event.value, 0
            if not text and not event.style and depth > self._deepest_blank:
                raise _at(event, _BLANK)
            value = text if event.style else self._plain(text)
            self._values += 1 + len(text) // CHARACTERS_PER_VALUE
        elif depth >= MAX_DEPTH:
            raise _at(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        else:
            self._values, self._deepest = before + 1, depth + 1
            is_map = kind is yaml.MappingStartEvent
            value = Map() if is_map else Seq()
            value.line, value.lines = event.start_mark.line + 1, {}
            (self._fill_map if is_map else self._fill_seq)(value, depth + 1)
            levels, self._deepest = self._deepest - depth, max(self._deepest, deepest)
        if self._values > MAX_VALUES:
            raise _at(event, f"the file has more than the limit of {MAX_VALUES:,} values")
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before, levels
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _at(event, f"no anchor &{event.anchor} is complete before this alias")
        value, values, levels = self._anchors[event.anchor]
        self._values += values
        self._deepest = max(self._deepest, depth + levels)
        if self._values > MAX_VALUES:
            raise _at(event, f"aliases expand to more than the limit of {MAX_VALUES:,} values")
        if self._deepest > MAX_DEPTH:
            raise _at(event, f"aliases nest deeper than the limit of {MAX_DEPTH} levels")
        return value

    def _fill_seq(self, items: Any, depth: int) -> None:
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            if (line := event.start_mark.line + 1) != items.line:
                items.lines[len(items)] = line
            items.append(self._value(event, depth))

    def _fill_map(self, entries: Any, depth: int) -> None:
        own = set()
        while type(event := self._next()) is not yaml.MappingEndEvent:
            line = event.start_mark.line + 1
            if type(event) is not yaml.ScalarEvent:
                raise Mistake(line, "a key must be plain text")
            key = event.value
            self._values += len(key) // CHARACTERS_PER_VALUE
            if event.anchor:
                self._anchors[event.anchor] = key, 1 + len(key) // CHARACTERS_PER_VALUE, 0
            if key in own:
                raise Mistake(line, f"the key '{key}' is repeated")
            own.add(key)
            value = self._value(start := self._next(), depth)
            if getattr(start, "style", None) == "|":
                entries.lines[key, "|"] = start.start_mark.line + 2
            if key == "<<":
                _merge(entries, value, line)
                continue
            entries[key] = value
            if line != entries.line or key in entries.lines:
                entries.lines[key] = line


def _merge(entries: Map, value: Any, line: int) -> None:
    for merged in value if isinstance(value, list) else [value]:
        if not isinstance(merged, Map):
            raise Mistake(line, "only mappings can be merged with <<")
        for name in merged:
            if name not in entries:
                entries[name], entries.lines[name] = merged[name], line_of(merged, name, line)
                if block_line := block_line_of(merged, name):
                    entries.lines[name, "|"] = block_line


def _at(event: Any, text: str) -> Mistake:
    return Mistake(event.start_mark.line + 1, text)


def plain_value(text: str) -> Any:
    """Return what a scalar means when it is written without quotes."""
    if not (number := _NUMBER.fullmatch(text)):
        return _WORDS.get(text.lower(), text) if len(text) <= 5 else text
    if number.lastgroup:
        return int(text, 10 if number.lastgroup == "decimal" else 16)
    # A number that is too large for a float stays text, so that it cannot pass for infinity.
    return value if math.isfinite(value := float(text)) else text


def _json_value(text: str) -> Any:
    """These three words are not JSON, but Python's `json` module writes them."""
    return float(text) if text in ("NaN", "Infinity", "-Infinity") else plain_value(text)


def nearest(word: object, valid: Iterable[str]) -> str:
    """Suggest what an unknown word should have been, as the end of an error message."""
    choices = {choice.lower(): choice for choice in valid}
    if close := difflib.get_close_matches(str(word).lower(), choices, n=1):
        return f"did you mean '{choices[close[0]]}'?"
    return f"expected one of {', '.join(choices.values())}" if choices else "none is defined"


def check_keys(
    check: Callable[[Any], object], spec: object, written: Any, line: int, *keys: str
) -> None:
    """Call `check` on these attributes of `spec`, and raise a ValueError as a Mistake.

    `written` is the mapping that `spec` was made from, and gives the line of each key.
    """
    for key in keys:
        try:
            if (value := getattr(spec, key)) is not None:
                check(value)
        except ValueError as error:
            raise Mistake(line_of(written, key, line), f"{key}: {error}") from None


def convert(value: Any, kind: type[T], line: int, name: str) -> T:
    """Return the value as `kind`, or raise a Mistake at the innermost line that is wrong."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        _raise_for_part(value, kind, line, name)
        problem = str(error).replace("`", "").replace("object", "mapping").replace("array", "list")
        if isinstance(value, int | float) and "str" in problem.partition(", got")[0]:
            problem += "; put it in quotes"
        raise Mistake(line, f"{name}: {problem[0].lower()}{problem[1:]}") from None


def _raise_for_part(value: Any, kind: Any, line: int, name: str) -> None:
    """Raise a Mistake if the fault lies in one part of the value, such as an item or a field.

    msgspec has found the fault already, but its error paths leave out the keys of mappings.
    """
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Annotated:
        _raise_for_part(value, arguments[0], line, name)
    elif origin in (typing.Union, types.UnionType):
        for member in arguments:
            _raise_for_part(value, member, line, name)
    elif origin is typing.Literal and isinstance(value, str) and isinstance(arguments[0], str):
        raise Mistake(line, f"unknown {name} '{value}'; {nearest(value, arguments)}")
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            convert(item, arguments[0], line_of(value, index, line), name)
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            convert(key, arguments[0], line_of(value, key, line), f"key of {name}")
            convert(item, arguments[1], line_of(value, key, line), key)
    elif isinstance(kind, type) and issubclass(kind, msgspec.Struct) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
        for key, item in value.items():
            if key not in fields:
                text = f"unknown key '{key}'; {nearest(key, fields)}"
                raise Mistake(line_of(value, key, line), text)
            convert(item, fields[key], line_of(value, key, line), key)
