"""`results.json`."""

from pathlib import Path
from typing import Literal

import msgspec

from pbconform.protocol.results import CaseResult


class TargetRecord(msgspec.Struct):
    name: str
    server_version: str
    backend_version: str
    capabilities: list[str]
    baseline: str | None


class Results(msgspec.Struct):
    format: Literal[1]
    target: TargetRecord
    cases: list[CaseResult]


def write_results(folder: Path, target: TargetRecord, cases: list[CaseResult]) -> Path:
    ordered = sorted(cases, key=lambda case: (case.id, case.file))
    partial = folder / "results.json.partial"
    partial.write_bytes(
        msgspec.json.format(msgspec.json.encode(Results(1, target, ordered))) + b"\n"
    )
    return partial.replace(folder / "results.json")
