"""Triton's `poll` mode: models follow the changes to their repositories."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from pbconform.host.repository.manager import ModelManager
from pbconform.protocol.errors import StatusError
from pbconform.system.folders import fingerprint, model_folders


class RepositoryPoller:
    """Make it before the first load, so that it misses no change that comes during the load."""

    def __init__(self, manager: ModelManager, repositories: Sequence[str]) -> None:
        self._manager = manager
        self._repositories = repositories
        self._seen = self._look()

    def run(self, seconds: float, is_closing: Callable[[], bool]) -> None:
        while not is_closing():
            time.sleep(seconds)
            # A folder can be removed while it is being read. The next look then sees it gone.
            with suppress(OSError):
                self._catch_up()

    def _catch_up(self) -> None:
        now = self._look()
        for name in sorted(now.keys() | self._seen.keys()):
            if now.get(name) != self._seen.get(name):
                # The manager has logged the reason for a failure.
                with suppress(StatusError):
                    self._manager.follow(name, is_present=name in now)
        self._seen = now

    def _look(self) -> dict[str, object]:
        folders = model_folders(self._repositories)
        return {folder.name: fingerprint(folder) for folder in folders}
