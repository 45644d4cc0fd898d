"""Runs one batch through `execute`, and holds what it returns to Triton's rules."""

from typing import Any

from pbconform.protocol import messages as m
from pbconform.stub.binding import TritonModelException
from pbconform.stub.context import context
from pbconform.stub.coroutines import EventLoop, is_coroutine
from pbconform.stub.logger import record
from pbconform.stub.request import RELEASE_RESCHEDULE, InferenceRequest, incoming
from pbconform.stub.response import InferenceResponse, to_result
from pbconform.stub.sender import advance, close_after_failure, new_sender
from pbconform.stub.tracebacks import describe_exception


class _ModelRaised(Exception):
    """Tells an exception from model code, which is reported with its frames, from our own."""


class BatchRunner:
    def __init__(self, model: Any, start: m.Start, args: dict[str, str], loop: EventLoop) -> None:
        self._model = model
        self._start = start
        self._name = args["model_name"]
        self._version = int(args["model_version"])
        self._loop = loop

    def run(self, jobs: list[m.Job]) -> None:
        try:
            requests = [incoming(job, self._name, self._version) for job in jobs]
        except TritonModelException as error:
            # On Triton the inputs fail to fit before the stub hears of them.
            context.link.post(m.Executed([], str(error)))
            return
        for request, job in zip(requests, jobs, strict=True):
            request._sender = new_sender(
                job, "streaming" if self._start.decoupled else "unanswered"
            )
        try:
            # A copy, since the model may change the list.
            returned = self._execute(requests.copy())
            outcome = m.Executed([] if returned is None else self._results(requests, returned))
        except (_ModelRaised, TritonModelException) as error:
            text = (
                f"Failed to process the request(s) for model '{self._start.name}', message: {error}"
            )
            record("ERROR", text)
            outcome = m.Executed([], text)
            for request in requests:
                close_after_failure(request.get_response_sender())
        else:
            for request, job in zip(requests, jobs, strict=True):
                if request._release_flags == RELEASE_RESCHEDULE:
                    outcome.rescheduled += (job.key,)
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
            raise _ModelRaised(describe_exception(error)) from None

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
            raise TritonModelException(
                "Number of InferenceResponse objects do not match the number of InferenceRequest "
                f"objects. InferenceRequest(s) size is:{len(requests)}, and InferenceResponse(s) "
                f"size is:{len(returned)}\n"
            )
        answered = []
        for request, response in zip(requests, returned, strict=True):
            if response is not None:
                _check_entry(request, response)
                answered.append(request.get_response_sender())
                advance(answered[-1], (True, True))
        results = [
            None if response is None else to_result(response, request._inference.outputs)
            for request, response in zip(requests, returned, strict=True)
        ]
        for sender in answered:
            sender._open_on = None
        return results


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
