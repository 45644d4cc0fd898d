"""An input or output as a model's config declares it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pbconform.protocol.dtypes import FROM_CONFIG, DType

Shape = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Declared:
    """Both shapes begin with -1 for the batch dimension, if the model batches."""

    dtype: DType
    outer: Shape
    """The shape that a client sees."""
    inner: Shape
    """The shape that the model sees, which differs under `reshape`."""
    reshaped: bool


def declarations(entries: Iterable[Any], batches: bool) -> dict[str, Declared]:
    batch = (-1,) if batches else ()
    declared = {}
    for entry in entries:
        reshaped = entry.HasField("reshape")
        declared[entry.name] = Declared(
            FROM_CONFIG[data_type_name(entry)],
            (*batch, *entry.dims),
            (*batch, *(entry.reshape.shape if reshaped else entry.dims)),
            reshaped,
        )
    return declared


def data_type_name(entry: Any) -> str:
    enum = entry.DESCRIPTOR.fields_by_name["data_type"].enum_type
    return str(enum.values_by_number[entry.data_type].name)


def fits(shape: Sequence[int], declared: Shape) -> bool:
    if len(shape) != len(declared):
        return False
    for size, wanted in zip(shape, declared, strict=True):
        if wanted != size and wanted != -1:
            return False
    return True


def reshape(shape: Shape, source: Shape, target: Shape) -> Shape:
    """`target`, with its -1s filled in order by the sizes that `shape` has at those of `source`."""
    sizes = (size for size, declared in zip(shape, source, strict=False) if declared == -1)
    return tuple(next(sizes, -1) if declared == -1 else declared for declared in target)


def show_dims(shape: Iterable[int]) -> str:
    return f"[{','.join(map(str, shape))}]"
