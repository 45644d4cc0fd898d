"""Serves the requests of models to load, unload or ask about other models."""

import re
import threading
from collections.abc import Callable

from pbconform.host.process.peer import Handlers, Peer
from pbconform.host.repository.manager import ModelManager
from pbconform.host.repository.registry import Registry
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError


class ModelControl:
    def __init__(self, registry: Registry, manager: ModelManager, lock: "threading.RLock") -> None:
        self._lock = lock
        self._registry = registry
        self._manager = manager
        self.handlers: Handlers = {
            m.LoadModel: self._on_load,
            m.UnloadModel: self._on_unload,
            m.AskReady: self._on_ask_ready,
        }

    def _on_load(self, peer: Peer, load: m.LoadModel) -> None:
        self._answer_later(
            peer, load.call, lambda: self._manager.load(load.model, load.config, load.files)
        )

    def _on_unload(self, peer: Peer, unload: m.UnloadModel) -> None:
        self._answer_later(
            peer, unload.call, lambda: self._manager.unload(unload.model, unload.with_dependents)
        )

    def _on_ask_ready(self, peer: Peer, ask: m.AskReady) -> None:
        try:
            model = self._registry.find(ask.model, version_number(ask.version))
        except StatusError as error:
            is_misspelt = error.code == "INVALID_ARG"
            peer.post(m.Outcome(ask.call, False, error.message if is_misspelt else None))
        else:
            model.check_ready(lambda reason: peer.post(m.Outcome(ask.call, reason is None)))

    def _answer_later(self, peer: Peer, call: int, work: Callable[[], object]) -> None:
        """A load or unload blocks, so it runs on a thread of its own."""

        def run() -> None:
            outcome = m.Outcome(call, error="a fault in pbconform")
            try:
                work()
                outcome.error = None
            except StatusError as error:
                outcome.error = error.message
            finally:
                with self._lock:
                    peer.post(outcome)

        threading.Thread(target=run, name="pbconform-control", daemon=True).start()


def version_number(text: str) -> int | None:
    if not text:
        return None
    # Triton uses C's strtol, which stops at the first character that is not a digit.
    digits = re.match(r"\s*[+-]?[0-9]{1,19}(?![0-9])", text)
    number = int(digits[0]) if digits else None
    if number is not None and 0 <= number < 2**63:
        return number
    details = "" if number is not None and number < 0 else " (details: stol)"
    raise StatusError(
        "INVALID_ARG",
        f"failed to get model version from specified version string '{text}'{details}, "
        "version should be an integral value > 0",
    )
