"""Triton release numbers."""

import re

Version = tuple[int, int, int]

NEWEST: Version = (9999, 0, 0)
VERSION_PATTERN = r"^\d+\.\d+(\.\d+)?$"


def parse_version(text: str) -> Version:
    if not re.match(VERSION_PATTERN, text):
        raise ValueError(f"{text!r} is not a Triton version such as 2.51 or 2.59.1")
    major, minor, patch = map(int, [*text.split("."), "0"][:3])
    return major, minor, patch


def show_version(version: Version) -> str:
    return "newest" if version == NEWEST else ".".join(map(str, version)).removesuffix(".0")
