"""Reads the stacks that a stub writes to its report file. See `stub.diagnostics.stacks`."""

import os
import re
import time
from collections.abc import Callable

from pbconform.system.linux import DUMP_STACKS, SHOW_STACKS, anonymous_memory
from pbconform.text.frames import show_thread

# A stub that can answer at all needs a few milliseconds.
_ANSWER_SECONDS = 0.5
_POLL_SECONDS = 0.005
_THREAD = re.compile(r"^(Current thread|Thread) 0x.*\n((?:  .*\n)*)", re.MULTILINE)
_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')
# The main thread comes last, and ends in the fork server's bootstrap unless it is cut short.
_DUMP_END = re.compile(r'(File "<string>", line \d+ in <module>|\.\.\.)\n$')


class ReportFile:
    def __init__(self) -> None:
        self.file = open(anonymous_memory("report", 0), "rb", buffering=0)  # noqa: SIM115

    def stacks(self, send_signal: Callable[[int], None]) -> str:
        """Blocks for up to a second."""
        text = self._answer(lambda: send_signal(SHOW_STACKS), lambda text: text.endswith("\0"))
        if text.endswith("\0"):
            return text[:-1] or "No thread or coroutine is running model code."
        # Compiled code has the main thread, or the interpreter lock.
        dump = self._answer(lambda: send_signal(DUMP_STACKS), _DUMP_END.search)
        threads = [_show("Thread", frames) for _, frames in reversed(_THREAD.findall(dump))]
        return "\n".join(filter(None, threads)) or "It does not answer."

    def crash(self) -> str:
        """The stack of the thread that took a fatal signal, if one did."""
        _, found, dump = self._read(0).rpartition("Fatal Python error")
        crashed = [frames for title, frames in _THREAD.findall(dump) if title == "Current thread"]
        return _show("The thread that crashed", crashed[0]) if found and crashed else ""

    def _answer(self, ask: Callable[[], None], is_whole: Callable[[str], object]) -> str:
        start, deadline = len(self._read(0).encode()), time.monotonic() + _ANSWER_SECONDS
        ask()
        while not is_whole(text := self._read(start)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return text

    def _read(self, start: int) -> str:
        try:
            fd = self.file.fileno()
            return os.pread(fd, os.fstat(fd).st_size, start).decode(errors="replace")
        except (ValueError, OSError):
            # The stub has ended meanwhile.
            return ""


def _show(title: str, frames: str) -> str:
    return show_thread(title, [(file, int(n), name) for file, n, name in _FRAME.findall(frames)])
