"""Reads what the sanitizers and Python's debug allocator have to say about a process.

Each report gets a summary of one line, which begins with its tool's name and has no address or
line number in it. A baseline names a report by that line, and a replay recognises it by that line.

CPython, NumPy and gRPC are seldom instrumented. They keep memory until they exit, and order their
threads in ways that ThreadSanitizer cannot see, so both tools have much to say about them that is
not true of the backend. A suppression such as `leak:libpython` would not do, since it matches any
frame of a stack, and most of a stub's own code is called from Python. So the stacks are read here.
A leak counts if instrumented code asked for the memory, and a race counts if instrumented code made
both accesses. A bad access that AddressSanitizer reports always counts, since it ends the process.

ThreadSanitizer also sees only one process. When the server passes a block of shared memory from one
of a stub's threads to another, or the reverse, their accesses look unordered. So a race counts only
in a process's own memory.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pbconform.protocol.results import MemoryReport

FRAME_FORMAT = "    #%n %f %S %M"
"""The sanitizers' `stack_trace_format`. Their default hides the module if the file is known."""

_FRAME = re.compile(r"(?m)^ +#\d+ (.*) \S+ \((?:.*/)?([^/()]+?)(?:\+0x\w+)?\)(?: \(BuildId.*)?$")
# The option `log_exe_name` puts the program's name before its pid.
_OPENING = re.compile(r"(?m)^(?:(?:==\S+)?==\d+== ?ERROR|WARNING): (\w+Sanitizer):? (.*)")
_CLOSING = re.compile(r"(?m)^SUMMARY: \w+Sanitizer: (\S+).*\n")
_GAVE_UP = re.compile(r"(\w+Sanitizer):? (?:has encountered a fatal error|CHECK failed)")
_LEAK = re.compile(r"(?m)^(Direct|Indirect) leak of .*\n(?: +#.*\n)+")
_STACK = re.compile(r"(?m)(?:^ +#\d+ .*\n)+")
# A mapped file has no such line, or is taken for a module with globals.
_LOCATION = re.compile(r"Location is (?:global .*\((?:.*/)?([^/()]+)\+0x\w+\)|heap|stack|TLS|file)")
# The debug hooks print the damaged block first, if there is one, and the threads' stacks last.
_ALLOCATOR = re.compile(
    r"(?m)(?:^Debug memory block at .*\n(?: .*\n|\n)*)?"
    r"Fatal Python error: _PyMem_Debug\w+: (.*)\n"
    r"(?:(?:Python runtime state|Current thread|Thread 0x|  |Extension modules).*\n|\n)*"
)
# These only pass on what their caller asked for.
_GO_BETWEENS = re.compile(r"lib([altm]san|clang_rt\..*|c|m|pthread|stdc\+\+|c\+\+|gcc_s)[.-].*")
_INTERCEPTOR = re.compile(r"(__interceptor_|operator (new|delete)|(m|c|re)alloc$|mem(cpy|set)$).*")
_LIBRARY_CODE = re.compile(r"(std|__gnu_cxx|boost|pybind11|rapidjson)::|operator (new|delete)|_")
# The server's C API makes errors, requests and the like, which its caller must delete.
_SERVER_LIBRARY = "libtritonserver"
_BACKEND_LIBRARY = "libtriton_python.so"
# pybind11 registers a module's types once in a process, and never frees their records.
_REGISTRATION = "pybind11_init_"
_QUOTED_LINES = 120
_QUOTED_WIDTH = 240


class _Frame(NamedTuple):
    function: str
    module: str


def is_unfinished(text: str) -> bool:
    """Whether a report has begun and not ended. Looking up its symbols takes a second or so."""
    return len(_OPENING.findall(text)) > len(_CLOSING.findall(text))


def allocator_reports(log: str) -> list[MemoryReport]:
    if "_PyMem_Debug" not in log:
        return []
    return [
        MemoryReport(f"Python's debug allocator: {found[1]}", _quoted(found[0]), "fatal")
        for found in _ALLOCATOR.finditer(log)
    ]


def sanitizer_reports(text: str, instrumented: Collection[str]) -> Iterator[MemoryReport]:
    """The reports of one process. `instrumented` has the names of the instrumented files."""
    if gave_up := _GAVE_UP.search(text):
        # The process has gone unchecked, which must not look like a clean result.
        yield MemoryReport(f"{gave_up[1]}: the sanitizer itself failed", _quoted(text), "fatal")
    openings = list(_OPENING.finditer(text))
    for opening, following in zip(openings, [*openings[1:], None], strict=False):
        report = text[opening.start() : following.start() if following else None]
        if closing := _CLOSING.search(report):
            report = report[: closing.end()]
        tool, stacks = opening[1], [_frames(stack) for stack in _STACK.findall(report)]
        if opening[2].startswith("detected memory leaks"):
            yield from _leaks(report, instrumented)
        elif tool == "ThreadSanitizer" and " (pid=" in opening[2]:
            kind = opening[2].partition(" (")[0]
            # A race has a stack for each access, and after those the stacks that made its threads.
            accesses = stacks[
                : 2 if kind.startswith(("data race", "heap-use", "lock-order")) else 1
            ]
            where = _LOCATION.search(report)
            is_private = where and (where[1] is None or where[1] in instrumented)
            is_shared = kind.startswith("data race") and not is_private
            if not is_shared and all(_is_by(instrumented, stack) for stack in accesses):
                places = " and ".join(sorted({_place(stack, instrumented) for stack in accesses}))
                yield MemoryReport(f"{tool}: {kind} in {places}", _quoted(report), "race")
        else:
            kind = closing[1] if closing else opening[2].partition(" ")[0]
            stack = stacks[0] if stacks else []
            # A plain server's frames have no names, and the summary must not depend on that.
            is_servers = _first_caller(stack).startswith(_SERVER_LIBRARY)
            is_servers &= not any(frame.module == _BACKEND_LIBRARY for frame in stack)
            place = "the server" if is_servers else _place(stack, instrumented)
            yield MemoryReport(f"{tool}: {kind} in {place}", _quoted(report), "fatal")


def _leaks(report: str, instrumented: Collection[str]) -> Iterator[MemoryReport]:
    found: dict[str, list[MemoryReport]] = {"Direct": [], "Indirect": []}
    for leak in _LEAK.finditer(report):
        whole = _frames(leak[0])
        stack = [frame for frame in whole if not frame.module.startswith(_SERVER_LIBRARY)]
        if not _is_by(instrumented, stack):
            stack = whole
        if not _is_by(instrumented, stack) or _REGISTRATION in leak[0]:
            continue
        if leak[1] == "Indirect":
            # The blocks of a cycle come from many places, but mostly under one outermost call.
            what = f"indirect leak under {_place(stack[::-1], instrumented)}"
        else:
            is_servers = stack is not whole and _first_caller(whole) != _first_caller(stack)
            what = "direct leak" + " of the server's object" * is_servers
            what += f" in {_place(stack, instrumented)}"
        found[leak[1]].append(MemoryReport(f"LeakSanitizer: {what}", _quoted(leak[0]), "leak"))
    # An indirect leak is held by another leak. Only a cycle has no direct one to explain it.
    yield from found["Direct"] or found["Indirect"]


def _frames(stack: str) -> list[_Frame]:
    return [_Frame(_bare(function), module) for function, module in _FRAME.findall(stack)]


def _bare(function: str) -> str:
    """A function's name, without its namespace in Triton, its types and its arguments."""
    name, count = function.replace("(anonymous namespace)::", ""), 1
    while count:
        name, count = re.subn(r"<[^<>]*>|\[abi:\w+\]", "", name)
    name = name.partition("(")[0].strip()
    if "operator" not in name:
        name = name.rpartition(" ")[2]
    return re.sub(r"triton::(backend::)?(python::)?", "", name)


def _first_caller(stack: list[_Frame]) -> str:
    """The module that made the access or asked for the memory."""
    # Clang links its runtime into the executable, where only a function's name gives it away.
    for function, module in stack:
        if not (_GO_BETWEENS.fullmatch(module) or _INTERCEPTOR.fullmatch(function)):
            return module
    return ""


def _is_by(instrumented: Collection[str], stack: list[_Frame]) -> bool:
    return _first_caller(stack) in instrumented


def _place(stack: list[_Frame], instrumented: Collection[str]) -> str:
    """The innermost function that is the backend's own, rather than a library's template."""
    own = [frame for frame in stack if frame.module in instrumented] or stack
    for function, _ in own:
        is_named = function not in ("", "operator")
        if is_named and not (_LIBRARY_CODE.match(function) or _INTERCEPTOR.fullmatch(function)):
            return function
    return own[0].module if own else "an unknown place"


def _quoted(report: str) -> str:
    """One frame of a C++ template can have thousands of characters, so its middle is left out."""
    half, lines = _QUOTED_WIDTH // 2, report.strip().splitlines()
    kept = [
        line if len(line) <= _QUOTED_WIDTH else f"{line[:half]} ... {line[-half:]}"
        for line in lines[:_QUOTED_LINES]
    ]
    more = len(lines) - len(kept)
    return "\n".join(kept + [f"and {more} more lines"] * (more > 0))
