"""The inputs and outputs that a config declares, in a form against which requests are checked.

Reading a protobuf field is slow, so `declarations` copies what a request needs into plain tuples.
In a declared shape, -1 stands for any size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pbconform.modelconfig.schema import DataType, ModelConfig, ModelInput, ModelOutput, ModelWarmup
from pbconform.protocol.dtypes import FROM_CONFIG, DType

Shape = tuple[int, ...]
TensorEntry = ModelInput | ModelOutput


@dataclass(frozen=True, slots=True)
class Declared:
    """One input or output. If the model batches, both shapes begin with -1 for the batch."""

    dtype: DType
    outer: Shape
    """The shape that a client sees."""
    inner: Shape
    """The shape that the model sees, which differs under `reshape`."""
    reshaped: bool


def declarations(entries: Iterable[TensorEntry], batches: bool) -> dict[str, Declared]:
    batch = (-1,) if batches else ()
    declared = {}
    for entry in entries:
        outer, inner = (*batch, *entry.dims), (*batch, *own_dims(entry))
        dtype = FROM_CONFIG[data_type_name(entry)]
        declared[entry.name] = Declared(dtype, outer, inner, entry.HasField("reshape"))
    return declared


def tensors_of(config: ModelConfig) -> list[TensorEntry]:
    return [*config.input, *config.output]


def data_type_name(entry: TensorEntry | ModelWarmup.Input) -> str:
    return DataType.Name(entry.data_type)


def fits(shape: Sequence[int], declared: Shape) -> bool:
    if len(shape) != len(declared):
        return False
    for size, wanted in zip(shape, declared, strict=True):
        if wanted != size and wanted != -1:
            return False
    return True


def reshape(shape: Shape, source: Shape, target: Shape) -> Shape:
    """Convert a tensor's `shape`, which fits the declared `source`, to one that fits `target`.

    The sizes of the variable dimensions carry over in order.
    """
    sizes = (size for size, declared in zip(shape, source, strict=False) if declared == -1)
    return tuple(next(sizes, -1) if declared == -1 else declared for declared in target)


def show_dims(shape: Iterable[int]) -> str:
    return f"[{','.join(map(str, shape))}]"


def own_dims(entry: TensorEntry) -> Shape:
    """Return the dimensions that the model itself sees, without that of the batch."""
    return tuple(entry.reshape.shape if entry.HasField("reshape") else entry.dims)


def dims_agree(one: Sequence[int], other: Sequence[int]) -> bool:
    """Return whether one tensor could fit both of these declared shapes."""
    return len(one) == len(other) and all(
        a == b or -1 in (a, b) for a, b in zip(one, other, strict=True)
    )
