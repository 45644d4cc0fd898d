"""The state of this stub process, which `pb_utils` calls reach without arguments."""

import json
import os
from functools import cached_property
from queue import SimpleQueue
from threading import get_ident

from pbconform.ipc.channel import PHASE
from pbconform.protocol import messages as m
from pbconform.stub.core.binding import TritonModelException
from pbconform.stub.core.link import Link
from pbconform.stub.core.region import RegionAccount

# More threads than a process can have, so a larger pool bounds nothing either.
_LARGEST_POOL = 1 << 16

EXECUTE_THREAD = get_ident()
"""The thread that imports this module goes on to run `execute`, in a forked stub too."""

UTILS_MODULE = "triton_python_backend_utils"
NO_SERVER = "This call needs a server: run the model with pb_server or pbconform.start."


class Context:
    start: m.Start
    region: RegionAccount
    model_name: str
    model_directory = ""
    model: object = None
    first_link: Link
    """The stub's own, also in a child that the model forked."""
    has_sequences: bool
    inputs: list[str]
    outputs: frozenset[str]
    """Those that the config declares."""
    phase: m.Phase = "importing"
    completing = False
    """This stub exists only to complete the config."""
    is_fresh = False
    """This stub is a new interpreter, and no fork."""
    pool: "SimpleQueue[None]"
    """A token for each idle thread of the pool in which Triton serves BLS calls and sends."""
    batch = 0
    """How many times `execute` has begun."""
    loop_thread: int | None = None
    call_has_failed = False
    """Some BLS call has been answered with an error."""
    callees: set[str] = set()
    """The models that have given it a response."""

    def enter(self, phase: m.Phase) -> None:
        self.phase = phase
        self.link.channel.gauges[PHASE] = m.PHASES.index(phase)

    def connect(self, link: Link) -> None:
        """Wait for the host's first message, which describes the instance."""
        self.link = self.first_link = link
        self.start = start = link.take(link.commands)
        link.use(start.device)
        config = json.loads(start.config)
        self.model_name = config["name"]
        self.has_sequences = "sequence_batching" in config
        self.inputs = [entry["name"] for entry in config["input"]]
        self.outputs = frozenset(entry["name"] for entry in config["output"])
        self.model_directory = os.path.dirname(start.model_file)
        self.completing = start.args is None
        self.region = RegionAccount(link.channel.gauges, start)
        self._fill_pool()
        os.register_at_fork(after_in_child=self._leave_parent)

    @cached_property
    def link(self) -> Link:
        """Reached only in a child that the model forked, on its first call, or outside a stub."""
        if not hasattr(self, "first_link"):
            raise TritonModelException(NO_SERVER)
        return self.first_link.branch()

    def _fill_pool(self) -> None:
        self.pool = SimpleQueue()
        for _ in range(min(self.start.pool_size, _LARGEST_POOL)):
            self.pool.put(None)

    def _leave_parent(self) -> None:
        self.region.make_private()
        # The threads that hold tokens have stayed behind.
        self._fill_pool()
        if inherited := vars(self).pop("link", None):
            inherited.abandon()


context = Context()
