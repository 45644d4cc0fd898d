"""Strategies for tensors, text, parameters and requests, in the notation of scripts and cases."""

from math import prod
from typing import Any

import numpy as np
from hypothesis import strategies as st

from pbconform.protocol.dtypes import NUMERIC, DType

Node = dict[str, Any]
"""A mapping of a case file."""

OUTPUTS = ["OUT", "EXTRA", "DATA", "TEXT"]
_INPUTS: dict[str, DType] = {"DATA": "UINT8", "TEXT": "BYTES"}

# Shrinking prefers the first of a list, so that one is the simplest.
dtypes: st.SearchStrategy[DType] = st.sampled_from(
    ["INT32", "BYTES", *(name for name in NUMERIC if name != "INT32")]
)
shapes = st.sampled_from([[1], [2], [0], [5], [], [1, 1], [2, 3], [2, 0], [3, 1, 2]])

words = st.text("abc_", min_size=1, max_size=3)
texts = words | st.text(st.characters(codec="utf-8"), max_size=6)
_elements: dict[str, st.SearchStrategy[Any]] = {
    "BYTES": texts | st.binary(max_size=6).map(lambda data: {"hex": data.hex()}),
    "BOOL": st.booleans(),
    "FP16": st.floats(width=16),
    "FP32": st.floats(width=32),
    "FP64": st.floats(),
    **{
        name: st.integers(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
        for name, dtype in NUMERIC.items()
        if dtype.kind in "iu"
    },
}

# These lie around the sizes at which the reference stops sending a tensor through its ring, and at
# which a region has to grow.
_long = st.sampled_from([300, 16_384, 16_385, 70_000, 1_100_000])

parameter_values = st.booleans() | st.integers(-(2**63), 2**63 - 1) | texts
parameters = st.dictionaries(words, parameter_values, max_size=2)
client_parameters = st.dictionaries(words, parameter_values | st.floats(), max_size=2) | (
    st.fixed_dictionaries(
        {},
        optional={
            "sequence_id": st.integers(0, 2**63 - 1) | texts,
            "sequence_start": st.booleans(),
            "sequence_end": st.booleans(),
            "priority": st.integers(0, 3),
            "timeout": st.integers(10**8, 2**62),
        },
    )
)


def rarely(draw: st.DrawFn, one_in: int) -> bool:
    """True about once in `one_in` draws. It shrinks to False."""
    return draw(st.integers(1, one_in)) == one_in


@st.composite
def tensors(draw: st.DrawFn, dtype: DType | None = None, shape: list[int] | None = None) -> Node:
    name = dtype or draw(dtypes)
    shape = draw(shapes) if shape is None else shape
    if name == "UINT8" and -1 in shape and rarely(draw, 4):
        length = draw(_long)
        return {"dtype": name, "ramp": length, "shape": _sized(shape, length)}
    shape = _sized(shape, draw(st.integers(0, 3))) if -1 in shape else list(shape)
    data = [draw(_elements[name]) for _ in range(prod(shape))]
    return {"dtype": name, "data": data, "shape": shape}


def _sized(shape: list[int], length: int) -> list[int]:
    return [length if size == -1 else size for size in shape]


@st.composite
def odd_strings(draw: st.DrawFn) -> Node:
    """Arrays that a model may give for BYTES, though no client could."""
    if draw(st.booleans()):
        items = st.binary(max_size=3).map(lambda data: {"hex": data.hex()})
        return {"dtype": "S3", "data": draw(st.lists(items, min_size=2, max_size=2)), "shape": [2]}
    objects = st.none() | parameter_values | st.floats()
    return {"dtype": "BYTES", "data": [draw(objects)], "shape": [1]}


any_tensor = tensors() | tensors("UINT8", [-1]) | odd_strings()


def contents(draw: st.DrawFn, parameters: st.SearchStrategy[Any], batched: bool = False) -> Node:
    """Inputs, outputs and parameters that an actor accepts."""
    request: Node = {}
    # Requests share a batch only if their inputs have the same names and shapes.
    for name, dtype in {}.items() if batched else _INPUTS.items():
        if rarely(draw, 3):
            request.setdefault("inputs", {})[name] = draw(tensors(dtype, [-1]))
    if rarely(draw, 3):
        request["outputs"] = draw(st.lists(st.sampled_from(OUTPUTS), max_size=3, unique=True))
    if rarely(draw, 4):
        request["parameters"] = draw(parameters)
    return request


def add_flaw(draw: st.DrawFn, request: Node) -> None:
    """Adds only one likely flaw, since of several Triton reports the first in its hash table."""
    flaw = draw(st.sampled_from(["output", "name", "dtype", "shape"]))
    if flaw == "output":
        request["outputs"] = ["UNDECLARED"]
        return
    name = draw(st.sampled_from(list(_INPUTS)))
    tensor = tensors(None, [1]) if flaw == "dtype" else tensors(_INPUTS[name])
    request["inputs"] = {"UNDECLARED" if flaw == "name" else name: draw(tensor)}
