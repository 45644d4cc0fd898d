"""Outputs that are on the simulated device, through the fronts."""

import numpy as np
import pytest

import pbconform
from pbconform.bundled import bundled
from pbconform.ipc.device import DeviceBlock, DeviceError

ON_DEVICE = f"""
sys.path.append({str(bundled("model_zoo/actor/1"))!r})
from scripted import devices
array = devices.upload(request.inputs()[0].as_numpy())
return [pb_utils.InferenceResponse([pb_utils.Tensor.from_dlpack("Y", array)])]
"""


@pytest.mark.parametrize("front", ["grpc", "http"])
def test_a_failed_download_is_the_requests_error(write_model, monkeypatch, front):
    def fail(*_):
        raise DeviceError("the device is lost")

    repository = write_model("m", ON_DEVICE)
    with pbconform.start(repository, f"reference:{front}", device="simulated") as server:
        monkeypatch.setattr(DeviceBlock, "read_into", fail)
        with pytest.raises(pbconform.InferenceError) as raised:
            server.infer("m", {"X": np.array([3], np.int32)})
    assert (raised.value.code, raised.value.message) == ("INTERNAL", "the device is lost")
