"""The state of this stub process, which `pb_utils` calls reach without arguments."""

import os
from functools import cached_property
from queue import SimpleQueue
from typing import Literal

from pbconform.stub.link import Link
from pbconform.stub.region import Region

# More threads than a process can have, so a larger pool bounds nothing either.
_LARGEST_POOL = 1 << 16


class Context:
    region: Region
    instance: str
    model_directory: str
    phase: Literal["importing", "initializing", "serving", "finalizing", "ended"] = "importing"
    completing = False
    """This stub exists only to complete the config."""
    pool: "SimpleQueue[None]"
    """A token for each idle thread of the pool in which Triton serves BLS calls and sends."""

    def open_pool(self, size: int) -> None:
        self._pool_size = size
        self.pool = SimpleQueue()
        for _ in range(min(size, _LARGEST_POOL)):
            self.pool.put(None)

    def attach(self, link: Link) -> None:
        self.link = self._first_link = link
        os.register_at_fork(after_in_child=self._leave_parent)

    @cached_property
    def link(self) -> Link:
        """Reached only in a child that the model forked, on its first call."""
        return self._first_link.branch()

    def _leave_parent(self) -> None:
        self.region.make_private()
        # The threads that hold tokens have stayed behind.
        self.open_pool(self._pool_size)
        if inherited := vars(self).pop("link", None):
            inherited.abandon()


context = Context()
