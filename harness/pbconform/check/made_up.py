"""Tensors made from what a config declares."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pbconform.api.fakes import Answer, FakeCall
from pbconform.protocol.dtypes import FROM_CONFIG, Array, to_numpy


class Filling(NamedTuple):
    size: int
    """Of each variable dimension."""
    number: int | None
    """None stands for numbers that differ from one element to the next."""
    text: str


# Small, since a number may be a count or an index, and the first two alike, so that they batch.
FILLINGS = (
    Filling(3, 1, "hello world"),
    Filling(3, 2, "good morning"),
    Filling(1, 1, "1"),
    Filling(1, 0, "{}"),
    Filling(32, 1, '["hello"]'),
    Filling(8, None, "Is it 3, 14 or 0.5?"),
)
# On both sides of any likely threshold, and within the range of FP16.
_VARIED_FLOATS = np.arange(100) + np.resize([0, -3000.5, 2000.25, -2.5], 100)


def make_up(entries: Iterable[Mapping[str, Any]], filling: Filling, rows: int) -> dict[str, Array]:
    """`entries` are a config's inputs or outputs. With no rows there is no batch dimension."""
    tensors = {}
    for entry in entries:
        dtype = FROM_CONFIG[entry["data_type"]]
        shape = [rows] * bool(rows) + [filling.size if n < 0 else n for n in entry["dims"]]
        # False, since a flag that is set tends to ask for something unusual, such as a stop.
        value = {"BYTES": filling.text.encode(), "BOOL": False}.get(dtype, filling.number)
        if value is None:
            value = np.resize(_VARIED_FLOATS if dtype.startswith("FP") else np.arange(100), shape)
        tensors[entry["name"]] = np.full(shape, value, to_numpy(dtype))
    return tensors


def made_up_answer(call: FakeCall) -> Answer:
    """A stand-in that lets the models around it be tried."""
    rows = len(next(iter(call.values()), [1])) if call.config["max_batch_size"] else 0
    inner = [
        {**entry, "dims": entry.get("reshape", {}).get("shape", entry["dims"])}
        for entry in call.config["output"]
        if entry["data_type"] != "TYPE_BF16"
    ]
    return make_up(inner, FILLINGS[0], rows)
