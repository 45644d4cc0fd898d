"""Triton's `poll` mode: models follow the changes to their repositories."""

import threading
import time
from contextlib import suppress

from pbconform.host.server import Host
from pbconform.protocol.errors import StatusError
from pbconform.system.folders import fingerprint, model_folders


class RepositoryPoller:
    """Made before the first load, so that no change falls between that and the first look."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._seen = self._look()

    def start(self, seconds: float) -> None:
        threading.Thread(
            target=self._run, args=[seconds], name="pbconform-poll", daemon=True
        ).start()

    def _run(self, seconds: float) -> None:
        while not self._host.services.closing:
            time.sleep(seconds)
            # A folder can go while it is read. The next look sees the outcome.
            with suppress(OSError):
                self._catch_up()

    def _catch_up(self) -> None:
        now = self._look()
        for name in sorted(now.keys() | self._seen.keys()):
            if now.get(name) != self._seen.get(name):
                # The manager has logged why.
                with suppress(StatusError):
                    self._host.manager.follow(name, is_present=name in now)
        self._seen = now

    def _look(self) -> dict[str, object]:
        folders = model_folders(self._host.services.options.repositories)
        return {folder.name: fingerprint(folder) for folder in folders}
