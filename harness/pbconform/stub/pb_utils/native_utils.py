"""The names that Triton's compiled module provides, and the moments at which a model gets them.

`c_python_backend_utils` can be imported from the start. Triton copies some of its names into
`triton_python_backend_utils`, but only after it has imported the model. So a model that uses
`pb_utils.Tensor` at module level fails to load, and must fail here too.
"""

import sys
from types import ModuleType

from pbconform.stub.core import binding
from pbconform.stub.core.context import NO_SERVER, UTILS_MODULE, context
from pbconform.stub.pb_utils import (
    bls,
    control,
    logger,
    metrics,
    plain_utils,
    request,
    response,
    sender,
    tensor,
)


class SharedMemory(binding.Native):
    __slots__ = ()

    def free_memory(self) -> int:
        return context.region.free()


def get_model_dir() -> str:
    if not context.model_directory:
        raise binding.TritonModelException(NO_SERVER)
    return context.model_directory


_PUBLIC = {
    "InferenceRequest": request.InferenceRequest,
    "InferenceResponse": response.InferenceResponse,
    "Logger": logger.Logger,
    "MetricFamily": metrics.MetricFamily,
    "PreferredMemory": request.PreferredMemory,
    "TRITONSERVER_MEMORY_CPU": request.MEMORY_CPU,
    "TRITONSERVER_MEMORY_GPU": request.MEMORY_GPU,
    "Tensor": tensor.Tensor,
    "TritonError": response.TritonError,
    "TritonModelException": binding.TritonModelException,
    "is_model_ready": control.is_model_ready,
    "load_model": control.load_model,
    "unload_model": control.unload_model,
}

_COMPILED_ONLY = {
    "COUNTER": metrics.MetricFamily.COUNTER,
    "GAUGE": metrics.MetricFamily.GAUGE,
    "HISTOGRAM": metrics.MetricFamily.HISTOGRAM,
    "InferenceResponseSender": sender.InferenceResponseSender,
    "InferenceTrace": request.InferenceTrace,
    "MemoryType": request.MemoryType,
    "Metric": metrics.Metric,
    "MetricKind": metrics.MetricKind,
    "ResponseIterator": bls.ResponseIterator,
    "SharedMemory": SharedMemory,
}


def every_name() -> dict[str, object]:
    """All of `pb_utils` at once, for a unit test that imports a model outside any stub."""
    plain = {name: getattr(plain_utils, name) for name in plain_utils.__all__}
    return {**plain, **_PUBLIC, "get_model_dir": get_model_dir}


def install_compiled_module() -> None:
    """Make `c_python_backend_utils` importable."""
    module = sys.modules[binding.MODULE] = ModuleType(binding.MODULE)
    vars(module).update(_PUBLIC, **_COMPILED_ONLY)


def publish_names() -> None:
    """Add the compiled names to `pb_utils`, once the model has been imported."""
    utils = __import__(UTILS_MODULE)
    vars(utils).update(_PUBLIC, get_model_dir=get_model_dir)
    vars(sys.modules[binding.MODULE])["shared_memory"] = SharedMemory.__new__(SharedMemory)
    # Triton looks these up now, so a model's own copy of the module cannot do without them.
    for name in ("deserialize_bytes_tensor", "serialize_byte_tensor"):
        getattr(utils, name)
