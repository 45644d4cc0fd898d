"""Brings up one version of a model.

For a Python model this follows Triton's order, so that a model with several mistakes fails on the
same one. First one stub imports the model, completes its config and ends. Then the config is
checked, the instances start side by side, and each of them runs the warm-up samples.
"""

import json
from concurrent import futures
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic

from pbconform.host.core.findings import Findings
from pbconform.host.core.lifecycle import RequestLifecycle
from pbconform.host.core.log import Log
from pbconform.host.core.model import Model, Scheduler
from pbconform.host.core.pacing import Pacing
from pbconform.host.process.backend_options import read_backend_options
from pbconform.host.process.devices import Devices
from pbconform.host.process.environments import Environments
from pbconform.host.process.instance import Instance
from pbconform.host.process.instances import Instances
from pbconform.host.process.stub_process import coverage_settings
from pbconform.host.repository import runtime
from pbconform.host.repository.python_model import PythonModel
from pbconform.host.repository.registry import Registry
from pbconform.host.repository.warm_up import warm_up
from pbconform.host.schedulers.base import InOrder
from pbconform.host.schedulers.dynamic import DynamicBatcher
from pbconform.host.schedulers.ensemble import EnsembleScheduler
from pbconform.host.schedulers.sequence import SequenceBatcher
from pbconform.modelconfig import (
    ModelConfig,
    check_labels,
    complete,
    config_to_json,
    instance_kind,
    place_groups,
    refuse_batching_library,
    refuse_unimplemented,
    validate_tensors,
)
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.protocol.options import ServerOptions


@dataclass(frozen=True)
class Loader:
    options: ServerOptions
    instances: Instances
    environments: Environments
    devices: Devices | None
    registry: Registry
    lifecycle: RequestLifecycle
    pacing: Pacing
    log: Log
    findings: Findings

    def load(self, folder: Path, version: int, config: ModelConfig) -> Model:
        """This blocks. With retries, only the failure of the last attempt is reported."""
        for _ in range(self.options.load_retries):
            with suppress(StatusError):
                return _Attempt(self, folder, version, config).load()
        return _Attempt(self, folder, version, config).load()

    def load_ensemble(self, folder: Path, version: int, config: ModelConfig) -> Model:
        refuse_unimplemented(config)
        validate_tensors(config)
        check_labels(config, folder)
        steps = EnsembleScheduler(
            config, self.registry.find, self.pacing, self.log, self.findings, self.devices
        )
        return Model(config, version, steps, self.lifecycle, self.findings)


class _Attempt:
    def __init__(self, loader: Loader, folder: Path, version: int, config: ModelConfig) -> None:
        self._loader = loader
        self._options = options = loader.options
        self._log, self._loop = loader.log, loader.pacing.loop
        self._folder, self._version = folder, version
        self._config = deepcopy(config)
        place_groups(self._config, loader.devices.pools.count if loader.devices else 0)
        self._file = folder / str(version) / (config.default_model_filename or "model.py")
        self._backend_file = runtime.find_backend_file(
            self._config, folder / str(version), options.backend_directory, self._log
        )
        self._backend = read_backend_options(options.backend_config, config.backend)
        self._launched: list[Instance] = []

    def load(self) -> Model:
        """If this raises, no stub is left. Its waits end at the latest when the host closes."""
        config, began = self._config, monotonic()
        refuse_unimplemented(config)
        if path := runtime.environment_path(config, self._folder):
            self._log.write("INFO", f"Using Python execution env {path}")
            environment = self._loader.environments.find(path)
            self._backend = replace(self._backend, environment=environment)
        runtime.check_own_stub(self._folder, self._log)
        if self._options.auto_complete:
            self._auto_complete()
        validate_tensors(config)
        check_labels(config, self._folder)
        refuse_batching_library(
            config, self._folder, self._version, self._options.backend_directory
        )
        try:
            for group in config.instance_group:
                for index in range(group.count):
                    # The instances on different GPUs share a name, on Triton too.
                    for device in group.gpus or [0]:
                        self._launch_instance(f"{group.name}_{index}", instance_kind(group), device)
            for instance in self._launched:
                instance.started.result()
                instance.process.heard.result()
            model = self._make_model()
            warm_up(model, self._folder, self._loop.lock, self._log)
        except StatusError:
            self._abandon()
            raise
        model.counters.load_seconds = monotonic() - began
        return model

    def _make_model(self) -> PythonModel:
        loader = self._loader
        with self._loop.lock:
            common = self._config, self._version, self._scheduler(), loader.lifecycle
            return PythonModel(*common, loader.findings, self._launched, loader.devices, self._log)

    def _scheduler(self) -> Scheduler:
        config, instances = self._config, self._launched
        if config.HasField("sequence_batching"):
            return SequenceBatcher(instances, config, self._loop, self._log)
        if config.HasField("dynamic_batching"):
            return DynamicBatcher(instances, config, config.dynamic_batching, self._loop)
        return InOrder(instances)

    def _auto_complete(self) -> None:
        stub = self._launch(self._config.name, None)
        try:
            completed = stub.started.result().config
        finally:
            self._abandon()
        complete(self._config, completed)

    def _launch_instance(self, name: str, kind: str, device: int) -> None:
        args = {
            "model_config": self._config_text(),
            "model_instance_kind": kind,
            "model_instance_name": name,
            "model_instance_device_id": str(device),
            "model_repository": str(self._folder),
            "model_version": str(self._version),
            "model_name": self._config.name,
        }
        self._launch(name, args)

    def _launch(self, name: str, args: dict[str, str] | None) -> Instance:
        if not (self._backend_file or self._file).exists():
            self._log.write(
                "INFO",
                "Failed to preinitialize Python stub: "
                f"Python model file not found in '{self._file}'",
            )
            raise StatusError("INTERNAL", f"Stub process '{name if args else ''}' is not healthy.")
        start = m.StartModel(
            name,
            str(self._file),
            self._config_text(),
            args,
            self._config.model_transaction_policy.decoupled,
            self._backend.region_size,
            self._backend.region_growth,
            self._options.shm_limit,
            self._backend.pool_size,
            str(self._backend_file) if self._backend_file else None,
            self._backend.environment is not None,
            self._options.device,
            self._options.triton_version,
            coverage_settings(),
        )
        instance = self._loader.instances.launch(self._config.name, start, self._backend)
        self._launched.append(instance)
        return instance

    def _abandon(self) -> None:
        """End the stubs launched so far. Those that were initialized are finalized."""
        launched, self._launched = self._launched, []
        futures.wait([instance.started for instance in launched])
        with self._loop.lock:
            for instance in launched:
                instance.finalize()
        futures.wait([instance.process.exited for instance in launched])

    def _config_text(self) -> str:
        return json.dumps(config_to_json(self._config), separators=(",", ":"), ensure_ascii=False)
