import re
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from model_sources import write_class

import pbconform
from pbconform.protocol.client import Request
from pbconform.protocol.findings import FindingKind
from pbconform.protocol.options import ServerOptions
from pbconform.targets.interface import wait_until

DECOUPLED = "model_transaction_policy { decoupled: true }"
CALL = 'pb_utils.InferenceRequest(model_name="callee", inputs=[], requested_output_names=[])'


def first_finding(server):
    assert wait_until(server.findings, 10)
    return server.findings()[0]


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        ("os._exit(7)", "stub-died", "exited with status 7"),
        ("os.kill(os.getpid(), 9)", "stub-died", "killed by signal 9"),
        ("return None", "sender-dropped", "waits for ever"),
        ("return [answer(1, parameters={'k': 2**63})]", "crashes-triton", "abort Triton"),
        (
            "request.get_response_sender().send(answer(1, parameters={'k': 2**63}), 1)",
            "parameters-lost",
            "Unsupported value type",
        ),
        (
            "request.get_response_sender().send(answer(1), 1); raise ValueError",
            "crashes-triton",
            "after a sender of its batch",
        ),
    ],
)
def test_silent_harm_is_recorded(write_model, body, kind, text):
    with pbconform.start(write_model("m", body)) as server:
        server.stream("m")
        finding = first_finding(server)
    assert (finding.kind, finding.model) == (kind, "m")
    assert text in str(finding)


def test_a_cancel_that_triton_ignores_is_recorded_with_its_line(write_model):
    callee = """
        self.senders = [*getattr(self, "senders", []), request.get_response_sender()]
        self.senders[-1].send(answer(1))
        if len(self.senders) == 3:
            for sender in self.senders:
                sender.send(flags=1)
    """
    caller = f"""
        first, second = ({CALL}.exec(decoupled=True) for _ in range(2))
        first.cancel()
        {CALL}.exec(decoupled=True)
        return [answer(len(list(first)))]
    """
    write_model("callee", callee, DECOUPLED)
    with pbconform.start(write_model("m", caller)) as server:
        assert server.infer("m")["Y"].tolist() == [2]
        (finding,) = [found for found in server.findings() if found.kind != "leaks-on-triton"]
    assert finding.kind == "cancel-ignored"
    assert finding.where.endswith('m/1/model.py", line 13, in execute\n  first.cancel()')


def test_a_separate_final_flag_is_recorded_only_behind_bls(write_model):
    callee = "send = request.get_response_sender().send; send(answer(1)); send(flags=1)"
    write_model("callee", callee)
    with pbconform.start(write_model("m", f"return [{CALL}.exec()]")) as server:
        server.infer("callee")
        assert server.findings() == []
        server.infer("m")
        assert first_finding(server).kind == "crashes-triton"


def test_a_decoupled_batch_that_fails_half_done_is_recorded(write_model):
    body = "request.get_response_sender().send(flags=1); raise ValueError"
    config = DECOUPLED + " max_batch_size: 2 dynamic_batching {}"
    with pbconform.start(write_model("m", body, config)) as server:
        server.batch("m", [{"X": [[1]]}, {"X": [[2]]}], return_errors=True)
        (finding,) = server.findings()
    assert (finding.kind, "only some of its batch" in str(finding)) == ("hangs-triton", True)


def test_a_separate_final_flag_after_a_cancel_is_recorded_for_a_release_that_it_crashes(
    write_model,
):
    body = "send = request.get_response_sender().send; send(answer(1)); send(flags=1)"
    repository = write_model("m", body)
    with pbconform.start(repository) as server:
        server.session.client.submit_cancelled(Request("m", []))
        server.infer("m")
        assert server.findings() == []
    with pbconform.start(repository, triton_version="25.02") as server:
        server.session.client.submit_cancelled(Request("m", []))
        finding = first_finding(server)
    assert (finding.kind, "for a cancelled call" in str(finding)) == ("crashes-triton", True)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("def execute(self, requests): self.kept = requests", "got no response and no final flag"),
        ("def execute(self, requests): pass\ndef finalize(self): time.sleep(99)", "time.sleep(99)"),
    ],
)
def test_what_holds_up_a_shutdown_is_recorded(tmp_path, pb_target, body, text):
    options = ServerOptions(
        repositories=(str(write_class(tmp_path, "m", body, DECOUPLED)),), exit_timeout=1
    )
    with closing(pb_target.start(options)) as session:
        session.load("m", 60)
        session.submit(Request("m", [], streaming=True))
        assert session.stop() == 1
        (finding,) = [found for found in session.findings() if found.kind == "hangs-triton"]
    assert text in finding.describe()


def test_the_manual_lists_every_kind():
    page = (Path(__file__).parents[2] / "docs/findings.md").read_text()
    assert re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE) == sorted(get_args(FindingKind))
