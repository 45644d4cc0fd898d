"""Checks the data of inputs where Triton does, and with its words.

The server checks a request as it arrives, and refuses only that request. What gets past it is found
by the backend, just before `execute`, and then the whole batch fails.
"""

from math import prod

from pbconform.ipc.arena import buffer_of
from pbconform.modelconfig.declarations import Shape, show_dims
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import ITEM_SIZES, DType
from pbconform.protocol.errors import StatusError
from pbconform.protocol.tensors import count_strings

_LARGEST = 2**63 - 1
_LENGTH_FIELD = 4


def refusal(inference: m.Inference, text: str) -> StatusError:
    return StatusError("INVALID_ARG", f"[request id: {inference.id or '<id_unknown>'}] {text}")


def least_size(name: str, dtype: DType, shape: Shape) -> int:
    """The bytes that a tensor needs. For BYTES these are only the length fields."""
    is_text, count = dtype == "BYTES", prod(shape)
    size = count * ITEM_SIZES.get(dtype, _LENGTH_FIELD)
    if min(shape, default=0) < 0:
        problem = f"contains an invalid dimension {'in shape ' * is_text}{show_dims(shape)}"
        raise StatusError("INVALID_ARG", f"tensor '{name}' {problem}")
    if size > _LARGEST:
        what = "element count" if is_text and count > _LARGEST else "byte size"
        text = f"{what} for tensor '{name}' exceeds maximum size of {_LARGEST}"
        raise StatusError("INVALID_ARG", text)
    return size


def check_size(inference: m.Inference, tensor: m.WireTensor, model: str) -> bool:
    """The server's check. False for BYTES whose last element is cut short, which it lets pass."""
    data, size = tensor.data, least_size(tensor.name, tensor.dtype, tensor.shape)
    subject = f"input '{tensor.name}' for model '{model}'"
    if tensor.dtype != "BYTES":
        if size != len(data):
            raise refusal(
                inference,
                f"input byte size mismatch for {subject}. Expected {size}, got {len(data)}",
            )
        return True
    count = size // _LENGTH_FIELD
    found, _, end = count_strings(buffer_of(data))
    if found > count:
        problem = f"unexpected number of string elements {count + 1} for inference {subject}"
        raise refusal(inference, f"{problem}, expecting {count}")
    if end < len(data):
        raise refusal(
            inference,
            f"incomplete string length indicator for inference {subject}, expecting 4 bytes but "
            f"only {len(data) - end} bytes available. Please make sure the string length "
            "indicator is in one buffer.",
        )
    if found < count:
        raise refusal(
            inference, f"expected {count} string elements for inference {subject}, got {found}"
        )
    return end == len(data)


def too_many_rows(rows: int, instance: str, most_rows: int) -> str | None:
    if rows <= max(most_rows, 1):
        return None
    return f"batch size {rows} for '{instance}', max allowed is {most_rows}"


def check_batch(batch: list[m.Inference], instance: str, most_rows: int) -> None:
    """The backend's check."""
    rows = sum(map(_rows, batch)) if most_rows else len(batch)
    if not rows:
        text = f"The batch for '{instance}' has no rows. Triton never answers such a batch."
        raise StatusError("INTERNAL", text)
    if excess := too_many_rows(rows, instance, most_rows):
        raise StatusError("INTERNAL", excess)
    for inference in batch:
        for tensor in reversed(inference.inputs):
            if tensor.dtype == "BYTES":
                check_strings(tensor)


def check_strings(tensor: m.WireTensor) -> None:
    """The backend's check of a BYTES input, which names neither the request nor the model."""
    count, size = prod(tensor.shape), len(tensor.data)
    subject = f"inference input '{tensor.name}'"
    found, last, end = count_strings(buffer_of(tensor.data))
    if found > count:
        raise StatusError(
            "INVALID_ARG",
            f"unexpected number of string elements {count + 1} for {subject}, expecting {count}",
        )
    if end > size:
        raise StatusError(
            "INVALID_ARG",
            f"incomplete string data for {subject}, expecting string of length {last} but only "
            f"{size - (end - last)} bytes available",
        )
    if found < count:
        raise StatusError("INTERNAL", f"expected {count} strings for {subject}, got {found}")
    if end < size:
        # Triton's backend overlooks up to three stray bytes, and its stub dies with these words.
        raise StatusError("INTERNAL", "Invalid bytes tensor data: incomplete length field")


def _rows(inference: m.Inference) -> int:
    """The backend reads them from one input, which may be one that a scheduler has added."""
    if not inference.inputs:
        raise refusal(inference, "out of bounds index 0: request has 0 inputs")
    return next(iter(inference.inputs[-1].shape), 1)
