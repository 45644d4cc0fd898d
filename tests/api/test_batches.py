"""`server.batch` and `server.sequence`, on the reference and on real Triton."""

import pytest
from repositories import TARGETS, write_files

import pbconform

TENSORS = """
backend: "python"
input [
  { name: "X" data_type: TYPE_INT32 dims: [-1] },
  { name: "EXTRA" data_type: TYPE_INT32 dims: [1] optional: true }
]
output { name: "Y" data_type: TYPE_INT32 dims: [-1] }
"""
# Each request is told its batch: the first number of every request in it.
MODEL = """
import json
import numpy as np
import triton_python_backend_utils as pb_utils

def answer(*values):
    return pb_utils.InferenceResponse([pb_utils.Tensor("Y", np.array([values], np.int32))])

class TritonPythonModel:
    def initialize(self, args):
        self.name = args["model_name"]

    def execute(self, requests):
        firsts = [r.inputs()[0].as_numpy().flat[0] for r in requests]
        if self.name == "sequences":
            return [answer(request.flags(), request.correlation_id()) for request in requests]
        if self.name == "streams":
            for request, first in zip(requests, firsts):
                request.get_response_sender().send(answer(first))
                request.get_response_sender().send(answer(*firsts), flags=1)
            return None
        refusal = pb_utils.InferenceResponse([], pb_utils.TritonError("negative"))
        added = [json.loads(request.parameters()).get("add", 0) for request in requests]
        return [refusal if x < 0 else answer(*firsts, add) for x, add in zip(firsts, added)]
"""
CONFIGS = {
    "eager": "max_batch_size: 4 dynamic_batching { preferred_batch_size: [2] }",
    "streams": "max_batch_size: 4 model_transaction_policy { decoupled: true }",
    "single": "",
    "sequences": """max_batch_size: 2 sequence_batching {
        max_sequence_idle_microseconds: 60000000 oldest { max_candidate_sequences: 2 }
    }""",
}


@pytest.fixture(scope="module", params=TARGETS)
def server(request, tmp_path_factory):
    files = {f"{name}/config.pbtxt": TENSORS + text for name, text in CONFIGS.items()}
    files |= {f"{name}/1/model.py": MODEL for name in CONFIGS}
    repository = write_files(tmp_path_factory.mktemp("models"), files)
    with pbconform.start(repository, request.param) as server:
        yield server


def test_requests_share_an_execute_in_order_whatever_the_config_prefers(server):
    before = server.config("eager")
    first, error, last = server.batch(
        "eager",
        [{"X": [[1]]}, {"X": [[-2]]}, {"X": [[3], [4]]}],
        parameters=[{}, {}, {"add": 9}],
        return_errors=True,
    )
    assert (first["Y"].tolist(), last["Y"].tolist()) == ([[1, -2, 3, 0]], [[1, -2, 3, 9]])
    assert (error.code, error.message) == ("INTERNAL", "negative")
    assert server.config("eager") == before
    assert server.infer("eager", {"X": [[5]]})["Y"].tolist() == [[5, 0]]


def test_a_decoupled_model_gives_a_list_for_each_request(server):
    answers = server.batch("streams", [{"X": [[1]]}, {"X": [[2]]}])
    assert [[r["Y"][0].tolist() for r in each] for each in answers] == [
        [[1], [1, 2]],
        [[2], [1, 2]],
    ]


def test_an_error_is_raised_by_default(server):
    with pytest.raises(pbconform.InferenceError, match="negative"):
        server.batch("eager", [{"X": [[-1]]}])


@pytest.mark.parametrize(
    ("model", "requests", "error", "problem"),
    [
        ("eager", [{"X": [[1]] * 3}] * 2, ValueError, "6 rows, and the max_batch_size"),
        ("eager", [{"X": [[1]]}, {"X": [[1, 2]]}], ValueError, "allow_ragged_batch"),
        ("eager", [{"X": [[1]]}, {"X": [[1]], "EXTRA": [[1]]}], ValueError, "same inputs"),
        ("eager", [{"X": [[1]]}, {"X": [1]}], pbconform.InferenceError, "unexpected shape"),
        ("eager", [], ValueError, "at least one"),
        ("eager", {"X": [[1]]}, TypeError, "a list"),
        ("single", [{"X": [1]}] * 2, ValueError, "has no max_batch_size"),
        ("sequences", [{"X": [[1]]}], ValueError, "server.sequence"),
        ("absent", [{}], pbconform.InferenceError, "unknown model"),
    ],
)
def test_a_batch_that_triton_would_never_form_is_refused(server, model, requests, error, problem):
    with pytest.raises(error, match=problem):
        server.batch(model, requests)


def test_sequences_get_their_ids_and_flags(server):
    one, two, inputs = server.sequence("sequences"), server.sequence("sequences", 7), {"X": [[0]]}
    responses = [
        one.infer(inputs),
        two.infer(inputs),
        one.infer(inputs),
        next(two.stream(inputs, end=True)),
        one.infer(inputs, end=True),
    ]
    seen = [response["Y"][0].tolist() for response in responses]
    assert seen == [[1, one.id], [1, 7], [0, one.id], [2, 7], [2, one.id]]
    with pytest.raises(ValueError, match="has ended"):
        one.infer(inputs)


def test_a_sequence_id_has_the_type_of_its_control(write_model):
    control = 'name: "ID" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_STRING }'
    body = "return [answer(isinstance(request.correlation_id(), str))]"
    repository = write_model("m", body, f"sequence_batching {{ control_input {{ {control} }} }}")
    with pbconform.start(repository) as server:
        assert server.sequence("m").infer(end=True)["Y"].item()


def test_on_the_reference_a_batch_waits_for_no_delay_and_keeps_the_models_state(write_model):
    body = """
        self.count = getattr(self, "count", 0) + 1
        tensor = pb_utils.Tensor("Y", np.array([[self.count, len(requests)]], np.int32))
        return [pb_utils.InferenceResponse([tensor]) for _ in requests]
    """
    config = "max_batch_size: 8 dynamic_batching { max_queue_delay_microseconds: 600000000 }"
    with pbconform.start(write_model("m", body, config)) as server:
        for count in (1, 2):
            assert server.batch("m", [{"X": [[0]]}] * 3)[2]["Y"].tolist() == [[count, 3]]
