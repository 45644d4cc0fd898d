"""Gets several requests into one `execute`, and refuses a batch that Triton would never form.

The reference can be handed a batch directly. Real Triton cannot, so there the model is reloaded
with a dynamic batcher that waits for exactly this many rows, and is reloaded again afterwards.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pbconform.api.repository import Repository
from pbconform.host.core.validation import Signature
from pbconform.modelconfig import ModelConfig, config_from_json
from pbconform.protocol import messages as m
from pbconform.protocol.client import Request
from pbconform.protocol.errors import DeadlineError, InferenceError, StatusError
from pbconform.protocol.probes import count_pending
from pbconform.targets.interface import Call, Session, wait_until

__tracebackhide__ = True


@contextmanager
def submitted(
    session: Session, models: Repository, requests: list[Request], timeout: float
) -> Iterator[list[Call]]:
    """Submit the requests as one batch. Read the calls to their ends before leaving the block."""
    if not requests:
        raise ValueError("a batch needs at least one request")
    model = requests[0].model
    config = config_from_json(models.config(model, requests[0].version))
    rows = _count_rows(config, requests)
    for request in requests:
        request.streaming = config.model_transaction_policy.decoupled
    if calls := session.client.submit_batch(requests):
        yield calls
        return
    if models.overlay.is_stand_in(model) or len(requests) == 1:
        # A stand-in's function sees one request at a time, however they arrive.
        yield [session.submit(request) for request in requests]
        return
    models.overlay.temporary[model] = (
        f"max_batch_size: {config.max_batch_size} dynamic_batching {{ preferred_batch_size: {rows} "
        f"max_queue_delay_microseconds: {round(timeout * 1e6)} }}"
    )
    try:
        models.load(model)
        yield _submit_in_order(session, requests, timeout)
    finally:
        del models.overlay.temporary[model]
        models.load(model)


def _submit_in_order(session: Session, requests: list[Request], timeout: float) -> list[Call]:
    """Wait for each request to be queued before sending the next, or they could overtake."""

    def all_are_queued() -> bool:
        return count_pending(session.metrics(), requests[0].model) >= len(calls)

    calls: list[Call] = []
    for request in requests:
        if calls and not wait_until(all_are_queued, timeout):
            refusal = calls[-1].next(0)
            raise refusal if isinstance(refusal, Exception) else DeadlineError("no batch formed")
        calls.append(session.submit(request))
    return calls


def _count_rows(config: ModelConfig, requests: list[Request]) -> int:
    for refused, reason in (
        (config.HasField("ensemble_scheduling"), "is an ensemble; batch one of its steps"),
        (config.HasField("sequence_batching"), "batches by sequence; use server.sequence"),
        (not config.max_batch_size, "has no max_batch_size, so each execute gets one request"),
    ):
        if refused:
            raise ValueError(f"'{config.name}' {reason}")
    signature, rows = Signature(config), 0
    ragged = {entry.name for entry in config.input if entry.allow_ragged_batch}
    layouts = []
    for request in requests:
        tensors = [
            m.WireTensor(given.name, given.dtype, given.shape, b"") for given in request.inputs
        ]
        try:
            rows += signature.check(m.Inference(tensors, list(request.outputs))) or 1
        except StatusError as error:
            raise InferenceError(error.code, error.message) from None
        layouts.append({t.name: "any" if t.name in ragged else list(t.shape[1:]) for t in tensors})
        if layouts[-1] != layouts[0]:
            raise ValueError(
                "Triton batches only requests with the same inputs and, unless allow_ragged_batch "
                f"is set, the same shapes. These have {layouts[0]} and {layouts[-1]}."
            )
    if rows > config.max_batch_size:
        raise ValueError(
            f"these requests have {rows} rows, and the max_batch_size of '{config.name}' is "
            f"{config.max_batch_size}"
        )
    return rows
