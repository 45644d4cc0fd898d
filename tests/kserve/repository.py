"""The models that the wire tests serve."""

import shutil

from pbconform.bundled import bundled

GRID = """\
backend: "python"
max_batch_size: 4
input [
  { name: "FP32" data_type: TYPE_FP32 dims: [-1] },
  { name: "INT32" data_type: TYPE_INT32 dims: [-1, 2] optional: true }
]
output [
  { name: "FP32" data_type: TYPE_FP32 dims: [-1] label_filename: "labels.txt" },
  { name: "INT32" data_type: TYPE_INT32 dims: [-1, 2] }
]
"""

PATIENT = """\
import threading, time
import numpy as np
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            threading.Thread(target=count, args=[request.get_response_sender(), request]).start()

def count(sender, request):
    for number in range(request.inputs()[0].as_numpy()[0]):
        if sender.is_cancelled():
            pb_utils.Logger.log_info(f"{request.request_id()} was cancelled")
            break
        tensor = pb_utils.Tensor("OUT", np.array([number], np.int32))
        sender.send(pb_utils.InferenceResponse([tensor]))
        time.sleep(0.02)
    sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
"""


def write_repository(folder):
    for name in ("add_sub", "count"):
        shutil.copytree(bundled("model_zoo") / name, folder / name)
    shutil.copytree(bundled("fixtures/models/running_sum"), folder / "running_sum")
    for name in ("mirror", "mirrors", "grid", "spare"):
        shutil.copytree(bundled("model_zoo/mirror"), folder / name)
    with open(folder / "mirrors/config.pbtxt", "a") as config:
        config.write("model_transaction_policy { decoupled: true }\n")
    (folder / "grid/config.pbtxt").write_text(GRID)
    (folder / "grid/labels.txt").write_text("cat\ndog\n")
    (folder / "patient/1").mkdir(parents=True)
    (folder / "patient/1/model.py").write_text(PATIENT)
    shutil.copy(folder / "count/config.pbtxt", folder / "patient")
    return folder
