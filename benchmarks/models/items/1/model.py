"""Streams the numbers below COUNT."""

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            sender = request.get_response_sender()
            for number in range(request.inputs()[0].as_numpy()[0]):
                item = pb_utils.Tensor("ITEM", np.array([number], np.int32))
                sender.send(pb_utils.InferenceResponse([item]))
            sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
