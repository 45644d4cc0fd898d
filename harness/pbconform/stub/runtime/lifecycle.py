"""Calls the methods of an imported model, in the order that Triton does.

A stub has one of two jobs. It either completes the model's config and exits, or it initializes the
model, serves the host's commands, and finalizes the model. Commands run one at a time on the main
thread. `is_ready` is called on a thread of its own, so that it can be answered during `execute`.
"""

import json
import sys
import threading
import time
from typing import Any

from pbconform.ipc.arena import TRIM_SECONDS
from pbconform.ipc.channel import HAS_BUFFERS
from pbconform.protocol import messages as m
from pbconform.stub.core.context import EXECUTE_THREAD, UTILS_MODULE, context
from pbconform.stub.core.link import Link
from pbconform.stub.core.tracebacks import describe_exception, full_traceback, notice
from pbconform.stub.diagnostics import liveness, release_checks
from pbconform.stub.diagnostics.deaths import watch_workers
from pbconform.stub.pb_utils import copies, native_utils
from pbconform.stub.pb_utils.logger import record
from pbconform.stub.runtime.batch import BatchRunner
from pbconform.stub.runtime.coroutines import EventLoop, is_coroutine
from pbconform.stub.runtime.model_import import LoadRefused


class Lifecycle:
    """It is made after the model's import, or earlier if the model imports the compiled module."""

    def __init__(self, start: m.StartModel) -> None:
        self._start = start
        self._last_trim = float("-inf")
        if start.release:
            release_checks.watch_api(start.release)
        context.link.examine = liveness.examine
        watch_workers()
        native_utils.install_compiled_module()

    def complete_config(self, module: Any) -> str:
        native_utils.publish_names()
        config_class = __import__(UTILS_MODULE).ModelConfig
        config = config_class(self._start.config)
        if hasattr(module.TritonPythonModel, "auto_complete_config"):
            config = module.TritonPythonModel.auto_complete_config(config)
        if not isinstance(config, config_class):
            raise LoadRefused(
                f"auto_complete_config function in model '{self._start.name}' must return a valid "
                "pb.ModelConfig object."
            )
        return json.dumps(config._model_config)

    def initialize(self, module: Any, args: dict[str, str]) -> None:
        native_utils.publish_names()
        model = context.model = module.TritonPythonModel()
        context.enter("initializing")
        if hasattr(model, "initialize"):
            model.initialize(args.copy())
        self._has_is_ready = hasattr(model, "is_ready")

    def serve(self, link: Link, args: dict[str, str]) -> None:
        model = context.model
        context.enter("serving")
        if self._start.release:
            release_checks.check_model(self._start.release, model)
        loop = EventLoop()
        if self._has_is_ready:
            threading.Thread(target=_answer_probes, args=(link, model, loop), daemon=True).start()
        liveness.background_threads.update(sys._current_frames().keys() - {EXECUTE_THREAD})
        link.post(m.Started(has_is_ready=self._has_is_ready))
        runner = BatchRunner(model, args, loop)
        while self._serve_next(link, runner):
            pass
        _finalize(model, loop)

    def _serve_next(self, link: Link, runner: BatchRunner) -> bool:
        """Carry out one command, and return whether more will come.

        This is a function of its own so that a batch's tensors are freed before the next wait.
        """
        command = link.take(link.commands)
        if type(command) is m.Execute:
            runner.run(command.jobs)
        elif type(command) is m.Trim:
            self._trim(link)
        else:
            # The command to finalize also gets an audit, because `finalize` may clear up tensors
            # that a running server would have kept.
            runner.holdings.audit()
            link.post(m.Audited())
        return type(command) is not m.Finalize

    def _trim(self, link: Link) -> None:
        """Give idle buffers back to the system."""
        # These commands pile up during a long `execute`. Obeying two in a row would free the
        # buffers that it has just used.
        if time.monotonic() - self._last_trim < TRIM_SECONDS / 2:
            return
        self._last_trim = time.monotonic()
        # The gauge is cleared first, because another thread may set it meanwhile.
        link.channel.gauges[HAS_BUFFERS] = 0
        if link.arena.trim() | copies.trim():
            link.channel.gauges[HAS_BUFFERS] = 1


def _answer_probes(link: Link, model: Any, loop: EventLoop) -> None:
    while True:
        link.take(link.probes)
        link.post(m.Probed(_why_not_ready(model, loop)))


def _why_not_ready(model: Any, loop: EventLoop) -> str | None:
    try:
        answer = model.is_ready() if hasattr(model, "is_ready") else True
        if is_coroutine(answer):
            answer = loop.run(answer)
    except BaseException as error:
        return describe_exception(error)
    if not isinstance(answer, bool):
        return "is_ready() must return a boolean value"
    name = context.start.name
    return None if answer else f"Model '{name}' is not ready (user-defined check failed)."


def _finalize(model: Any, loop: EventLoop) -> None:
    context.enter("finalizing")
    loop.stop()
    try:
        if hasattr(model, "finalize"):
            model.finalize()
    except BaseException as error:
        record("INFO", described := describe_exception(error))
        text = (
            f"finalize of '{context.model_name}' raised {described.splitlines()[0]}. Triton only "
            "logs this, and reports a successful unload."
        )
        notice("finalize-failed", text, full_traceback(error))
