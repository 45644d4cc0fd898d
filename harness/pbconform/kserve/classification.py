"""The classification extension: an output's highest values as `value:index:label`."""

from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from pbconform.host.repository.model import Model
from pbconform.host.server import Host
from pbconform.kserve.status import host_bytes, invalid
from pbconform.modelconfig import label_path
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import NUMERIC
from pbconform.protocol.tensors import pack_strings

_MAX_CLASSES = 1_000_000

_labels: WeakKeyDictionary[Model, dict[str, list[bytes]]] = WeakKeyDictionary()


def classify(host: Host, model: Model, tensor: m.Tensor, count: int) -> m.Tensor:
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
        # Descending, with the first of equal values first.
        for index in (len(row) - 1 - np.argsort(row[::-1], kind="stable"))[::-1][:count]:
            label = labels[index] if index < len(labels) else b""
            classes.append(form % (row[index], index) + (b":" + label if label else b""))
    return m.Tensor(tensor.name, "BYTES", (*batch, count), pack_strings(np.array(classes, object)))


def _read_labels(host: Host, model: Model, output: str) -> list[bytes]:
    folder = host.manager.folder_of(model.name)
    for entry in model.config.output:
        if entry.name == output and entry.label_filename and folder:
            return Path(label_path(folder, entry.label_filename)).read_bytes().split(b"\n")
    # An ensemble's output has the labels of the step that makes it.
    for step in model.config.ensemble_scheduling.step:
        for inner, outer in step.output_map.items():
            if outer == output:
                with host.lock:
                    maker = host.registry.find(step.model_name, None)
                return _read_labels(host, maker, inner)
    return []
