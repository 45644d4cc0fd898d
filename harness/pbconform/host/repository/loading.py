"""Brings up one version of a model: auto-complete, then its instances. This blocks its thread."""

import json
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic

from pbconform.host.core.services import Services
from pbconform.host.process.backend_options import read_backend_options
from pbconform.host.process.instance import Instance
from pbconform.host.repository import runtime
from pbconform.host.repository.model import Model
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


def load_version(services: Services, folder: Path, version: int, config: ModelConfig) -> Model:
    """Only the last attempt's failure is reported."""
    for _ in range(services.options.load_retries):
        with suppress(StatusError):
            return VersionLoader(services, folder, version, config).load()
    return VersionLoader(services, folder, version, config).load()


class VersionLoader:
    def __init__(self, services: Services, folder: Path, version: int, config: ModelConfig) -> None:
        self._services = services
        self._folder = folder
        self._version = version
        self._config = type(config)()
        self._config.CopyFrom(config)
        place_groups(self._config, services.gpus)
        self._file = folder / str(version) / (config.default_model_filename or "model.py")
        options = services.options
        self._backend_file = runtime.find_backend_file(
            self._config, folder / str(version), options.backend_directory, services.log
        )
        self._backend = read_backend_options(options.backend_config, config.backend)
        self._launched: list[Instance] = []

    def load(self) -> Model:
        """No process is left if this raises. Waits end when the host kills its stubs."""
        config, began = self._config, monotonic()
        refuse_unimplemented(config)
        if path := runtime.environment_path(config, self._folder):
            self._services.log.write("INFO", f"Using Python execution env {path}")
            environment = self._services.environments.find(path)
            self._backend = replace(self._backend, environment=environment)
        runtime.check_own_stub(self._folder, self._services.log)
        if self._services.options.auto_complete:
            self._auto_complete()
        validate_tensors(config)
        check_labels(config, self._folder)
        refuse_batching_library(
            config, self._folder, self._version, self._services.options.backend_directory
        )
        try:
            for group in config.instance_group:
                for index in range(group.count):
                    # The instances on different GPUs share a name, on Triton too.
                    for device in group.gpus or [0]:
                        kind = instance_kind(group)
                        self._launch_instance(f"{group.name}_{index}", kind, device)
            for instance in self._launched:
                instance.started.result()
                instance.process.heard.result()
        except StatusError:
            self._abandon()
            raise
        with self._services.loop.lock:
            model = Model(self._services, config, self._version, self._launched)
        try:
            model.warm_up(self._folder)
        except StatusError:
            self._abandon()
            raise
        model.counters.load_seconds = monotonic() - began
        return model

    def _auto_complete(self) -> None:
        helper = self._launch(self._config.name, None)
        try:
            completed = helper.started.result().config
        except StatusError as error:
            if error.message == helper.unhealthy and not self._services.closing:
                text = f"The stub of '{helper.name}' died in auto-complete, which hangs Triton."
                with self._services.loop.lock:
                    helper.notice("hangs-triton", text)
            raise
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
            self._services.log.write(
                "INFO",
                "Failed to preinitialize Python stub: "
                f"Python model file not found in '{self._file}'",
            )
            raise StatusError("INTERNAL", f"Stub process '{name if args else ''}' is not healthy.")
        start = m.Start(
            name,
            str(self._file),
            self._config_text(),
            args,
            self._config.model_transaction_policy.decoupled,
            self._backend.region_size,
            self._backend.region_growth,
            self._services.options.shm_limit,
            self._backend.pool_size,
            str(self._backend_file) if self._backend_file else None,
            self._backend.environment is not None,
            self._services.options.device,
        )
        instance = Instance(self._services, self._config.name, start, self._backend)
        self._launched.append(instance)
        return instance

    def _abandon(self) -> None:
        """End the stubs launched so far. Those that were initialized are finalized."""
        launched, self._launched = self._launched, []
        futures.wait([instance.started for instance in launched])
        with self._services.loop.lock:
            for instance in launched:
                instance.finalize()
        futures.wait([instance.process.exited for instance in launched])

    def _config_text(self) -> str:
        return json.dumps(config_to_json(self._config), separators=(",", ":"), ensure_ascii=False)
