"""Loading several models in one call."""

import pytest
from model_sources import write_class, write_ensemble

import pbconform
from pbconform.protocol.errors import CrashError

BODY = """
    def execute(self, requests):
        return [answer(1)]
"""


def test_models_that_share_a_step_load_one_after_another(tmp_path, monkeypatch):
    write_class(tmp_path, "step", BODY)
    write_ensemble(tmp_path, "first", "step")
    repository = write_ensemble(tmp_path, "second", "step")
    with pbconform.start(repository, load=[]) as server:
        events, load = [], server.session.load

        def recorded(model, timeout):
            events.append(model)
            load(model, timeout)
            events.append(model)

        monkeypatch.setattr(server.session, "load", recorded)
        server.load("first", "second", "step")
    assert events == ["step", "step", "first", "first", "second", "second"]


@pytest.mark.triton
def test_a_server_that_dies_in_a_load_shows_the_end_of_its_log(tmp_path):
    body = """
        def initialize(self, args):
            print("its last words", flush=True)
            os.kill(os.getppid(), 9)

        def execute(self, requests):
            pass
    """
    write_class(tmp_path, "m", body)
    with pytest.raises(CrashError, match=r"(?s)went away.*its last words"):
        pbconform.start(tmp_path, "triton:2.51")
