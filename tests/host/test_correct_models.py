"""A correct model gets no finding."""

from model_sources import DECOUPLED, write_class, write_ensemble

import pbconform
from pbconform.bundled import bundled


def test_the_zoos_ordinary_models(pb_target):
    with pbconform.start(bundled("model_zoo"), pb_target, load=["add_sub", "count"]) as server:
        for number in range(4):
            server.infer(
                "add_sub", {"INPUT0": [number] * 4, "INPUT1": [1] * 4}, outputs=["OUTPUT1"]
            )
            assert len(list(server.stream("count", {"N": [number]}))) == number
        server.stream("count", {"N": [1000]}).cancel()
    assert server.findings() == []


def test_a_stream_that_a_test_leaves_open_on_an_ensemble(tmp_path, pb_target):
    body = """
        def execute(self, requests):
            sender = requests[0].get_response_sender()
            sender.send(answer(1))
            time.sleep(0.2)
            sender.send(flags=FINAL)
    """
    write_class(tmp_path, "step", body, DECOUPLED)
    with pbconform.start(write_ensemble(tmp_path, "pipeline", "step"), pb_target) as server:
        stream = server.stream("pipeline", {"X": [1]})
        next(stream)
    server.check()
