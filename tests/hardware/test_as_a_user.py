"""What a model author and a client do with a real GPU. Only the GPU lane runs these."""

import base64
from pathlib import Path

import cupy
import numpy as np
import pytest
import tritonclient.grpc as grpcclient
from wire.serving import serving

MODELS = Path(__file__).parent / "models"


@pytest.mark.pb_repository("models")
def test_a_gpu_model_answers_pb_server(pb_server):
    assert pb_server.config("doubler")["instance_group"][0]["kind"] == "KIND_GPU"
    assert pb_server.infer("doubler", {"X": [1.5, 2]})["Y"].tolist() == [3, 4]


def test_a_client_passes_tensors_in_cuda_shared_memory():
    memory = cupy.cuda.Memory(2 << 20)
    array = cupy.ndarray(8, np.float32, cupy.cuda.MemoryPointer(memory, 0))
    array.set(np.arange(8, dtype=np.float32))
    cupy.cuda.runtime.deviceSynchronize()
    handle = base64.b64encode(cupy.cuda.runtime.ipcGetMemHandle(memory.ptr))
    x = grpcclient.InferInput("X", [4], "FP32")
    x.set_shared_memory("both", 16)
    y, place = map(grpcclient.InferRequestedOutput, ("Y", "WAS_ON_HOST"))
    y.set_shared_memory("both", 16, offset=16)
    with (
        serving(MODELS, "--device=gpu", "--allow-client-shm=true") as server,
        grpcclient.InferenceServerClient(server.grpc) as client,
    ):
        assert "cuda_shared_memory" in client.get_server_metadata().extensions
        client.register_cuda_shared_memory("both", handle, 0, 32)
        assert client.get_cuda_shared_memory_status().regions["both"].byte_size == 32
        result = client.infer("doubler", [x], outputs=[y, place])
        client.unregister_cuda_shared_memory()
    assert result.as_numpy("WAS_ON_HOST").tolist() == [False]
    assert array.get().tolist() == [0, 1, 2, 3, 0, 2, 4, 6]
