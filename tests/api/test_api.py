import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

import pbconform
from pbconform.bundled import bundled
from pbconform.targets.interface import wait_until

ZOO = bundled("model_zoo")
DECOUPLED = "model_transaction_policy { decoupled: true }"
ONES = [1, 1, 1, 1]
TARGETS = ["reference", pytest.param("triton:2.51", marks=pytest.mark.triton)]


@pytest.fixture(scope="module", params=TARGETS)
def server(request):
    with pbconform.start(ZOO, request.param, load=["actor", "add_sub", "count"]) as server:
        yield server


def test_infer(server):
    inputs = {"INPUT0": np.arange(4, dtype=np.float32), "INPUT1": ONES}
    response = server.infer("add_sub", inputs, outputs=["OUTPUT0"], parameters={"k": 1})
    assert list(response) == ["OUTPUT0"]
    assert response["OUTPUT0"].dtype == np.float32
    assert response["OUTPUT0"].tolist() == [1, 2, 3, 4]
    assert (response.model, response.version, response.parameters) == ("add_sub", 1, {})


def test_a_refusal_has_its_code_and_text(server):
    with pytest.raises(pbconform.InferenceError) as raised:
        server.infer("add_sub", {"INPUT0": np.zeros(4), "INPUT1": ONES})
    assert raised.value.code == "INVALID_ARG"
    assert "data-type is 'FP64'" in raised.value.message


def test_stream(server):
    assert [response["OUT"].item() for response in server.stream("count", {"N": [3]})] == [0, 1, 2]


@pytest.mark.parametrize(
    ("model", "stop_on_error"), [("actor", False), ("count", True)], ids=["open-stream", "refusal"]
)
def test_errors_on_a_stream_have_no_code(server, model, stop_on_error):
    with pytest.raises(pbconform.InferenceError, match=r"SCRIPT|missing required") as raised:
        next(server.stream(model, {}, stop_on_error=stop_on_error))
    assert raised.value.code is None


def test_a_models_error_that_ends_a_stream_has_a_code():
    # Triton 2.51 can segfault on this, so there the matrix checks it, against a baseline.
    with (
        pbconform.start(ZOO, load=["actor"]) as server,
        pytest.raises(pbconform.InferenceError, match="SCRIPT") as raised,
    ):
        next(server.stream("actor", {}, stop_on_error=True))
    assert raised.value.code == "INTERNAL"


def test_load_and_unload(server):
    server.unload("add_sub")
    assert not server.is_ready("add_sub")
    server.load("add_sub")
    assert server.is_ready("add_sub")
    assert server.config("add_sub")["input"][0]["dims"] == [4]
    assert "successfully unloaded 'add_sub'" in server.logs()


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ([2**31], "does not fit INT32"),
        ([1.5], "does not fit INT32"),
        ([float("nan")], "does not fit INT32"),
        (["1"], "does not fit INT32"),
        ([[1], [1, 2]], "rows differ"),
    ],
)
def test_a_list_is_never_wrapped_or_rounded(server, value, problem):
    with pytest.raises(ValueError, match=f"input 'N' of 'count': .*{problem}"):
        server.stream("count", {"N": value})


def test_a_cancelled_stream_raises_and_the_model_sees_it(write_model):
    body = """
        request.get_response_sender().send(answer(1))
        while not request.is_cancelled():
            time.sleep(0.001)
        pb_utils.Logger.log_info("saw the cancellation")
        request.get_response_sender().send(flags=1)
    """
    with pbconform.start(write_model("m", body, DECOUPLED)) as server:
        stream = server.stream("m")
        assert next(stream)["Y"].tolist() == [1]
        stream.cancel()
        with pytest.raises(pbconform.InferenceError) as raised:
            next(stream)
    assert raised.value.code == "CANCELLED"
    assert "saw the cancellation" in server.logs()


def test_a_wait_has_a_deadline_and_leaves_nothing_behind(write_model, resources):
    repository, before = write_model("m", "time.sleep(600)"), resources()
    with (
        pytest.raises(pbconform.DeadlineError, match=r"'m' gave no answer within 0\.1 s"),
        pbconform.start(repository, timeout=0.1) as server,
    ):
        server.infer("m")
    assert resources() == before


def test_closing_ends_stubs_and_their_children_and_writes_no_file(write_model, resources):
    body = """
        import subprocess
        return [answer(subprocess.Popen(["sleep", "600"]).pid, *range(100_000))]
    """
    repository, before = write_model("m", body), resources()
    files = sorted(repository.rglob("*"))
    with pbconform.start(repository) as server:
        child = psutil.Process(int(server.infer("m", {"X": np.arange(10**5, dtype="i4")})["Y"][0]))
    assert wait_until(lambda: not child.is_running() or child.status() == "zombie", 10)
    assert resources() == before
    assert sorted(repository.rglob("*")) == files


def test_a_failed_start_names_the_cause_and_leaves_nothing_behind(write_model, resources):
    write_model("good", "return [answer(1)]")
    repository, before = write_model("bad", "pass", "max_batch_sise: 4"), resources()
    with pytest.raises(pbconform.LoadError, match=r"config\.pbtxt.*4.*max_batch_sise"):
        pbconform.start(repository)
    assert resources() == before


def test_no_stub_outlives_a_killed_host(write_model):
    repository = write_model("m", "print(os.getpid(), flush=True); sum(range(10**12))")
    program = "import pbconform, sys; pbconform.start(sys.argv[1]).infer('m', timeout=600)"
    with subprocess.Popen([sys.executable, "-c", program, repository], stdout=-1) as host:
        assert psutil.pid_exists(int(host.stdout.readline()))
        descendants = psutil.Process(host.pid).children(recursive=True)
        host.kill()
    assert len(descendants) == 2
    assert wait_until(
        lambda: all(not p.is_running() or p.status() == "zombie" for p in descendants), 10
    )


@pytest.mark.triton
def test_no_file_or_region_outlives_a_run_that_is_killed_on_triton(tmp_path):
    program = (
        "import pbconform, sys\n"
        "server = pbconform.start(sys.argv[1], 'triton:2.51', load=['add_sub'])\n"
        "print(server._session.regions()[0].name, flush=True); input()"
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", program, ZOO]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, env=environment) as run:
        region = f"/dev/shm/{run.stdout.readline().strip()}"
        assert os.path.isfile(region)
        assert list(tmp_path.iterdir())
        for process in [*psutil.Process(run.pid).children(recursive=True), run]:
            if process is run or process.name().startswith("triton"):
                process.kill()
    assert wait_until(lambda: not os.path.exists(region) and not list(tmp_path.iterdir()), 20)


def test_a_stub_takes_the_callers_surroundings_but_not_its_modules(write_model, monkeypatch, capfd):
    body = """
        print("cwd", os.getcwd(), "variable", os.environ.get("CHOSEN"))
        return [answer(*(name in sys.modules for name in ("grpc", "google.protobuf", "pytest")))]
    """
    repository = write_model("m", body)
    with pbconform.start(repository, load=[]) as server:
        monkeypatch.setenv("CHOSEN", "late")
        monkeypatch.chdir(repository)
        server.load("m")
        assert server.infer("m")["Y"].tolist() == [0, 0, 0]
    assert f"cwd {repository} variable late" in capfd.readouterr().out


def test_instances_draw_different_random_numbers(write_model):
    body = "import random; return [answer(random.randrange(2**31), np.random.randint(2**31))]"
    with pbconform.start(write_model("m", body, "instance_group { count: 2 }")) as server:
        assert (server.infer("m")["Y"] != server.infer("m")["Y"]).all()


def test_a_full_ring_holds_up_neither_side(write_model):
    items = """
        for number in range(3000):
            request.get_response_sender().send(answer(*[number] * 100))
        request.get_response_sender().send(flags=1)
    """
    reader = """
        call = pb_utils.InferenceRequest(model_name="items", inputs=[], requested_output_names=[])
        unread, responses = call.exec(decoupled=True), call.exec(decoupled=True)
        time.sleep(0.2)
        return [answer(*(t.as_numpy()[0] for r in responses for t in r.output_tensors()))]
    """
    write_model("items", items, DECOUPLED)
    with pbconform.start(write_model("reader", reader)) as server:
        assert server.infer("reader")["Y"].tolist() == list(range(3000))


def test_an_idle_server_sleeps(write_model):
    with pbconform.start(write_model("m", "return [answer(os.getpid())]")) as server:
        stub = psutil.Process(int(server.infer("m")["Y"][0]))
        assert wait_until(lambda: {stub.status() for _ in range(200)} == {"sleeping"}, 10)


def test_the_death_of_the_fork_server_fails_requests_and_a_reload_recovers(write_model):
    with pbconform.start(write_model("m", "return [answer(os.getppid())]")) as server:
        os.kill(int(server.infer("m")["Y"][0]), signal.SIGKILL)
        assert wait_until(lambda: not server.is_ready("m"), 10)
        with pytest.raises(pbconform.InferenceError, match="is not healthy"):
            server.infer("m")
        server.unload("m")
        server.load("m")
        assert server.infer("m")["Y"].size == 1


@pytest.mark.parametrize(
    ("repository", "target", "problem"),
    [
        (ZOO / "absent", "reference", "is not a folder"),
        (ZOO / "add_sub", "reference", "is one model's folder"),
        (ZOO, "refrence", "unknown target"),
        (ZOO, "triton:9.9", "releases that can be fetched are 2.51"),
    ],
)
def test_a_wrong_repository_or_target_is_named(repository, target, problem):
    with pytest.raises(pbconform.TargetError, match=problem):
        pbconform.start(repository, target)


def test_the_package_and_plugin_import_nothing_heavy():
    program = "import pbconform, pbconform.plugin, sys; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "pbconform.plugin" in imported
    assert not {"grpc", "google.protobuf", "numpy", "msgspec", "yaml", "psutil"} & set(imported)
