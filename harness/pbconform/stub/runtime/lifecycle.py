"""The life of a model that has been imported: complete its config, or serve until finalized."""

import json
import sys
import threading
from typing import Any

from pbconform.protocol import messages as m
from pbconform.stub.core.context import context
from pbconform.stub.core.link import Link
from pbconform.stub.core.tracebacks import Refused, describe_exception, full_traceback
from pbconform.stub.diagnostics import cpython as activity
from pbconform.stub.diagnostics.deaths import watch_workers
from pbconform.stub.diagnostics.liveness import examine
from pbconform.stub.diagnostics.release_checks import ReleaseChecks
from pbconform.stub.pb_utils import native_utils
from pbconform.stub.pb_utils.logger import record
from pbconform.stub.runtime.batch import BatchRunner
from pbconform.stub.runtime.coroutines import EventLoop, is_coroutine
from pbconform.stub.runtime.model_import import utils_module
from pbconform.stub.runtime.trimming import trim_buffers


class Lifecycle:
    """Made after the model's import, or during it if that imports the compiled module."""

    def __init__(self, start: m.Start) -> None:
        self._start = start
        self._checks = start.release and ReleaseChecks(start.release)
        context.link.examine = examine
        watch_workers()
        native_utils.install_compiled_module()

    def complete_config(self, module: Any) -> str:
        native_utils.publish_names()
        config_class = utils_module().ModelConfig
        config = config_class(self._start.config)
        if hasattr(module.TritonPythonModel, "auto_complete_config"):
            config = module.TritonPythonModel.auto_complete_config(config)
        if not isinstance(config, config_class):
            raise Refused(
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
        if self._checks:
            self._checks.check_initialized(model, self._start.decoupled)
        loop = EventLoop()
        if self._has_is_ready:
            threading.Thread(target=_answer_probes, args=(link, model, loop), daemon=True).start()
        activity.resident_threads.update(sys._current_frames().keys() - {activity.EXECUTE_THREAD})
        link.post(m.Started(has_is_ready=self._has_is_ready))
        runner = BatchRunner(model, self._start, args, loop)
        while _serve_next(link, runner):
            pass
        _finalize(model, loop)


def _serve_next(link: Link, runner: BatchRunner) -> bool:
    # A function of its own, so that a batch's tensors are let go before the next wait.
    command = link.take(link.commands)
    if type(command) is m.Execute:
        runner.run(command.jobs)
        return True
    if type(command) is m.Trim:
        trim_buffers(link)
        return True
    # The last audit comes before `finalize`, which may clear up what a running server would keep.
    runner.holdings.audit()
    link.post(m.Audited())
    return type(command) is m.Audit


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
    return (
        None if answer else f"Model '{context.instance}' is not ready (user-defined check failed)."
    )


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
        context.link.post(m.Notice("finalize-failed", text, full_traceback(error)))
