"""Starts a stub: connects it to its host, imports the model, and runs the model to its end.

On Triton the model's first lines run before NumPy is imported, and may set the variables that NumPy
reads as it loads. The stub is therefore imported in two halves, each with a rule.
`tests/stub/test_fresh_stubs.py` checks both.

- The first half is this module and all that it imports. It runs before the model, and must not
  import NumPy.
- The second half is imported when the model imports `pb_utils`, or else after the model. By then
  the model may have changed the path, and a file of its own could be found in place of a standard
  module. So the second half may import NumPy, but no standard module that the first half has not
  imported.

A forked stub inherits both halves, so one is used only if the model cannot tell the difference.
"""

import os
import signal
import sys
from functools import cache
from typing import TYPE_CHECKING

from pbconform.ipc.channel import Ends
from pbconform.protocol import messages as m
from pbconform.stub.core.context import context
from pbconform.stub.core.link import Link
from pbconform.stub.diagnostics import cpython
from pbconform.stub.diagnostics.ascii_locale import watch_text
from pbconform.stub.diagnostics.debugger import prepare_pdb
from pbconform.stub.diagnostics.stacks import report_to
from pbconform.stub.pb_utils.logger import record
from pbconform.stub.runtime import hidden_modules
from pbconform.stub.runtime.measuring import measuring
from pbconform.stub.runtime.model_import import explain_failure, import_model
from pbconform.system.linux import catch_and_do_nothing

if TYPE_CHECKING:
    from pbconform.stub.runtime.lifecycle import Lifecycle


def main(*descriptors: int) -> None:
    """The entry point of a stub that is a new interpreter."""
    context.is_fresh = True
    run_stub(*descriptors)


def run_stub(report: int, *ends: int) -> None:
    for fd in (report, *ends):
        os.set_inheritable(fd, False)
    _look_embedded()
    report_to(report)
    context.connect(Link(Ends(*ends)))
    start = context.start
    prepare_pdb()
    watch_text(start.release)
    with measuring(start.measure):
        _run_model(context.link, start)
        context.enter("ended")
        # This runs the destructors of the model's objects. They read the phase, which is why it has
        # been changed first.
        context.model = None


@cache
def lifecycle() -> "Lifecycle":
    """Import the second half of the stub."""
    # This comes first, because the model's path decides which NumPy it is and what NumPy imports.
    import numpy  # noqa: F401

    with hidden_modules.in_view():
        from pbconform.stub.runtime.lifecycle import Lifecycle

    return Lifecycle(context.start)


def _look_embedded() -> None:
    """Look like Triton's stub, a C++ program that catches two signals and then starts Python."""
    sys.argv[:], sys.orig_argv[:] = [""], []
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    for number in (signal.SIGINT, signal.SIGTERM):
        catch_and_do_nothing(number)
    # As on Triton, Python now gives None for those two handlers, and refuses that value when a
    # model tries to restore it.
    cpython.reread_signal_handlers()


def _run_model(link: Link, start: m.StartModel) -> None:
    try:
        module = import_model(start)
        if start.args is None:
            link.post(m.Started(config=lifecycle().complete_config(module)))
            return
        lifecycle().initialize(module, start.args)
    except BaseException as error:
        reason = explain_failure(error)
        purpose = " for auto-complete" if context.completing else ""
        record("INFO", f"Failed to initialize Python stub{purpose}: {reason}")
        link.post(m.Started(error=reason))
        return
    lifecycle().serve(link, start.args)
