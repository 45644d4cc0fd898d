"""Unpacks an environment archive, refusing what Triton's libarchive is told to refuse.

A symbolic link may point anywhere, as a virtual environment's interpreter does, but nothing is
ever written through one. `tarfile`'s own filters forbid the former, and older Pythons lack them.
"""

import os
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from pbconform.protocol.errors import StatusError

_GZIP_MAGIC = b"\x1f\x8b"


def unpack(archive: Path, root: Path) -> None:
    try:
        with open(archive, "rb") as file:
            compressed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        tar = tarfile.open(archive, "r:gz" if compressed else "r:")  # noqa: SIM115
    except (OSError, EOFError, zlib.error, tarfile.TarError):
        raise StatusError("INTERNAL", "archive_read_open_filename() failed.") from None
    try:
        with tar:
            for entry in tar:
                _write(tar, entry, root)
    except (OSError, EOFError, ValueError, OverflowError, zlib.error, tarfile.TarError) as error:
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
            shutil.copyfileobj(content, file)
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
