"""The host's record of findings, and of the exceptions that models have raised."""

from collections import deque

from pbconform.protocol.findings import Diagnosis, Finding, FindingKind, Origin

# Both lists are bounded, because `pbconform serve` may run a faulty model for days.
_MOST_FINDINGS = 1000
_MOST_ORIGINS = 64


class Findings:
    def __init__(self) -> None:
        self._entries: dict[Finding, int] = {}
        self._origins: deque[tuple[str, Origin]] = deque(maxlen=_MOST_ORIGINS)
        self._origin_count = 0

    def add(
        self, kind: FindingKind, model: str, message: str, where: str = "", hangs: bool = False
    ) -> None:
        self.append(Finding(kind, model, message, where, hangs))

    def append(self, finding: Finding) -> None:
        """A finding that has been made before is only counted."""
        if finding in self._entries or len(self._entries) < _MOST_FINDINGS:
            self._entries[finding] = self._entries.get(finding, 0) + 1

    def note_origin(self, model: str, origin: Origin) -> None:
        self._origins.append((model, origin))
        self._origin_count += 1

    def copy(self) -> list[Finding]:
        return list(self._entries)

    def diagnosis(self, stuck: bool) -> Diagnosis:
        findings = list(self._entries.items())
        return Diagnosis(findings, list(self._origins), self._origin_count, stuck)
