"""The server object that tests talk to."""

import re
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from pbconform.api.fakes import Behaviour, Fake
from pbconform.api.repository import LOAD_SECONDS, Repository
from pbconform.api.streams import ModelSequence, Stream
from pbconform.api.values import as_tensor
from pbconform.protocol.client import Input, Request, Response
from pbconform.protocol.dtypes import FROM_CONFIG, DType
from pbconform.protocol.errors import DeadlineError, InferenceError, StatusError, TargetError
from pbconform.protocol.findings import Finding, FindingError
from pbconform.protocol.parameters import Value
from pbconform.protocol.probes import Region
from pbconform.targets.interface import Call, Session, wait_until
from pbconform.targets.watch import Watch

if TYPE_CHECKING:
    from pbconform.api.overlay import Overlay

# A failing test shows its own line, and none of ours.
__tracebackhide__ = True

REQUEST_SECONDS = 30.0

DEAD_STUB = re.compile(r"Stub process '.*?' is not healthy")


class Server:
    """A running server. Close it, or use it in a `with` block."""

    def __init__(
        self, session: Session, timeout: float = REQUEST_SECONDS, overlay: "Overlay | None" = None
    ) -> None:
        self.timeout = timeout
        """How many seconds to wait for each response."""
        self.batched: set[str] = set()
        """The models to which `batch` has handed several requests."""
        self._session = session
        own, stand_ins = (overlay.findings, overlay.ever_stood_in) if overlay else ([], set())
        self._watch = Watch(session, own, stand_ins)
        self._sequence_ids = count(1)
        self._dtypes: dict[tuple[str, int | None], dict[str, DType]] = {}
        self.repository = Repository(session, self._watch, overlay, self._dtypes.clear)
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()
        self._cleanup = ExitStack()
        if overlay is not None:
            self._cleanup.callback(overlay.close)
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
        request = self.request(model, inputs, parameters, outputs, request_id, version)
        try:
            return self._watch.infer(request, self.timeout if timeout is None else timeout)
        except (InferenceError, DeadlineError, TargetError, FindingError) as error:
            raise self.repository.with_advice(error, model) from None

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

        As on a gRPC stream, an error has no code, unless `stop_on_error` makes it end the stream.
        """
        request = self.request(model, inputs, parameters, outputs, request_id, version)
        request.streaming, request.stop_on_error = True, stop_on_error
        return self._follow(self.session.submit(request), model, timeout)

    def batch(
        self,
        model: str,
        requests: Iterable[Mapping[str, Any]],
        *,
        parameters: Mapping[str, Value] | Sequence[Mapping[str, Value]] = {},
        outputs: Sequence[str] = (),
        version: int | None = None,
        timeout: float | None = None,
        return_errors: bool = False,
    ) -> list[Any]:
        """Hand several requests, each a mapping of inputs, to one `execute`.

        Returns a response for each, or from a decoupled model a list of responses. The first error
        is raised, unless `return_errors` puts each in its response's place.
        """
        from pbconform.api.batches import submitted

        if isinstance(requests, Mapping):
            raise TypeError("a batch is a list with a mapping of inputs for each request")
        inputs = list(requests)
        each = [parameters] * len(inputs) if isinstance(parameters, Mapping) else parameters
        if len(each) != len(inputs):
            raise ValueError(f"there are {len(inputs)} requests but {len(each)} sets of parameters")
        made = [
            self.request(model, given, its_own, outputs, version=version)
            for given, its_own in zip(inputs, each, strict=True)
        ]
        seconds = self.timeout if timeout is None else timeout
        with submitted(self.session, self.repository, made, seconds) as calls:
            if len(calls) > 1:
                self.batched.add(model)
            replies = [self._follow(call, model, seconds).remaining() for call in calls]
        errors = (item for items in replies for item in items if isinstance(item, InferenceError))
        if not return_errors and (error := next(errors, None)):
            raise error
        return replies if made[0].streaming else [items[0] for items in replies]

    def sequence(self, model: str, id: int | str | None = None) -> ModelSequence:
        """Begin a sequence, whose requests get its id and the start flag without being told."""
        if id is None:
            number = next(self._sequence_ids)
            inputs = self.config(model).get("sequence_batching", {}).get("control_input", ())
            types = {control["data_type"] for entry in inputs for control in entry["control"]}
            # The numbers start far from any id that a test would choose itself.
            id = f"sequence-{number}" if "TYPE_STRING" in types else 1_000_000_000 + number
        return ModelSequence(id, model, self.infer, self.stream)

    def fake(self, model: str, function: Behaviour, *, config: str = "") -> Fake:
        """Stand in for a model with a function of this process, from its inputs to its outputs.

        `config` is config text, for a model whose inputs and outputs no config.pbtxt declares.
        """
        self._require_open()
        return self.repository.replace(model, function, config)

    @property
    def fakes(self) -> dict[str, Fake]:
        """The stand-ins in force, by model."""
        return self.repository.fakes

    def load(self, *models: str, timeout: float = LOAD_SECONDS) -> None:
        """Load models side by side, or reload those whose files have changed."""
        self._require_open()
        self.repository.load(*models, timeout=timeout)

    def unload(self, model: str, *, timeout: float | None = None) -> None:
        """Unload a model, and wait until its open requests have ended and its stubs are gone."""
        self._require_open()
        self.repository.unload(model, self.timeout if timeout is None else timeout)

    def is_ready(self, model: str | None = None, version: int | None = None) -> bool:
        """Return whether the model is ready or, if none is named, whether the server is."""
        session = self.session
        return session.is_server_ready() if model is None else session.is_ready(model, version)

    def config(self, model: str, version: int | None = None) -> dict[str, Any]:
        """Return the config as the model sees it."""
        self._require_open()
        return self.repository.config(model, version)

    def logs(self) -> str:
        """Return the server's log so far. It can still be read after `close`."""
        return self._session.logs() if self._last_log is None else self._last_log

    def wait_for_log(self, text: str, *, times: int = 1, timeout: float | None = None) -> None:
        """Wait until the log holds a text, so as to act at a chosen point of a model's work."""
        seconds = self.timeout if timeout is None else timeout
        if not wait_until(lambda: self.session.logs().count(text) >= times, seconds):
            raise DeadlineError(f"the log did not show {text!r} within {seconds:g} s")

    def regions(self) -> list[Region]:
        """Return each instance's shared memory: its `size`, which never shrinks, and `used`."""
        return self.session.regions() if self.session.process else []

    def metrics(self) -> str:
        """Return the server's metrics page, in Prometheus's text format."""
        return self.session.metrics()

    def findings(self) -> list[Finding]:
        """Return the mistakes seen so far that would do harm on Triton without any error.

        Only the reference can see inside models, so on real Triton these concern only stand-ins.
        """
        return self._watch.findings()

    def allow(self, *kinds: str) -> None:
        """Let findings of these kinds pass from now on, in place of the kinds allowed before."""
        self._watch.allow(kinds)

    def check(self, *, hangs_only: bool = False) -> None:
        """Raise FindingError for the findings that are neither allowed nor have been raised."""
        self._watch.check(hangs_only)

    @property
    def stuck(self) -> bool:
        """Whether a finding says that some request will never be answered."""
        return self._watch.stuck

    def cancel_streams(self) -> None:
        for stream in list(self._streams):
            stream.abandon()

    def close(self, *, force: bool = False) -> None:
        """Cancel open streams, finalize the models unless `force`, and leave nothing behind."""
        if self._last_log is not None:
            return
        with self._cleanup:
            try:
                if not (force or self._watch.stuck) and self._session.exit_status() is None:
                    self.cancel_streams()
                    if self._session.process:
                        self._session.stop()
                if not force:
                    self._session.let_end()
            finally:
                self.repository.closed = True
                self._last_log = self._session.logs()

    def _follow(self, call: Call, model: str, timeout: float | None) -> Stream:
        seconds = self.timeout if timeout is None else timeout
        stream = Stream(call, self._watch, model, seconds, self.repository.with_advice)
        self._streams.add(stream)
        return stream

    def request(
        self,
        model: str,
        inputs: Mapping[str, Any],
        parameters: Mapping[str, Value],
        outputs: Sequence[str] = (),
        request_id: str = "",
        version: int | None = None,
    ) -> Request:
        """Build a request from what a person writes, without sending it."""
        self._require_open()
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
        """Return the declared type of an input, if the model is loaded and has it."""
        if (model, version) not in self._dtypes:
            with suppress(StatusError):
                declared = self.session.config(model, version)["input"]
                self._dtypes[model, version] = {
                    entry["name"]: FROM_CONFIG[entry["data_type"]] for entry in declared
                }
        return self._dtypes.get((model, version), {}).get(name)

    @property
    def session(self) -> Session:
        self._require_open()
        return self._session

    def _require_open(self) -> None:
        if self.repository.closed:
            raise TargetError("this server has been closed")
