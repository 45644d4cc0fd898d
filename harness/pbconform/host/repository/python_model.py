"""A loaded version of a Python model, which has an instance for each of its stubs."""

from dataclasses import dataclass
from functools import partial

from pbconform.host.core.log import Log
from pbconform.host.core.model import Model, OnReadiness
from pbconform.host.process.devices import Devices
from pbconform.host.process.instance import Instance


@dataclass(eq=False, repr=False)
class PythonModel(Model):
    instances: list[Instance]
    devices: Devices | None
    log: Log

    def __post_init__(self) -> None:
        super().__post_init__()
        self.instance_count = len(self.instances)
        if self.devices:
            placement = self.config.parameters.get("FORCE_CPU_ONLY_INPUT_TENSORS")
            cpu_only = placement is None or placement.string_value == "yes"
            self.place_inputs = partial(self.devices.as_inputs, cpu_only=cpu_only)

    def check_ready(self, then: OnReadiness) -> None:
        self._ask_next(self.instances, then, None)

    def _ask_next(self, instances: list[Instance], then: OnReadiness, reason: str | None) -> None:
        """Ask the instances one after another, until one has a reason for not being ready."""
        for index, instance in enumerate(instances):
            if reason is not None:
                break
            if not instance.alive:
                reason = instance.unhealthy
            elif instance.readiness.has_is_ready:
                rest = instances[index + 1 :]
                instance.readiness.ask(partial(self._ask_next, rest, then))
                return
        if reason is not None:
            text = f"Model '{self.name}' version {self.version} is not ready: {reason}"
            self.log.write("VERBOSE", text)
        then(reason)

    def _finalize(self) -> None:
        for instance in self.instances:
            instance.finalize()
            instance.process.exited.add_done_callback(self._note_exit)

    def _note_exit(self, _: object) -> None:
        if all(instance.process.exited.done() for instance in self.instances):
            super()._finalize()
