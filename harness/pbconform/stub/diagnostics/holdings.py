"""Finds tensors that a model keeps after their requests have ended.

On Triton each such tensor pins part of the instance's shared memory. A model that keeps one for
every request makes its region grow until the machine runs out. So when the host asks, and before
`finalize`, we search the model's attributes and globals for tensors.

Only a store that grows is a mistake. A model may well keep its latest request, which takes the same
memory however long it runs. The finding is therefore made only if the kept tensors come from at
least two different batches. These tensors are not counted at all:

- those that `initialize` made;
- those from the batch of the oldest open request or sequence, or from a later batch;
- those in a queue, or in the variables of a thread, coroutine or generator, since an idle worker
  often still refers to its last job;
- those of batches that an earlier finding has covered.
"""

import os
import threading
import time
from collections.abc import Iterator
from itertools import chain
from types import AsyncGeneratorType, CoroutineType, GeneratorType

from pbconform.protocol import messages as m
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import notice
from pbconform.stub.diagnostics.references import by_distance, is_queue, module_globals
from pbconform.stub.pb_utils import dlpack
from pbconform.stub.pb_utils.sender import open_senders
from pbconform.stub.pb_utils.tensor import HEADER_SIZE, Tensor

# A worker may have sent its final flag and be about to forget the request. It gets this long to do
# so.
_SETTLE_SECONDS = 0.1
_WORKERS = (threading.Thread, CoroutineType, GeneratorType, AsyncGeneratorType)


class Holdings:
    def __init__(self) -> None:
        self._open_sequences: dict[int | str, int] = {}
        self._reported_batch = 0

    def follow_sequences(self, jobs: list[m.Job]) -> None:
        """Keep track of the batch in which each open sequence began."""
        for inference in (job.inference for job in jobs):
            if inference.flags & m.SEQUENCE_END:
                self._open_sequences.pop(inference.correlation_id, None)
            elif inference.correlation_id:
                self._open_sequences.setdefault(inference.correlation_id, context.batch)

    def audit(self) -> None:
        if context.batch < 2 or context.region.is_idle() or not self._held():
            return
        if threading.active_count() > 1:
            time.sleep(_SETTLE_SECONDS)
        if held := self._held():
            self._reported_batch = max(tensor._batch for tensor in held)
            notice("tensors-held", _describe(held), "")

    def _held(self) -> dict[Tensor, str]:
        """The tensors that count, each with the name of its holder, if they span two batches."""
        open_batches = [*self._open_sequences.values(), *(s._batch for s in open_senders())]
        ended = range(self._reported_batch + 1, min(open_batches, default=context.batch + 1))
        held: dict[Tensor, str] = {}
        for name, value in _state():
            for each in chain.from_iterable(by_distance([value], _ends_search)):
                if type(each) is Tensor and each._charge and each._batch in ended:
                    held.setdefault(each, name)
        # The search cannot see who holds a capsule, and it may be an idle worker. So exported
        # tensors count only if they come from more batches than there are threads.
        exported = [t for t in dlpack.exporters() if t._charge and t._batch in ended]
        if len({tensor._batch for tensor in exported}) > threading.active_count():
            held = {**dict.fromkeys(exported, "arrays made from DLPack capsules"), **held}
        return held if len({tensor._batch for tensor in held}) > 1 else {}


def _describe(held: dict[Tensor, str]) -> str:
    are_inputs = all(t._built_at is None and t._name in context.inputs for t in held)
    size = sum(tensor._charge - HEADER_SIZE for tensor in held)
    holders = " and ".join(dict.fromkeys(held.values()))
    return (
        f"'{context.model_name}' still holds {len(held)} {'input ' * are_inputs}tensors "
        f"({_show_size(size)}) after their requests ended, in {holders}. Each pins shared "
        f"memory: the region has grown to {_show_size(context.region.size())}, and never "
        "shrinks. Keep the array from as_numpy() instead."
    )


def _state() -> Iterator[tuple[str, object]]:
    """What outlasts a request: the model's attributes, its class's, and its modules' globals."""
    model = context.model
    for name, value in list(getattr(model, "__dict__", {}).items()):
        yield f"self.{name}", value
    for kind in type(model).__mro__[:-1]:
        for name, value in list(vars(kind).items()):
            yield f"{kind.__name__}.{name}", value
    folder = os.path.join(os.path.dirname(context.model_directory), "")
    for names in module_globals():
        if str(file := names.get("__file__")).startswith(folder):
            for name, value in list(names.items()):
                yield f"the global {name} of {os.path.basename(str(file))}", value


def _ends_search(kind: type) -> bool:
    """A worker or a queue has a tensor only for a while, and `_state` covers the model itself."""
    return kind is Tensor or kind in _WORKERS or kind is type(context.model) or is_queue(kind)


def _show_size(size: int) -> str:
    for unit, name in ((1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")):
        if size >= unit:
            return f"{round(size / unit, 1):g} {name}"
    return f"{size} bytes"
