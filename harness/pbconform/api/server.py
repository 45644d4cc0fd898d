"""`pbconform.start`, and the server that it returns."""

import os
import re
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from pbconform.api.values import as_tensor
from pbconform.folders import model_folders
from pbconform.protocol.client import Input, Request, Response
from pbconform.protocol.dtypes import FROM_CONFIG, DType
from pbconform.protocol.errors import (
    DeadlineError,
    InferenceError,
    LoadError,
    StatusError,
    TargetError,
)
from pbconform.protocol.findings import Finding
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.parameters import Value
from pbconform.targets import open_target
from pbconform.targets.interface import Call, Session, Target

# A failing test shows its own line, and none of ours.
__tracebackhide__ = True

REQUEST_SECONDS = 30.0
LOAD_SECONDS = 300.0

# Warnings and errors, and the one cause of a failed load that Triton logs as information.
_COMPLAINT = re.compile(r"^(?:[EW]\d{4} .*|I\d{4} .*Failed to preinitialize.*)$", re.MULTILINE)


class Stream(Iterator[Response]):
    """The responses to one request. An error is raised in its place, and iteration can go on."""

    def __init__(self, call: Call, timeout: float) -> None:
        self._call = call
        self._timeout = timeout
        self._ended = False

    def __next__(self) -> Response:
        try:
            reply = None if self._ended else self._call.next(self._timeout)
        except (DeadlineError, TargetError) as error:
            raise error.with_traceback(None) from None
        if reply is None:
            self._ended = True
            raise StopIteration
        if isinstance(reply, InferenceError):
            raise reply
        return reply

    def cancel(self) -> None:
        """Responses that have arrived are still given. Then the stream raises CANCELLED."""
        self._call.cancel()


class Server:
    """A running server. Close it, or use it in a `with` block."""

    def __init__(self, session: Session, timeout: float = REQUEST_SECONDS) -> None:
        self.timeout = timeout
        """Seconds to wait for each response."""
        self._session = session
        self._dtypes: dict[tuple[str, int | None], dict[str, DType]] = {}
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()
        self._cleanup = ExitStack()
        self._cleanup.callback(session.close)
        self._last_log: str | None = None

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After Ctrl-C or a hang, an orderly shutdown would only wait out its timeout.
        self.close(force=kind is not None and issubclass(kind, KeyboardInterrupt | DeadlineError))

    def infer(
        self,
        model: str,
        inputs: Mapping[str, Any] = {},
        *,
        parameters: Mapping[str, Value] = {},
        outputs: Sequence[str] = (),
        request_id: str = "",
        version: int | None = None,
        timeout: float | None = None,
    ) -> Response:
        """Send one request and wait for its response."""
        request = self._request(model, inputs, parameters, outputs, request_id, version)
        try:
            return self._running.infer(request, self.timeout if timeout is None else timeout)
        except (InferenceError, DeadlineError, TargetError) as error:
            raise error.with_traceback(None) from None

    def stream(
        self,
        model: str,
        inputs: Mapping[str, Any] = {},
        *,
        parameters: Mapping[str, Value] = {},
        outputs: Sequence[str] = (),
        request_id: str = "",
        version: int | None = None,
        timeout: float | None = None,
        stop_on_error: bool = False,
    ) -> Stream:
        """Send one request, to a decoupled model or any other, and iterate over its responses.

        As on a gRPC stream, errors have no code unless `stop_on_error` makes the first the last.
        """
        request = self._request(model, inputs, parameters, outputs, request_id, version)
        request.streaming, request.stop_on_error = True, stop_on_error
        stream = Stream(self._running.submit(request), self.timeout if timeout is None else timeout)
        self._streams.add(stream)
        return stream

    def load(self, *models: str, timeout: float = LOAD_SECONDS) -> None:
        """Load models side by side, or reload those whose files have changed."""
        session = self._running
        position = session.log_size()
        pool = ThreadPoolExecutor(2 * (os.cpu_count() or 1))
        try:
            loads = [pool.submit(session.load, model, float(timeout)) for model in models]
            errors = [error for load in loads if (error := load.exception())]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self._dtypes.clear()
        if errors:
            if isinstance(errors[0], LoadError):
                errors[0].log = "\n".join(_COMPLAINT.findall(session.logs(position)))
            raise errors[0].with_traceback(None)

    def unload(self, model: str, *, timeout: float | None = None) -> None:
        """Returns once the model's open requests have ended and its stubs are gone."""
        self._dtypes.clear()
        self._running.unload(model, float(self.timeout if timeout is None else timeout))

    def is_ready(self, model: str | None = None, version: int | None = None) -> bool:
        """Whether a model is ready or, with none named, the server."""
        session = self._running
        return session.is_server_ready() if model is None else session.is_ready(model, version)

    def config(self, model: str, version: int | None = None) -> dict[str, Any]:
        """The config as the model sees it."""
        try:
            return self._running.config(model, version)
        except StatusError as error:
            raise InferenceError(error.code, error.message) from None

    def logs(self) -> str:
        """The server's log so far. It can still be read after `close`."""
        return self._session.logs() if self._last_log is None else self._last_log

    def metrics(self) -> str:
        """The Prometheus page."""
        return self._running.metrics()

    def findings(self) -> list[Finding]:
        """What would hurt on Triton without a word. Only the reference records any."""
        return self._session.findings()

    def close(self, *, force: bool = False) -> None:
        """Cancel open streams, finalize the models unless `force`, and leave nothing behind."""
        if self._last_log is not None:
            return
        with self._cleanup:
            try:
                if not force and self._session.exit_status() is None:
                    for stream in list(self._streams):
                        stream.cancel()
                    self._session.stop()
            finally:
                self._last_log = self._session.logs()

    def _request(
        self,
        model: str,
        inputs: Mapping[str, Any],
        parameters: Mapping[str, Value],
        outputs: Sequence[str],
        request_id: str,
        version: int | None,
    ) -> Request:
        if isinstance(outputs, str):
            raise TypeError(f"outputs must be a list of names, such as [{outputs!r}]")
        for key, value in parameters.items():
            if not isinstance(key, str) or type(value) not in (bool, int, float, str):
                raise TypeError(f"parameter {key!r} must be a bool, int, float or str: {value!r}")
        tensors = []
        for name, given in inputs.items():
            declared = None if isinstance(given, np.ndarray) else self.dtype(model, version, name)
            try:
                dtype, array = as_tensor(given, declared)
            except ValueError as error:
                raise ValueError(f"input {name!r} of {model!r}: {error}") from None
            tensors.append(Input(name, dtype, array.shape, array))
        return Request(model, tensors, list(outputs), parameters, request_id, version)

    def dtype(self, model: str, version: int | None, name: str) -> DType | None:
        """The declared type of an input, if the model is loaded and has it."""
        if (model, version) not in self._dtypes:
            with suppress(StatusError):
                declared = self._running.config(model, version)["input"]
                self._dtypes[model, version] = {
                    entry["name"]: FROM_CONFIG[entry["data_type"]] for entry in declared
                }
        return self._dtypes.get((model, version), {}).get(name)

    @property
    def _running(self) -> Session:
        if self._last_log is not None:
            raise TargetError("this server has been closed")
        return self._session


def start(
    repository: str | os.PathLike[str],
    target: str | Target = "reference",
    *,
    load: Iterable[str] | None = None,
    backend_config: Mapping[str, str | int] = {},
    timeout: float = REQUEST_SECONDS,
    log_verbose: int = 0,
    readiness_timeout: float = 5.0,
) -> Server:
    """Start a server on a model repository, and load the named models or else all of them."""
    folder = Path(repository).absolute()
    if not folder.is_dir():
        raise TargetError(f"the model repository {folder} is not a folder")
    if (folder / "config.pbtxt").is_file():
        raise TargetError(f"{folder} is one model's folder; the repository is {folder.parent}")
    if isinstance(load, str):
        raise TypeError(f"load must be a list of names, such as [{load!r}]")
    options = ServerOptions(
        repositories=(str(folder),),
        backend_config={key: str(value) for key, value in backend_config.items()},
        log_verbose=log_verbose,
        readiness_timeout=readiness_timeout,
    )
    with ExitStack() as undo:
        if isinstance(target, str):
            target = open_target(target)
            undo.callback(target.close)
        server = Server(target.start(options), timeout)
        undo.push(server._cleanup)
        server.load(*([model.name for model in model_folders([folder])] if load is None else load))
        server._cleanup = undo.pop_all()
    return server
