"""Checks an ensemble's wiring, first by itself and then against the models of its steps.

Each step maps its model's inputs and outputs to *ensemble tensors*. The ensemble's own config shows
whether every such tensor is written once and leads to an output. Whether the steps agree on a
tensor's data type and shape can be checked only when their models have loaded.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from pbconform.modelconfig.declarations import TensorEntry, dims_agree, own_dims, show_dims
from pbconform.modelconfig.schema import DataType, ModelConfig, ModelEnsembling, ModelInput
from pbconform.protocol.errors import StatusError


def wiring_problems(config: ModelConfig) -> Iterator[str]:
    name, steps = config.name, config.ensemble_scheduling.step
    if config.platform != "ensemble":
        yield f"ensemble scheduling cannot be set for model '{name}' whose platform is not ensemble"
    for given, rule in (
        (config.instance_group, "instance group should not be specified"),
        (config.HasField("optimization"), "optimization should not be specified"),
        (config.model_warmup, "model_warmup can not be specified"),
        (not steps, "must specify 'step'"),
    ):
        if given:
            yield f"{rule} for ensemble '{name}'"
    sources: dict[str, list[str]] = {}
    for index, step in enumerate(steps):
        for field in ("model_name", "input_map", "output_map"):
            if not getattr(step, field):
                yield f"must specify '{field}' in step {index} of ensemble '{name}'"
        # Protobuf orders a map differently in each process, and the error should not vary.
        for tensor in sorted(step.output_map.values()):
            if tensor in sources:
                yield (
                    f"ensemble tensor '{tensor}' can appear in an output map only once for "
                    f"ensemble '{name}' step {index}"
                )
            sources[tensor] = sorted(step.input_map.values())
    yield from _flow_problems(config, sources)


def _flow_problems(config: ModelConfig, sources: Mapping[str, list[str]]) -> Iterator[str]:
    """`sources` has, for each tensor that a step writes, the tensors which that step reads."""
    name = config.name
    consumed = {tensor for tensors in sources.values() for tensor in tensors}
    mentioned = consumed | sources.keys()
    for side in ("input", "output"):
        for entry in getattr(config, side):
            if entry.name not in mentioned:
                yield f"ensemble {side} '{entry.name}' for ensemble {name}' is not used"
    written = {entry.name for entry in config.input}
    written.update(tensor for step in _in_order(config) for tensor in step.output_map.values())
    outputs = [entry.name for entry in config.output]
    for output in (output for output in outputs if output not in written):
        trail = [output]
        while missing := [t for t in sources.get(trail[-1], ()) if t not in {*written, *trail}]:
            trail.append(missing[0])
        cause = f": at least one of its depending tensors, '{trail[-1]}', is not connected"
        yield f"output '{output}' for ensemble '{name}' is not written{cause if trail[1:] else ''}"
    for tensor in sorted(mentioned - {*outputs} - (written & consumed)):
        yield f"ensemble tensor '{tensor}' is unused in ensemble '{name}'"


def _in_order(config: ModelConfig) -> Iterator[ModelEnsembling.Step]:
    """Yield the steps that can ever run, each after those that write its inputs."""
    written = {entry.name for entry in config.input}
    waiting = list(config.ensemble_scheduling.step)
    while ready := [step for step in waiting if written.issuperset(step.input_map.values())]:
        for step in ready:
            waiting.remove(step)
            written.update(step.output_map.values())
            yield step


@dataclass(frozen=True)
class _Declaration:
    """What one model declares about an ensemble tensor."""

    config: ModelConfig
    data_type: int
    dims: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (-1, *self.dims) if self.config.max_batch_size else self.dims

    def conflict(self, other: "_Declaration") -> str | None:
        if self.data_type != other.data_type:
            what = "data type"
            ours, theirs = (DataType.Name(e.data_type) for e in (self, other))
        elif not (dims_agree(self.dims, other.dims) or dims_agree(self.shape, other.shape)):
            what = "shape"
            ours, theirs = (show_dims(each.shape) for each in (self, other))
        else:
            return None
        return (
            f"inconsistent {what}: {ours} is inferred from model {self.config.name} "
            f"while {theirs} is inferred from model {other.config.name}"
        )


def connection_problems(
    config: ModelConfig, step_configs: Mapping[str, ModelConfig]
) -> Iterator[str]:
    place = f"in ensemble {config.name},"
    # Each tensor is compared with its first declaration. Where one of the ensemble's own inputs
    # has the name of an output, the input counts.
    entries: Sequence[TensorEntry] = [*config.output, *config.input]
    first = {
        entry.name: _Declaration(config, entry.data_type, own_dims(entry)) for entry in entries
    }
    for step in config.ensemble_scheduling.step:
        model = step_configs[step.model_name]
        if 0 < model.max_batch_size < config.max_batch_size:
            yield (
                f"ensemble {config.name} allows maximum batch size {config.max_batch_size}, but "
                f"it contains model {model.name} which only allows maximum batch size to be "
                f"{model.max_batch_size}"
            )
        for side, link, mapped, entries in (
            ("input", "mapping to", step.input_map, model.input),
            ("output", "mapped from", step.output_map, model.output),
        ):
            declared = {entry.name: entry for entry in entries}
            for own in sorted(set(mapped) - declared.keys()):
                yield (
                    f"{place} ensemble tensor {mapped[own]} is {link} non-existing {side} {own} "
                    f"in model {model.name}"
                )
            for own, entry in declared.items():
                if own in mapped:
                    declaration = _Declaration(model, entry.data_type, tuple(entry.dims))
                    if conflict := first.setdefault(mapped[own], declaration).conflict(declaration):
                        yield f"{place} ensemble tensor {mapped[own]}: {conflict}"
                elif isinstance(entry, ModelInput) and not entry.optional:
                    yield (
                        f"{place} input {own} in model {model.name} is not mapped to any "
                        "ensemble tensors"
                    )


def is_decoupled(config: ModelConfig, step_configs: Mapping[str, ModelConfig]) -> bool:
    """Return whether the ensemble's outputs come from a decoupled step.

    Each decoupled step begins a stream of its own, and the ensemble's inputs count as stream 0.
    A step cannot pair up the responses of two streams, so all its inputs must be of one.
    """
    streams = {entry.name: 0 for entry in config.input}
    numbers = count(1)

    def joined(model: str, tensors: Iterable[str]) -> int:
        found = {streams[tensor] for tensor in tensors}
        if len(found) > 1:
            raise StatusError(
                "INVALID_ARG",
                f"in ensemble {config.name}, step of model '{model}' receives inputs originated "
                "from different decoupled models",
            )
        return max(found, default=0)

    for step in _in_order(config):
        stream = joined(step.model_name, step.input_map.values())
        if step_configs[step.model_name].model_transaction_policy.decoupled:
            stream = next(numbers)
        streams |= dict.fromkeys(step.output_map.values(), stream)
    return joined(config.name, (entry.name for entry in config.output)) != 0
