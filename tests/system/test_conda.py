"""conda's Pythons are built for so old a Linux that their `os` and `fcntl` lack some names."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ABSENT = re.compile(r"\bos\.(?:memfd_create\(|MFD_)|\bfcntl\.F_(?:ADD_SEALS|GET_SEALS|SEAL_)")


def test_nothing_that_is_shipped_uses_them():
    files = [file for top in ("harness", "model_zoo") for file in (ROOT / top).rglob("*.py")]
    assert files
    assert [file for file in files if ABSENT.search(file.read_text())] == []
