"""A stream between models is paced, but a model that needs it all buffered still works."""

from model_sources import DECOUPLED, write_class
from repositories import write_files

import pbconform

# Given one number, it sends that many MiB, and 12 are three times the first limit of the reference.
# Given a longer input, it sends back the first element.
SOURCE = """
    def execute(self, requests):
        (request,) = requests
        sender = request.get_response_sender()
        if request.inputs()[0].shape()[0] > 1:
            sender.send(answer(number(request)))
        else:
            for index in range(number(request)):
                tensor = pb_utils.Tensor("Y", np.full(1 << 18, index, np.int32))
                sender.send(pb_utils.InferenceResponse([tensor]))
            open(os.path.join(os.path.dirname(__file__), "done"), "w").close()
        sender.send(flags=FINAL)
"""
TWICE = """\
platform: "ensemble"
input { name: "X" data_type: TYPE_INT32 dims: -1 }
output { name: "Y" data_type: TYPE_INT32 dims: -1 }
ensemble_scheduling { step [
  { model_name: "source" model_version: -1
    input_map { key: "X" value: "X" } output_map { key: "Y" value: "BETWEEN" } },
  { model_name: "source" model_version: -1
    input_map { key: "X" value: "BETWEEN" } output_map { key: "Y" value: "Y" } }
] }
"""
LATE_READER = """
    def execute(self, requests):
        responses = call("source", 12).exec(decoupled=True)
        done = os.path.join(os.path.dirname(__file__), "../../source/1/done")
        while not os.path.exists(done):
            time.sleep(0.01)
        tensors = [tensor for response in responses for tensor in response.output_tensors()]
        return [answer(*(tensor.as_numpy()[-1] for tensor in tensors))]
"""


def test_a_bls_caller_may_read_only_once_its_callee_has_finished(tmp_path, pb_target):
    write_class(tmp_path, "source", SOURCE, DECOUPLED)
    with pbconform.start(write_class(tmp_path, "reader", LATE_READER), pb_target) as server:
        assert server.infer("reader")["Y"].tolist() == list(range(12))


def test_an_ensemble_may_feed_a_stream_to_the_instance_that_sends_it(tmp_path, pb_target):
    write_class(tmp_path, "source", SOURCE, DECOUPLED)
    write_files(tmp_path, {"twice/config.pbtxt": TWICE, "twice/1/.keep": ""})
    with pbconform.start(tmp_path, pb_target) as server:
        assert [each["Y"][0] for each in server.stream("twice", {"X": [12]})] == list(range(12))
