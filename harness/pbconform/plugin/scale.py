"""Spreads a run over machines: shards, and xdist's remote workers."""

import argparse
import hashlib
import os
import re
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import pytest

# As plain data, which xdist can carry from a worker to the controller.
CUT_FROM = pytest.StashKey[dict[str, Any]]()


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not K/N with K from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


class Shard:
    def __init__(self, number: int, count: int) -> None:
        self._number, self._count = number, count

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Deals out what other selections have left. Neighbours cost alike, so shards do too."""
        yield
        # Sorted, so that machines agree whatever reorders their tests.
        dealt = sorted(items, key=lambda item: item.nodeid)
        config.stash[CUT_FROM] = _fingerprint(dealt)
        if hasattr(config, "workeroutput"):
            config.workeroutput["pb_cut_from"] = config.stash[CUT_FROM]
        own = set(dealt[self._number - 1 :: self._count])
        config.hook.pytest_deselected(items=[item for item in items if item not in own])
        items[:] = [item for item in items if item in own]


def _fingerprint(items: list[pytest.Item]) -> dict[str, Any]:
    # Without folders, since machines may keep the same files in different ones.
    names = "\n".join(f"{item.path.name}::{item.nodeid.partition('::')[2]}" for item in items)
    return {"tests": len(items), "sha256": hashlib.sha256(os.fsencode(names)).hexdigest()}


def has_remote_workers(config: pytest.Config) -> bool:
    specs = getattr(config.option, "tx", None) or ()
    return any(not re.fullmatch(r"(\d+\*)?popen", spec) for spec in specs)


def make_arguments_portable(config: pytest.Config, valued: list[str]) -> None:
    """xdist takes any argument that names a file here for a test path, which it must copy over."""
    given = config.invocation_params
    words = iter(given.args)
    portable = [f"{word}={next(words)}" if word in valued else word for word in words]
    # xdist reads them only from here, and has no hook for them.
    config.invocation_params = replace(given, args=tuple(portable))
