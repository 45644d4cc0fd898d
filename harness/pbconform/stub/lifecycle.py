"""A stub's life: import the model, then complete its config, or serve it until it is finalized."""

import json
import os
import signal
import sys
import threading
from importlib.machinery import PathFinder
from typing import Any

from pbconform.ipc.channel import Ends
from pbconform.protocol import messages as m
from pbconform.stub import activity, native_utils
from pbconform.stub.batch import BatchRunner
from pbconform.stub.context import context
from pbconform.stub.coroutines import EventLoop, is_coroutine
from pbconform.stub.deaths import watch_workers
from pbconform.stub.debugger import prepare_pdb
from pbconform.stub.link import Link
from pbconform.stub.logger import record
from pbconform.stub.measuring import measuring
from pbconform.stub.model_config import ModelConfig
from pbconform.stub.region import Region
from pbconform.stub.release_checks import ReleaseChecks
from pbconform.stub.tracebacks import describe_exception, explain
from pbconform.stub.trimming import trim_buffers

_BACKEND_DIRECTORY = os.path.join(os.path.dirname(__file__), "backend")


class _Refused(Exception):
    """The backend's own reason for failing a load, which is reported without frames."""


def run_stub(ends: Ends) -> None:
    # Handled rather than ignored, so that programs which the model starts can be stopped.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    link = Link(ends)
    context.attach(link)
    start: m.Start = link.take(link.commands)
    link.use(start.device)
    link.examine = lambda: m.Examined(activity.execute_is_blocked(), activity.stacks())
    config = json.loads(start.config)
    context.model_name = config["name"]
    context.outputs = frozenset(entry["name"] for entry in config["output"])
    context.instance = start.name
    context.model_directory = os.path.dirname(start.model_file)
    context.region = Region(
        link.channel.gauges, start.region_size, start.region_growth, start.region_limit
    )
    context.open_pool(start.pool_size)
    context.completing = start.args is None
    watch_workers()
    prepare_pdb()
    with measuring(start.measure):
        _live(link, start)
        context.enter("ended")
        # Only now, so that what goes with the model can tell why from the phase.
        context.model = None


def _live(link: Link, start: m.Start) -> None:
    checks = start.release and ReleaseChecks(start.release)
    try:
        model_class = _import_model(start)
        if start.args is None:
            link.post(m.Started(config=_complete_config(model_class, start)))
            return
        model = context.model = model_class()
        context.enter("initializing")
        if hasattr(model, "initialize"):
            model.initialize(start.args.copy())
        has_is_ready = hasattr(model, "is_ready")
    except BaseException as error:
        reason = (
            str(error)
            if isinstance(error, _Refused)
            else explain(describe_exception(error), error, native_utils.advice_on(error))
        )
        purpose = " for auto-complete" if context.completing else ""
        record("INFO", f"Failed to initialize Python stub{purpose}: {reason}")
        link.post(m.Started(error=reason))
        return
    context.enter("serving")
    if checks:
        checks.check_initialized(model, start.decoupled)
    loop = EventLoop()
    if has_is_ready:
        threading.Thread(target=_answer_probes, args=(link, model, loop), daemon=True).start()
    activity.resident_threads.update(sys._current_frames().keys() - {activity.EXECUTE_THREAD})
    link.post(m.Started(has_is_ready=has_is_ready))
    runner = BatchRunner(model, start, start.args, loop)
    while _serve_next(link, runner):
        pass
    _finalize(model, loop)


def _import_model(start: m.Start) -> Any:
    folder, file = os.path.split(start.backend_file or start.model_file)
    if not file.endswith(".py"):
        raise _Refused(f"Model name must end with '.py'. Model name is \"{file}\".")
    name = file.removesuffix(".py")
    if start.backend_file:
        sys.path += [folder, _BACKEND_DIRECTORY]
    else:
        model_directory, version = os.path.split(folder)
        sys.path += [folder, model_directory, _BACKEND_DIRECTORY]
        name = f"{version}.{name}"
    if start.in_environment and PathFinder.find_spec("numpy") is None:
        # The stub has borrowed ours, but Triton's pb_utils needs the environment's own.
        raise ModuleNotFoundError("No module named 'numpy'")
    native_utils.install_compiled_module()
    # The statement form leaves importlib's frames out of tracebacks, as Triton's C call does.
    __import__(name)
    native_utils.publish_names()
    return sys.modules[name].TritonPythonModel


def _complete_config(model_class: Any, start: m.Start) -> str:
    config = ModelConfig(start.config)
    if hasattr(model_class, "auto_complete_config"):
        config = model_class.auto_complete_config(config)
    if not isinstance(config, ModelConfig):
        raise _Refused(
            f"auto_complete_config function in model '{start.name}' must return a valid "
            "pb.ModelConfig object."
        )
    return json.dumps(config.as_dict())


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
        record("INFO", describe_exception(error))
