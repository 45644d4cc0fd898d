"""The state of this stub process, which `pb_utils` calls reach without arguments."""

import os
from functools import cached_property
from queue import SimpleQueue

from pbconform.ipc.channel import PHASE
from pbconform.protocol import messages as m
from pbconform.stub.core.binding import TritonModelException
from pbconform.stub.core.link import Link
from pbconform.stub.core.region import RegionAccount

# More threads than a process can have, so a larger pool bounds nothing either.
_LARGEST_POOL = 1 << 16

NO_SERVER = "This call needs a server: run the model with pb_server or pbconform.start."


class Context:
    start: m.Start
    region: RegionAccount
    instance: str
    model_name: str
    model_directory = ""
    model: object = None
    first_link: Link
    """The stub's own, also in a child that the model forked."""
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
    executing = False
    loop_thread: int | None = None
    call_has_failed = False
    """Some BLS call has been answered with an error."""
    callees: set[str] = set()
    """The models that have given it a response."""

    def enter(self, phase: m.Phase) -> None:
        self.phase = phase
        self.link.channel.gauges[PHASE] = m.PHASES.index(phase)

    def open_pool(self, size: int) -> None:
        self._pool_size = size
        self.pool = SimpleQueue()
        for _ in range(min(size, _LARGEST_POOL)):
            self.pool.put(None)

    def attach(self, link: Link) -> None:
        self.link = self.first_link = link
        os.register_at_fork(after_in_child=self._leave_parent)

    @cached_property
    def link(self) -> Link:
        """Reached only in a child that the model forked, on its first call, or outside a stub."""
        if not hasattr(self, "first_link"):
            raise TritonModelException(NO_SERVER)
        return self.first_link.branch()

    def _leave_parent(self) -> None:
        self.region.make_private()
        # The threads that hold tokens have stayed behind.
        self.open_pool(self._pool_size)
        if inherited := vars(self).pop("link", None):
            inherited.abandon()


context = Context()
