"""`--pb-shard K/N`, which splits a run among machines. This module is loaded in every project.

Each machine collects all the tests and keeps every Nth. That covers the run only if all machines
start from the same list, so a shard also records a fingerprint of its list, and `pbconform report`
compares the fingerprints when it merges the shards.
"""

import argparse
import hashlib
import os
import re
from collections.abc import Generator
from typing import Any

import pytest

CUT_FROM = pytest.StashKey[dict[str, Any]]()
"""The fingerprint. It is plain data, so that xdist can carry it from a worker to the controller."""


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
        # `-k`, `-m` and other plugins select first, so that the shards are of equal size.
        yield
        # Sorting makes the machines agree even if a plugin shuffles the tests. Neighbouring tests
        # tend to take equally long, so every Nth of them is also a fair share of the time.
        ordered = sorted(items, key=lambda item: item.nodeid)
        config.stash[CUT_FROM] = _fingerprint(ordered)
        if hasattr(config, "workeroutput"):
            config.workeroutput["pb_cut_from"] = config.stash[CUT_FROM]
        own = set(ordered[self._number - 1 :: self._count])
        config.hook.pytest_deselected(items=[item for item in items if item not in own])
        items[:] = [item for item in items if item in own]


def _fingerprint(items: list[pytest.Item]) -> dict[str, Any]:
    # The folders are left out, since machines may keep the same files in different ones.
    names = "\n".join(f"{item.path.name}::{item.nodeid.partition('::')[2]}" for item in items)
    return {"tests": len(items), "sha256": hashlib.sha256(os.fsencode(names)).hexdigest()}
