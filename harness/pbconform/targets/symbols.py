"""Names the frames that a sanitizer has printed as bare offsets, with binutils' addr2line.

A sanitizer can do that itself, but its process stands still meanwhile, for longer than Triton waits
for a stub's heartbeat, and most of what it names is noise that is then dropped. GCC's runtime also
cannot name a library that was loaded after its first report, as the server's backend often is.
"""

import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from pbconform.targets.parts import START_SECONDS

_BARE_FRAME = re.compile(r"(?m)^( +#\d+) .*<null> (\((?:.*/)?([^/()]+)\+(0x\w+)\)).*\n")


def can_name_frames() -> bool:
    return bool(shutil.which("addr2line"))


class Symbols:
    """Knows these files by their names, and remembers each offset that it has looked up."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.files = files
        self._known: dict[tuple[str, int], list[str]] = {}

    def named(self, text: str) -> str:
        bare = {(frame[3], int(frame[4], 16)) for frame in _BARE_FRAME.finditer(text)}
        for name, path in self.files.items():
            new = [offset for file, offset in bare - self._known.keys() if file == name]
            if new and can_name_frames():
                self._look_up(path, new)

        def lines(frame: re.Match[str]) -> str:
            places = self._known.get((frame[3], int(frame[4], 16)), [])
            return "".join(f"{frame[1]} {place} {frame[2]}\n" for place in places) or frame[0]

        return _BARE_FRAME.sub(lines, text)

    def _look_up(self, path: Path, offsets: list[int]) -> None:
        answer = subprocess.run(
            ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", "-e", path],
            input="\n".join(map(hex, offsets)),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=START_SECONDS,
        ).stdout
        # An address is followed by a function and its line, and the same for each it is inlined in.
        for block in re.split(r"(?m)^(?=0x[0-9a-f]+$)", answer)[1:]:
            address, *rest = block.splitlines()
            self._known[path.name, int(address, 16)] = [
                f"{function} {line.partition(' (')[0].replace(' ', '%20')}"
                for function, line in zip(rest[::2], rest[1::2], strict=False)
                if function != "??"
            ]
