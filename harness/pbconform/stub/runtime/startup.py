"""Starts a stub: connects it to its host, and imports the model.

On Triton the model's first lines run before NumPy is imported, and may set what NumPy reads as it
loads. So nothing that this module imports may import NumPy. The rest of the stub is imported with
`pb_utils`, or after the model.
"""

import json
import os
import signal
import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pbconform.ipc.channel import Ends
from pbconform.protocol import messages as m
from pbconform.stub.core.context import context
from pbconform.stub.core.imports import after_import
from pbconform.stub.core.link import Link
from pbconform.stub.core.region import RegionAccount
from pbconform.stub.core.tracebacks import Refused, describe_exception, explain
from pbconform.stub.diagnostics.ascii_locale import watch_text
from pbconform.stub.diagnostics.debugger import prepare_pdb
from pbconform.stub.diagnostics.stacks import report_to
from pbconform.stub.pb_utils.logger import record
from pbconform.stub.runtime import hidden_modules
from pbconform.stub.runtime.measuring import measuring
from pbconform.stub.runtime.model_import import BACKEND_DIRECTORY, utils_module
from pbconform.system.linux import catch_and_do_nothing

if TYPE_CHECKING:
    from pbconform.stub.runtime.lifecycle import Lifecycle


def main(*descriptors: int) -> None:
    """For a stub that is a new interpreter."""
    context.is_fresh = True
    run_stub(*descriptors)


def run_stub(report: int, *ends: int) -> None:
    for fd in (report, *ends):
        os.set_inheritable(fd, False)
    _look_embedded()
    report_to(report)
    link = Link(Ends(*ends))
    context.attach(link)
    start: m.Start = link.take(link.commands)
    link.use(start.device)
    config = json.loads(start.config)
    context.start = start
    context.model_name = config["name"]
    context.outputs = frozenset(entry["name"] for entry in config["output"])
    context.instance = start.name
    context.model_directory = os.path.dirname(start.model_file)
    context.region = RegionAccount(
        link.channel.gauges, start.region_size, start.region_growth, start.region_limit
    )
    context.open_pool(start.pool_size)
    context.completing = start.args is None
    prepare_pdb()
    watch_text(start.release)
    with measuring(start.measure):
        _live(link, start)
        context.enter("ended")
        # The destructors of the model's objects read the phase, so it changes first.
        context.model = None


@cache
def lifecycle() -> "Lifecycle":
    """Imports the rest of the stub."""
    # Which NumPy this is, and what that imports, is up to the model's path.
    import numpy  # noqa: F401

    with hidden_modules.in_view():
        from pbconform.stub.runtime.lifecycle import Lifecycle

    return Lifecycle(context.start)


def _look_embedded() -> None:
    """Triton's stub is a C++ program that catches two signals and then starts an interpreter."""
    sys.argv[:], sys.orig_argv[:] = [""], []
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    for number in (signal.SIGINT, signal.SIGTERM):
        catch_and_do_nothing(number)
    # Python reads the process's handlers only while it imports `_signal`. After a second import it
    # gives None for those two, as on Triton, and refuses that value when a model restores it.
    first_import = sys.modules.pop("_signal")
    import_module("_signal")
    sys.modules["_signal"] = first_import


def _live(link: Link, start: m.Start) -> None:
    try:
        module = _import_model(start)
        if start.args is None:
            link.post(m.Started(config=lifecycle().complete_config(module)))
            return
        lifecycle().initialize(module, start.args)
    except BaseException as error:
        is_refused = isinstance(error, Refused)
        reason = str(error) if is_refused else explain(describe_exception(error), error)
        purpose = " for auto-complete" if context.completing else ""
        record("INFO", f"Failed to initialize Python stub{purpose}: {reason}")
        link.post(m.Started(error=reason))
        return
    lifecycle().serve(link, start.args)


def _import_model(start: m.Start) -> Any:
    folder, file = os.path.split(start.backend_file or start.model_file)
    if not file.endswith(".py"):
        raise Refused(f"Model name must end with '.py'. Model name is \"{file}\".")
    if context.is_fresh:
        hidden_modules.hide()
        if not start.in_environment:
            after_import("numpy", _import_what_numpy_1_does)
    name = file.removesuffix(".py")
    if start.backend_file:
        sys.path += [folder, BACKEND_DIRECTORY]
    else:
        model_directory, version = os.path.split(folder)
        sys.path += [folder, model_directory, BACKEND_DIRECTORY]
        name = f"{version}.{name}"
    # The statement form leaves importlib's frames out of tracebacks, as Triton's C call does.
    __import__(name)
    utils_module()
    return sys.modules[name]


def _import_what_numpy_1_does(_numpy: object) -> None:
    """Triton's containers have NumPy 1, which imports these where some NumPy 2 does not.

    That decides the fate of a model's own module with one of these names. If the model's folder is
    already first on the path, NumPy's import fails. Otherwise the standard module wins from now on.
    """
    from inspect import signature  # noqa: F401
    from pathlib import Path  # noqa: F401
    from secrets import randbits  # noqa: F401
    from threading import Lock  # noqa: F401
