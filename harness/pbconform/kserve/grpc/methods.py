"""The methods of Triton's gRPC service, apart from inference."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from tritonclient.grpc import service_pb2

from pbconform.host.core.log import FORMATS
from pbconform.kserve.grpc.parameters import read_parameters
from pbconform.kserve.service import Service, refuse_log_file, refuse_repository_name
from pbconform.kserve.status import invalid, unsupported

Fields = Mapping[str, Any]

_LOG_FIELDS = {
    bool: ("bool_param", "boolean"),
    int: ("uint32_param", "int32"),
    str: ("string_param", "string"),
}


class Methods:
    """The front finds each handler by its gRPC name. It returns the fields of the response."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def ServerLive(self, _: Any) -> Fields:
        return {"live": self._service.is_live()}

    async def ServerReady(self, _: Any) -> Fields:
        return {"ready": await self._service.is_server_ready()}

    async def ModelReady(self, request: Any) -> Fields:
        return {"ready": await self._service.is_ready(request.name, request.version)}

    async def ServerMetadata(self, _: Any) -> Fields:
        return self._service.metadata()

    async def ModelMetadata(self, request: Any) -> Fields:
        return self._service.model_metadata(request.name, request.version)

    async def ModelConfig(self, request: Any) -> Fields:
        return {"config": self._service.find(request.name, request.version).config}

    async def ModelStatistics(self, request: Any) -> Fields:
        return self._service.statistics(request.name, request.version)

    async def RepositoryIndex(self, request: Any) -> Fields:
        refuse_repository_name(request.repository_name)
        return {"models": msgspec.to_builtins(self._service.index(request.ready))}

    async def RepositoryModelLoad(self, request: Any) -> Fields:
        refuse_repository_name(request.repository_name)
        given = read_parameters(request.parameters)
        for key, value in given.items():
            if key != "config" and not key.startswith("file:"):
                raise invalid(f"unrecognized load parameter '{key}'.")
            kind, field = (str, "string") if key == "config" else (bytes, "bytes")
            if type(value) is not kind:
                text = f"invalid value type for load parameter '{key}', expected {field}_param."
                raise invalid(text)
        await self._service.load(request.model_name, given.pop("config", ""), given)
        return {}

    async def RepositoryModelUnload(self, request: Any) -> Fields:
        refuse_repository_name(request.repository_name)
        with_dependents = read_parameters(request.parameters).get("unload_dependents", False)
        if type(with_dependents) is not bool:
            text = "invalid value type for 'unload_dependents' parameter, expected bool_param."
            raise invalid(text)
        await self._service.unload(request.model_name, with_dependents)
        return {}

    async def SystemSharedMemoryStatus(self, request: Any) -> Fields:
        regions = self._service.regions.status("system", request.name)
        return _by_name(service_pb2.SystemSharedMemoryStatusResponse.RegionStatus, regions)

    async def SystemSharedMemoryRegister(self, request: Any) -> Fields:
        self._service.register_system_region(
            request.name, request.key, request.offset, request.byte_size
        )
        return {}

    async def SystemSharedMemoryUnregister(self, request: Any) -> Fields:
        self._service.unregister_region("system", request.name)
        return {}

    async def CudaSharedMemoryStatus(self, request: Any) -> Fields:
        regions = self._service.regions.status("CUDA", request.name)
        return _by_name(service_pb2.CudaSharedMemoryStatusResponse.RegionStatus, regions)

    async def CudaSharedMemoryRegister(self, request: Any) -> Fields:
        self._service.register_cuda_region(
            request.name, request.raw_handle, request.device_id, request.byte_size
        )
        return {}

    async def CudaSharedMemoryUnregister(self, request: Any) -> Fields:
        self._service.unregister_region("CUDA", request.name)
        return {}

    async def TraceSetting(self, _: Any) -> Fields:
        raise unsupported("tracing")

    async def LogSettings(self, request: Any) -> Fields:
        refuse_log_file(request.settings)
        settings, changes = self._service.log.settings, {}
        for key in settings.keys() & request.settings:
            field, word = _LOG_FIELDS[type(settings[key])]
            if not request.settings[key].HasField(field):
                raise invalid(f"expect {word} for '{key}'")
            changes[key] = getattr(request.settings[key], field)
        if changes.get("log_format", "default") not in FORMATS:
            raise invalid(f"invalid argument for log_format, got: {changes['log_format']}")
        self._service.change_log(changes)
        setting = service_pb2.LogSettingsResponse.SettingValue
        return {
            "settings": {
                key: setting(**{_LOG_FIELDS[type(value)][0]: value})
                for key, value in self._service.log.settings.items()
            }
        }


def _by_name(status: Any, regions: Iterable[Fields]) -> Fields:
    # tritonclient 2.63 demands protobuf 5, which does not accept a dict for a message in a map.
    return {"regions": {region["name"]: status(**region) for region in regions}}
