"""The state of this stub process, which `pb_utils` calls reach without arguments."""

import os
from functools import cached_property
from typing import Literal

from pbconform.stub.link import Link
from pbconform.stub.region import Region


class Context:
    region: Region
    instance: str
    model_directory: str
    phase: Literal["importing", "initializing", "serving", "finalizing"] = "importing"

    def attach(self, link: Link) -> None:
        self.link = self._first_link = link
        os.register_at_fork(after_in_child=self._leave_parent)

    @cached_property
    def link(self) -> Link:
        """Reached only in a child that the model forked, on its first call."""
        return self._first_link.branch()

    def _leave_parent(self) -> None:
        self.region.make_private()
        if inherited := vars(self).pop("link", None):
            inherited.abandon()


context = Context()
