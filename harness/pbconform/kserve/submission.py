"""An inference request as a front has decoded it, and what is done to its outputs.

The host returns whole tensors. A client may ask for two things in their place, on either protocol.
It may have an output written to a region of shared memory that it has registered. Or it may use
the classification extension, which returns the highest values as `value:index:label` strings.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from pbconform.host.core.model import Model
from pbconform.host.core.request import Request as HostRequest
from pbconform.host.frontend import failure_of
from pbconform.host.server import Host
from pbconform.ipc.device import DeviceBlock
from pbconform.kserve.service import Service
from pbconform.kserve.status import host_bytes, invalid
from pbconform.modelconfig import label_path
from pbconform.protocol import messages as m
from pbconform.protocol.client import Place, Request
from pbconform.protocol.dtypes import DTYPES, NUMERIC, DType
from pbconform.protocol.errors import StatusError
from pbconform.protocol.parameters import SCHEDULING, Value
from pbconform.protocol.tensors import pack_strings

_RESERVED = frozenset((*SCHEDULING, "headers", "binary_data_output"))
_MAX_CLASSES = 1_000_000

_labels: WeakKeyDictionary[Model, dict[str, list[bytes]]] = WeakKeyDictionary()


@dataclass(slots=True, eq=False)
class Submission:
    """A request, together with what its client wants done to the outputs."""

    model: Model
    request: Request
    classes: dict[str, int] = field(default_factory=dict)
    """For each output that is to be classified, how many classes the client wants."""
    accepted: HostRequest | None = None
    """The host's own record of the request, for as long as the call may want to cancel it."""
    has_ended: bool = False
    """The host has delivered its final flag."""
    mark: str = ""
    """The name by which a test's client can ask about the request. See `marks`."""

    def accept(self, request: HostRequest) -> None:
        self.accepted = request

    def outputs(self, service: Service, result: m.Result) -> list[m.WireTensor]:
        """Returns the outputs to send, or raises the response's error as a StatusError.

        An output that has been written to a client's region is returned without its data.
        """
        if failure := failure_of(result, self.model.name):
            raise StatusError(failure.code, failure.message)
        if not (self.classes or self.request.output_places):
            return result.outputs
        return [self._finish(service, tensor) for tensor in result.outputs]

    def _finish(self, service: Service, tensor: m.WireTensor) -> m.WireTensor:
        if count := self.classes.get(tensor.name):
            return _classify(service.host, self.model, tensor, count)
        if place := self.request.output_places.get(tensor.name):
            _put(tensor, place)
            return m.WireTensor(tensor.name, tensor.dtype, tensor.shape, b"")
        return tensor


def _put(tensor: m.WireTensor, place: Place) -> None:
    data = tensor.data if isinstance(tensor.data, DeviceBlock) else host_bytes(tensor.data)
    if len(data) > place.size:
        raise StatusError(
            "INTERNAL",
            f"shared memory size specified with the request for output '{tensor.name}' "
            f"({place.size} bytes) should be at least {len(data)} bytes to hold the results",
        )
    place.region.write(place.offset, data)


def dtype_named(name: str) -> DType:
    """An unknown name becomes `<invalid>`, which the host then quotes in its refusal."""
    return cast(DType, name if name in DTYPES else "<invalid>")


def forwarded(pattern: re.Pattern[str], headers: Iterable[tuple[str, str]]) -> dict[str, Value]:
    """Returns the headers that match the pattern, as parameters for the model."""
    chosen: dict[str, Value] = {name: value for name, value in headers if pattern.search(name)}
    for name in chosen:
        if name in _RESERVED or name.startswith("triton_"):
            raise invalid(f"Header '{name}' is reserved for Triton usage and cannot be forwarded.")
    return chosen


def _classify(host: Host, model: Model, tensor: m.WireTensor, count: int) -> m.WireTensor:
    if tensor.dtype not in NUMERIC or tensor.dtype in ("BOOL", "FP16"):
        raise invalid(
            f"class result not available for output due to unsupported type '{tensor.dtype}'"
        )
    known = _labels.setdefault(model, {})
    if tensor.name not in known:
        known[tensor.name] = _read_labels(host, model, tensor.name)
    labels = known[tensor.name]
    batch = tensor.shape[:1] if model.config.max_batch_size else ()
    values = np.frombuffer(host_bytes(tensor.data), NUMERIC[tensor.dtype])
    rows = values.reshape(batch[0] if batch else 1, -1) if values.size else values.reshape(0, 0)
    if rows.shape[1] > _MAX_CLASSES:
        raise invalid("classification output tensor too large")
    count = min(count, rows.shape[1])
    form = b"%f:%d" if values.dtype.kind == "f" else b"%d:%d"
    classes = []
    for row in rows:
        # This sorts downwards and keeps equal values in their order. Negating the row to that end
        # would overflow for integers.
        for index in (len(row) - 1 - np.argsort(row[::-1], kind="stable"))[::-1][:count]:
            label = labels[index] if index < len(labels) else b""
            classes.append(form % (row[index], index) + (b":" + label if label else b""))
    return m.WireTensor(
        tensor.name, "BYTES", (*batch, count), pack_strings(np.array(classes, object))
    )


def _read_labels(host: Host, model: Model, output: str) -> list[bytes]:
    folder = host.manager.folder_of(model.name)
    for entry in model.config.output:
        if entry.name == output and entry.label_filename and folder:
            return Path(label_path(folder, entry.label_filename)).read_bytes().split(b"\n")
    # An ensemble's output has the labels of the step that makes it.
    for step in model.config.ensemble_scheduling.step:
        for inner, outer in step.output_map.items():
            if outer == output:
                return _read_labels(host, host.registry.find(step.model_name, None), inner)
    return []
