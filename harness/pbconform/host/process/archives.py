"""Unpacks an environment archive, refusing what Triton's libarchive is told to refuse.

A symbolic link may point anywhere, as a virtual environment's interpreter does, but nothing is
ever written through one. `tarfile`'s own filters forbid the former, and older Pythons lack them.
"""

import gzip
import os
import shutil
import tarfile
import zlib
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pbconform.protocol.errors import StatusError

MAX_UNPACKED = 64 << 30
# Real environments grow about threefold, and gzip allows a thousandfold.
MAX_GROWTH = 100
FREE_ALLOWANCE = 256 << 20
"""What any archive may unpack to, beyond its growth."""

_GZIP_MAGIC = b"\x1f\x8b"
# What even an empty file or folder takes on a disk.
_ENTRY_SIZE = 4096
_LONGEST_READ = 1 << 20
_ENDS_TOO_SOON = (EOFError, tarfile.ReadError)
_DAMAGED = (OSError, EOFError, ValueError, OverflowError, zlib.error, tarfile.TarError)


class _ShortReads:
    """`tarfile` reads an entry's name and attributes at once, however long they claim to be."""

    def __init__(self, file: IO[bytes] | gzip.GzipFile) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_READ:
            raise ValueError(f"a header is longer than the limit of {_LONGEST_READ >> 20} MiB")
        self.last_read = self._file.read(size)
        return self.last_read


def unpack(archive: Path, root: Path) -> None:
    with ExitStack() as files:
        try:
            file = files.enter_context(open(archive, "rb"))
            compressed = file.peek().startswith(_GZIP_MAGIC)
            source: Any = _ShortReads(gzip.GzipFile(fileobj=file) if compressed else file)
            tar = files.enter_context(tarfile.open(fileobj=source, mode="r:"))
            limit = min(FREE_ALLOWANCE + MAX_GROWTH * archive.stat().st_size, MAX_UNPACKED)
        except _DAMAGED:
            raise StatusError("INTERNAL", "archive_read_open_filename() failed.") from None
        try:
            size = 0
            for entry in tar:
                if (size := size + max(entry.size, _ENTRY_SIZE)) > limit:
                    raise ValueError(f"it holds more than its limit of {limit >> 20:,} MiB")
                _write(tar, entry, root)
            # `tarfile` takes any header that it cannot read for the archive's end.
            if source.last_read.strip(b"\0"):
                if len(source.last_read) < tarfile.BLOCKSIZE:
                    raise EOFError
                raise ValueError("a header is damaged")
        except _ENDS_TOO_SOON:
            raise StatusError(
                "INTERNAL",
                "archive_read_next_header() failed with error code = -30 error message is "
                "Truncated tar archive",
            ) from None
        except _DAMAGED as error:
            raise StatusError("INTERNAL", f"Failed to unpack {archive}: {error}") from None


def _write(tar: tarfile.TarFile, entry: tarfile.TarInfo, root: Path) -> None:
    path = _place(root, entry.name)
    if path == root:
        return
    if path.is_symlink() or path.is_file():
        path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    if entry.isdir():
        path.mkdir(exist_ok=True)
    elif entry.issym():
        path.symlink_to(entry.linkname)
    elif entry.islnk():
        os.link(_place(root, entry.linkname), path, follow_symlinks=False)
    elif entry.isreg() and (content := tar.extractfile(entry)):
        with open(path, "xb") as file:
            try:
                shutil.copyfileobj(content, file, _LONGEST_READ // 2)
            except _ENDS_TOO_SOON:
                text = "archive_read_data_block() failed with error code = -30"
                raise StatusError("INTERNAL", text) from None
        path.chmod(entry.mode & 0o755)
        # Bytecode in the archive is valid only for sources with their original time.
        os.utime(path, (entry.mtime, entry.mtime))
    else:
        raise _refusal(f"Cannot extract the special file {entry.name}")


def _place(root: Path, name: str) -> Path:
    inner = PurePosixPath(name)
    if inner.is_absolute():
        raise _refusal("Path is absolute")
    if ".." in inner.parts:
        raise _refusal("Path contains '..'")
    if any((root / parent).is_symlink() for parent in inner.parents):
        raise _refusal(f"Cannot extract through symlink {name}")
    return root / inner


def _refusal(reason: str) -> StatusError:
    return StatusError(
        "INTERNAL", f"archive_write_header() failed with error code = -25 error message is {reason}"
    )
