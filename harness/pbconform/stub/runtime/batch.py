"""Runs one batch of requests through `execute`, and holds what it returns to Triton's rules.

Every batch ends with exactly one `Executed` message, which carries what `execute` returned. That is
a list with a response for each request, or with None where the model uses the request's sender or
has rescheduled it. A model that answers only through senders may return None instead of the list,
and a decoupled model must.

If `execute` raises or breaks a rule, the message carries one error for the whole batch. Every entry
of the list is checked before any is sent, so a bad entry also fails the good ones before it. The
error texts are Triton's, down to their spelling.
"""

import sys
from typing import Any

from pbconform.protocol import messages as m
from pbconform.stub.core.binding import TritonModelException
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import definition_of, notice
from pbconform.stub.diagnostics.holdings import Holdings
from pbconform.stub.diagnostics.origins import report_exception
from pbconform.stub.pb_utils.logger import record
from pbconform.stub.pb_utils.request import (
    RELEASE_RESCHEDULE,
    InferenceRequest,
    incoming,
    sender_of,
)
from pbconform.stub.pb_utils.response import InferenceResponse, to_result
from pbconform.stub.pb_utils.sender import advance, close_after_failure, new_sender
from pbconform.stub.runtime.coroutines import EventLoop, is_coroutine


class BatchRunner:
    def __init__(self, model: Any, args: dict[str, str], loop: EventLoop) -> None:
        self._model = model
        self._start = context.start
        self._name = args["model_name"]
        self._version = int(args["model_version"])
        self._loop = loop
        self.holdings = Holdings()

    def run(self, jobs: list[m.Job]) -> None:
        context.batch += 1
        if context.has_sequences:
            self.holdings.follow_sequences(jobs)
        try:
            requests = [incoming(job, self._name, self._version) for job in jobs]
        except TritonModelException as error:
            # The inputs do not fit in the region. Triton finds that out before its stub hears of
            # the batch, so nothing is logged here.
            context.link.post(m.Executed([], str(error)))
            return
        for request, job in zip(requests, jobs, strict=True):
            request._sender = new_sender(job)
        try:
            # The model gets a copy, because it may change the list.
            returned = self._execute(requests.copy())
            outcome = m.Executed([] if returned is None else self._results(requests, returned))
        except TritonModelException as error:
            text = (
                f"Failed to process the request(s) for model '{self._start.name}', message: {error}"
            )
            record("ERROR", text)
            outcome = m.Executed([], text)
            for request in requests:
                close_after_failure(sender_of(request))
        else:
            for request, job in zip(requests, jobs, strict=True):
                if request._release_flags == RELEASE_RESCHEDULE:
                    outcome.rescheduled += (job.key,)
        # Without a flush, output that lacks a newline would show up under a later test.
        try:  # noqa: SIM105 (suppress would cost more than the flush)
            sys.__stdout__.flush()  # type: ignore[union-attr]
        except (OSError, ValueError):
            pass
        context.link.post(outcome)

    def _execute(self, requests: list[InferenceRequest]) -> Any:
        if not hasattr(self._model, "execute"):
            raise TritonModelException(
                f"Python model {self._start.model_file} does not implement `execute` method."
            )
        try:
            returned = self._model.execute(requests)
            if not is_coroutine(returned):
                return returned
            if not self._start.decoupled:
                return self._loop.run(returned)
            self._loop.run_in_background(returned)
        except BaseException as error:
            raise TritonModelException(report_exception(error)) from None

    def _results(self, requests: list[InferenceRequest], returned: Any) -> list[m.Result | None]:
        if self._start.decoupled:
            raise TritonModelException(
                f"Python model '{self._start.name}' is using the decoupled mode and the execute "
                "function must return None."
            )
        if not isinstance(returned, list):
            raise TritonModelException(
                f"Expected a list in the execute return, found type '{type(returned)}'."
            )
        if len(returned) != len(requests):
            self._notice_count(len(requests), len(returned))
            raise TritonModelException(
                "Number of InferenceResponse objects do not match the number of InferenceRequest "
                f"objects. InferenceRequest(s) size is:{len(requests)}, and InferenceResponse(s) "
                f"size is:{len(returned)}\n"
            )
        answered = []
        for request, response in zip(requests, returned, strict=True):
            if response is not None:
                _check_entry(request, response)
                answered.append(sender_of(request))
                advance(answered[-1], (True, True))
        results = [
            None if response is None else to_result(response, request._inference.outputs)
            for request, response in zip(requests, returned, strict=True)
        ]
        for sender in answered:
            sender._open_on = None
        return results

    def _notice_count(self, requests: int, responses: int) -> None:
        text = (
            f"execute of '{self._name}' got {requests} request{'s' * (requests != 1)} and returned "
            f"{responses} response{'s' * (responses != 1)}. Triton does not stack the requests of "
            "a batch: return one response for each, in their order."
        )
        notice("response-count", text, definition_of(self._model.execute))


def _check_entry(request: InferenceRequest, response: object) -> None:
    if request._release_flags == RELEASE_RESCHEDULE:
        raise TritonModelException(
            "Expected a None object in the execute function return list for reschduled request, "
            f"found type '{type(response)}'."
        )
    if not isinstance(response, InferenceResponse):
        raise TritonModelException(
            "Expected an 'InferenceResponse' object in the execute function return list, "
            f"found type '{type(response)}'."
        )
