"""The state of this stub process.

Calls such as `pb_utils.Logger.log` have no argument that leads to a server, so they find it in the
one global `context`. The module can also be imported outside a stub, by a unit test of a model. The
context is then never connected, and a call that needs the host raises an error that says so.

A child that the model forks inherits the context. It must not use its parent's rings, so it opens a
link of its own on its first call.
"""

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

# A process cannot have this many threads, so a larger pool would behave no differently.
_LARGEST_POOL = 1 << 16

EXECUTE_THREAD = get_ident()
"""The thread that imports this module goes on to run `execute`, in a forked stub too."""

UTILS_MODULE = "triton_python_backend_utils"
NO_SERVER = "This call needs a server: run the model with pb_server or pbconform.start."


class Context:
    start: m.StartModel
    region: RegionAccount
    model_name: str
    model_directory = ""
    model: object = None
    first_link: Link
    """The stub's own link. In a child that the model forked, this is still the parent's."""
    has_sequences: bool
    inputs: list[str]
    outputs: frozenset[str]
    """The names of the outputs that the config declares."""
    phase: m.Phase = "importing"
    completing = False
    """Whether this stub exists only to complete the config."""
    is_fresh = False
    """Whether this stub is a new interpreter rather than a fork."""
    pool: "SimpleQueue[None]"
    """Triton serves BLS calls and sends on a thread pool. This has a token for each idle thread."""
    batch = 0
    """How many times `execute` has begun."""
    loop_thread: int | None = None
    call_has_failed = False
    """Whether any BLS call has been answered with an error."""
    callees: set[str] = set()
    """The models that have answered a BLS call of this stub without an error."""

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
        self.region = RegionAccount(link.channel, start)
        self._fill_pool()
        os.register_at_fork(after_in_child=self._detach_child)

    @cached_property
    def link(self) -> Link:
        """Open a link for a child that the model forked. In the stub, `connect` sets the link."""
        if not hasattr(self, "first_link"):
            raise TritonModelException(NO_SERVER)
        return self.first_link.for_child()

    def _fill_pool(self) -> None:
        self.pool = SimpleQueue()
        for _ in range(min(self.start.pool_size, _LARGEST_POOL)):
            self.pool.put(None)

    def _detach_child(self) -> None:
        self.region.make_private()
        # A fork copies only the calling thread, so the tokens that other threads hold would never
        # come back.
        self._fill_pool()
        if inherited := vars(self).pop("link", None):
            inherited.abandon()


context = Context()
