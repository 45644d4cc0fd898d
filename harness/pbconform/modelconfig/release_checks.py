"""Finds the settings of a config that the model's release lacks or has broken."""

from collections.abc import Iterator
from typing import Any

from tritonclient.grpc.model_config_pb2 import TYPE_STRING, ModelSequenceBatching

from pbconform.protocol.findings import Finding
from pbconform.protocol.releases import finding_for
from pbconform.protocol.versions import parse_version

_CORRID = ModelSequenceBatching.Control.CONTROL_SEQUENCE_CORRID


def release_findings(config: Any, release: str) -> Iterator[Finding]:
    """The config must be as its author wrote it, since a load fills in `runtime`."""
    sequences = config.sequence_batching
    depends_on = {
        "iterative-sequence": sequences.iterative_sequence,
        "iterative-sequence-broken": sequences.iterative_sequence,
        "max-inflight-requests": config.ensemble_scheduling.max_inflight_requests,
        "model-metrics": config.HasField("model_metrics"),
        "ordering-ignored": (
            config.dynamic_batching.preserve_ordering or sequences.oldest.preserve_ordering
        ),
        "runtime-field": config.runtime,
        "text-corrid-control": any(
            control.kind == _CORRID and control.data_type == TYPE_STRING
            for entry in sequences.control_input
            for control in entry.control
        ),
    }
    for trait, is_used in depends_on.items():
        if is_used and (found := finding_for(trait, config.name, parse_version(release))):
            kind, text = found
            yield Finding(kind, config.name, text)
