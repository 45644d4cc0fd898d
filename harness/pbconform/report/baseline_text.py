"""Writes a revised baseline so that its diff shows only what changed.

People write reasons and comments into a baseline, and review its changes. A YAML library would drop
the comments and lay everything out anew. So the old text is cut into one piece for each entry, with
the comments above it. An unchanged entry keeps its piece, a changed one is written afresh under its
old comments, and a new one goes in by the alphabetical order of the cases.

Cutting by lines can go wrong, since YAML has many ways to write a list. So the result is read back
before it replaces the file. If it does not give exactly the intended entries, every entry is
written afresh, and only the comments at the top of the file are kept.
"""

import json
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec import to_builtins

from pbconform.report.baseline import Baseline, Entry, read_baseline
from pbconform.text.yaml_files import Mistake, plain_value

_WIDTH = 100
_OPENING = "format: 2\nknown_failures:\n"


class Revision(NamedTuple):
    successors: list[list[Entry]]
    """What takes the place of each old entry: the entry itself, other entries, or nothing."""
    added: list[Entry]


def write_revision(baseline: Baseline, revision: Revision) -> list[str]:
    """Returns a line for each change."""
    changes = list(_changes(baseline, revision))
    path = baseline.path.resolve()
    if path.exists() and not changes:
        return []
    old = path.read_bytes().decode(errors="replace") if path.exists() else _OPENING
    head, pieces = _spliced(old.replace("\r\n", "\n"), baseline, revision)
    entries = [entry for entry, _ in pieces]
    partial = path.with_name(f"{path.name}.partial")

    # A file keeps format 1 until a run has shown what each of its failures looks like.
    format = 2 if all(entry.patterns for entry in entries) else 1

    def written(head: str, body: str) -> bool:
        head = re.sub(r"(?m)^(\ufeff?format: *)\d", rf"\g<1>{format}", head)
        head = re.sub(r"(?m)^(known_failures:)( *\[ *\])?", r"\1" if body else r"\1 []", head)
        partial.write_text(head + body, "utf-8", newline="\r\n" if "\r\n" in old else "\n")
        try:
            return [entry for _, entry in read_baseline(partial).entries] == entries
        except Mistake:
            return False

    # This fails if the list is in brackets, or if an entry with a YAML anchor has been replaced.
    if not written(head, "".join(text for _, text in pieces)):
        comments = "".join(re.findall(r"(?m)^#.*\n", head))
        written(comments + _OPENING, "".join(_text_of(entry, "  ") for entry in entries))
    partial.replace(path)
    return changes


def _spliced(
    text: str, baseline: Baseline, revision: Revision
) -> tuple[str, list[tuple[Entry, str]]]:
    """The text before the first entry, and each entry of the new file with its text."""
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
    firsts = [min(line, len(lines)) - 1 for line, _ in baseline.entries]
    starts = [_with_comments(lines, first) for first in firsts]
    indent = " " * (len(lines[firsts[0]]) - len(lines[firsts[0]].lstrip()) if firsts else 2)
    added = [(entry, _text_of(entry, indent)) for entry in revision.added]
    pieces = []
    for index, (start, end) in enumerate(pairwise([*starts, len(lines)])):
        old = baseline.entries[index][1]
        while added and added[0][0].case < old.case:
            pieces.append(added.pop(0))
        comments = "".join(lines[start : firsts[index]])
        for entry in revision.successors[index]:
            kept = "".join(lines[start:end])
            pieces.append((entry, kept if entry == old else comments + _text_of(entry, indent)))
            comments = ""
    return "".join(lines[: starts[0]] if starts else lines), pieces + added


def _with_comments(lines: list[str], first: int) -> int:
    """The line at which the comments and blank lines above this one begin."""
    while first and re.match(r"\s*(#|$)", lines[first - 1]):
        first -= 1
    return first


def _changes(baseline: Baseline, revision: Revision) -> Iterator[str]:
    for (_, old), successors in zip(baseline.entries, revision.successors, strict=True):
        if not successors:
            yield f"removed {_name(old)}, whose reason was: {old.why}"
        elif successors != [old]:
            yield f"changed {_name(old)} to {' and '.join(map(_name, successors))}"
            new = {pattern: None for entry in successors for pattern in entry.patterns}
            yield from (f"  which looks like: {text}" for text in new if text not in old.patterns)
    for entry in revision.added:
        yield f"added {_name(entry)}, which needs a reason"
        yield from (f"  which looks like: {text}" for text in entry.patterns)


def _name(entry: Entry) -> str:
    where = f" where {_flow(entry.where)}" if entry.where else ""
    where += f" but not on {' or '.join(entry.not_on)}" if entry.not_on else ""
    return f"{entry.case}{where} ({' or '.join(entry.kinds)})"


def _text_of(entry: Entry, indent: str) -> str:
    room = _WIDTH - len(indent)
    lines = [f"- case: {_flow(entry.case)}"]
    limits = ("where", "defect", "since", "until", "not_on", "numpy_below")
    for key in (*limits, "kind", "intermittent", "any_case"):
        if value := to_builtins(getattr(entry, key)):
            lines.append(f"  {key}: {'true' if value is True else _flow(value)}")
    if isinstance(entry.looks_like, list):
        lines.append("  looks_like:")
        lines += [line for text in entry.looks_like for line in _prose("    -", text, room)]
    elif entry.looks_like:
        lines += _prose("  looks_like:", entry.looks_like, room)
    if entry.reason:
        lines += _prose("  reason:", entry.reason, room)
    return "".join(f"{indent}{line}\n" for line in lines)


def _prose(lead: str, text: str, room: int) -> list[str]:
    if not text.isprintable() or text != " ".join(text.split()):
        return [f"{lead} {_quoted(text)}"]
    if _is_plain(text, r"[\w ,.'()/*-]") and len(f"{lead} {text}") <= room:
        return [f"{lead} {text}"]
    margin = " " * (len(lead) - len(lead.lstrip()) + 2)
    width = room - len(margin)
    folded = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return [f"{lead} >-", *(margin + line for line in folded)]


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return str(value) if _is_plain(str(value), r"[\w./-]") else _quoted(str(value))


def _is_plain(text: str, allowed: str) -> bool:
    return bool(re.fullmatch(rf"\w{allowed}*", text)) and plain_value(text) == text


def _quoted(text: str) -> str:
    # JSON would escape some characters as surrogate pairs, which YAML refuses.
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
