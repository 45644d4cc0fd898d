"""A loaded version of a Python model, which has an instance for each of its stubs."""

from functools import partial

from pbconform.host.core.findings import Findings
from pbconform.host.core.lifecycle import RequestLifecycle
from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.core.model import Model, OnReadiness
from pbconform.host.process.devices import Devices
from pbconform.host.process.instance import Instance
from pbconform.host.schedulers import make_scheduler
from pbconform.modelconfig import ModelConfig


class PythonModel(Model):
    def __init__(
        self,
        config: ModelConfig,
        version: int,
        instances: list[Instance],
        lifecycle: RequestLifecycle,
        findings: Findings,
        loop: Loop,
        log: Log,
        devices: Devices | None,
    ) -> None:
        scheduler = make_scheduler(instances, config, loop, log)
        super().__init__(config, version, scheduler, lifecycle, findings)
        self.instances, self.instance_count = instances, len(instances)
        self._log = log
        if devices:
            placement = config.parameters.get("FORCE_CPU_ONLY_INPUT_TENSORS")
            cpu_only = placement is None or placement.string_value == "yes"
            self.place_inputs = partial(devices.as_inputs, cpu_only=cpu_only)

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
            self._log.write("VERBOSE", text)
        then(reason)

    def _finalize(self) -> None:
        for instance in self.instances:
            instance.finalize()
        for instance in self.instances:
            instance.process.exited.add_done_callback(self._note_exit)

    def _note_exit(self, _: object) -> None:
        if all(instance.process.exited.done() for instance in self.instances):
            super()._finalize()
