"""Finds the settings of a config that the reference, or a release of Triton, cannot honour."""

from collections.abc import Iterator

from pbconform.modelconfig.declarations import tensors_of
from pbconform.modelconfig.schema import TYPE_STRING, DataType, ModelConfig
from pbconform.protocol.errors import StatusError
from pbconform.protocol.findings import Finding
from pbconform.protocol.releases import finding_for
from pbconform.protocol.versions import parse_version


def refuse_unimplemented(config: ModelConfig) -> None:
    """Fail the load rather than ignore a setting that would change what a model or client sees."""
    in_use = {
        "sequence_batching.state": config.sequence_batching.state,
        "data_type": any(entry.data_type not in DataType.values() for entry in tensors_of(config)),
        "model_repository_agents": config.model_repository_agents.agents,
        "passive": any(group.passive for group in config.instance_group),
    }
    if names := [name for name, used in in_use.items() if used]:
        raise StatusError(
            "UNSUPPORTED", f"the reference does not implement this config's {', '.join(names)}"
        )


def release_findings(config: ModelConfig, release: str) -> Iterator[Finding]:
    """Yield a finding for each setting that the given release lacks or has broken.

    The config must be as its author wrote it, because a load fills in `runtime`.
    """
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
            control.kind == control.CONTROL_SEQUENCE_CORRID and control.data_type == TYPE_STRING
            for entry in sequences.control_input
            for control in entry.control
        ),
    }
    for trait, is_used in depends_on.items():
        if is_used and (found := finding_for(trait, config.name, parse_version(release))):
            kind, text = found
            yield Finding(kind, config.name, text)
