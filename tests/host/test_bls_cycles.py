"""A wait cycle is found however the call is made, and a call that can end is never one."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from model_sources import DECOUPLED, instances, write_class, write_ensemble

import pbconform


def calls(callee):
    return f"def execute(self, requests): return [call('{callee}', 1).exec()]"


def deadlock(repository, target):
    with (
        pbconform.start(repository, target) as server,
        pytest.raises(pbconform.FindingError) as raised,
    ):
        list(server.stream("a", {"X": [1]}))
    (finding,) = raised.value.findings
    assert finding.kind == "bls-cycle"
    return finding


def test_two_models_that_call_each_other(tmp_path, pb_target):
    write_class(tmp_path, "a", calls("b"))
    finding = deadlock(write_class(tmp_path, "b", calls("a")), pb_target)
    assert "of 'a' waits in exec() for a request running in 'b'" in str(finding)
    assert "of 'b' waits in exec() for a request queued on 'a'" in str(finding)
    assert "call('a', 1)" in finding.where
    assert "call('b', 1)" in finding.where


def test_a_call_over_several_lines_is_shown_whole(tmp_path, pb_target):
    body = "def execute(self, requests):\n    call(\n        'a', 1\n    ).exec()"
    finding = deadlock(write_class(tmp_path, "a", body), pb_target)
    assert finding.where.endswith("in execute\n    call(\n        'a', 1\n    ).exec()")


def test_recursion_that_uses_up_the_instances(tmp_path, pb_target):
    finding = deadlock(write_class(tmp_path, "a", calls("a"), instances(2)), pb_target)
    assert "instance 'a_0_1' waits in exec() for a request queued on 'a'" in str(finding)


def test_a_step_that_calls_its_ensemble(tmp_path, pb_target):
    write_class(tmp_path, "a", calls("outer"))
    finding = deadlock(write_ensemble(tmp_path, "outer", "a"), pb_target)
    assert "queued on 'a' through the ensemble 'outer'" in str(finding)


def test_a_callee_that_calls_back_in_mid_stream(tmp_path, pb_target):
    streams = """
        def execute(self, requests):
            requests[0].get_response_sender().send(answer(1))
            call("a", 1).exec()
    """
    write_class(tmp_path, "b", streams, DECOUPLED)
    reads = "def execute(self, requests): return list(call('b', 1).exec(decoupled=True))"
    assert "running in 'b'" in str(deadlock(write_class(tmp_path, "a", reads), pb_target))


INDIRECT = {
    "await": """
        async def execute(self, requests):
            return [await call("a", 1).async_exec()]
    """,
    "gather, beside a call that ends": """
        async def execute(self, requests):
            return await asyncio.gather(call("a", 1).async_exec(), call("b", 1).async_exec())
    """,
    "thread, beside one from initialize": """
        def initialize(self, args):
            spawn(lambda: [time.sleep(0.01) for _ in range(10**6)])
        def execute(self, requests):
            spawn(lambda: call("a", 1).exec()).join()
    """,
    "pool": """
        def execute(self, requests):
            return [ThreadPoolExecutor(2).submit(lambda: call("a", 1).exec()).result()]
    """,
}


@pytest.mark.parametrize("way", INDIRECT)
def test_a_call_that_execute_waits_for(tmp_path, pb_target, way):
    write_class(tmp_path, "b", "def execute(self, requests): return [answer(1)]")
    finding = deadlock(write_class(tmp_path, "a", INDIRECT[way]), pb_target)
    assert 'call("a", 1)' in finding.where


def test_a_blocking_call_on_the_loop_of_a_decoupled_model(tmp_path, pb_target):
    body = "async def execute(self, requests): call('a', 1).exec(decoupled=True)"
    deadlock(write_class(tmp_path, "a", body, DECOUPLED), pb_target)


# Request 0 is answered after longer than a cycle takes to be found.
BASE_CASE = """
        if not number(requests[0]):
            time.sleep(0.3)
            return [answer(1)]
"""
ENDING = {
    "enough instances": (
        f"""
    def execute(self, requests):{BASE_CASE}
        return [call("a", number(requests[0]) - 1).exec()]
        """,
        instances(3),
    ),
    "a call in the background of a slow execute": (
        f"""
    def execute(self, requests):{BASE_CASE}
        spawn(call("a", 0).exec)
        spawn(time.sleep, 0.4).join()
        return [answer(1)]
        """,
        "",
    ),
    "an await with a timeout": (
        f"""
    async def execute(self, requests):{BASE_CASE}
        await asyncio.wait([call("a", 0).async_exec()], timeout=0.4)
        return [answer(1)]
        """,
        "",
    ),
    "a decoupled model's thread": (
        """
    def relay(self, sender, depth):
        inner = list(call("a", depth - 1).exec(decoupled=True)) if depth else [answer(1)]
        time.sleep(0.15)
        sender.send(inner[0], FINAL)
    def execute(self, requests):
        spawn(self.relay, requests[0].get_response_sender(), number(requests[0]))
        """,
        DECOUPLED,
    ),
}


@pytest.mark.parametrize("pattern", ENDING)
def test_a_self_call_that_ends_is_no_finding(tmp_path, pb_target, pattern):
    with pbconform.start(write_class(tmp_path, "a", *ENDING[pattern]), pb_target) as server:
        assert [reply["Y"][0] for reply in server.stream("a", {"X": [2]})] == [1]
    assert server.findings() == []


def test_every_thread_that_waits_is_woken(tmp_path, pb_target):
    with (
        pbconform.start(write_class(tmp_path, "a", calls("a")), pb_target) as server,
        ThreadPoolExecutor(3) as pool,
    ):
        waits = [pool.submit(server.infer, "a") for _ in range(3)]
    assert {type(wait.exception()) for wait in waits} == {pbconform.FindingError}
