"""The flags of `pbconform serve`, its start and its end; and `pbconform targets`."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import closing
from queue import SimpleQueue

import psutil
import pytest
from serving import COMMAND, FREE_PORTS, curl, serving
from tritonclient import grpc

from pbconform.cli import main
from pbconform.cli._serve_flags import parse_flags
from pbconform.host.core.log import Log
from pbconform.targets.interface import wait_until
from pbconform.targets.server_process import ServerProcess

EXPLICIT = "--model-control-mode=explicit"
LEVELS = ("info", "warn", "error", "verbose")
THIRD_TIME_LUCKY = """\
class TritonPythonModel:
    def initialize(self, args):
        with open({tally!r}, "a") as tally:
            tally.write("x")
            if tally.tell() < 3:
                raise RuntimeError("not yet")

    def execute(self, requests):
        pass
"""


def is_ready(server, model):
    return curl(server.http, f"/v2/models/{model}/ready")[0] == 200


def test_flags_are_read_in_all_of_tritons_forms(tmp_path):
    flags = parse_flags(
        [
            *(f"--model-repo={tmp_path}", "--model-store", "/"),
            *("--exit-on-error", "OFF", "--strict-readiness=0", "--log-verbose=true"),
            *("--backend-config", "python,a=b=c", "--http-thread-count=4", "--grpc-use-ssl=false"),
        ],
        None,
    )
    assert flags.model_repository == [str(tmp_path), "/"]
    assert (flags.exit_on_error, flags.strict_readiness, flags.log_verbose) == (False, False, 1)
    assert flags.backend_config == [("python", "a", "b=c")]


@pytest.mark.parametrize(
    "flags",
    [
        "--trace-config=level=OFF --trace-config=triton,file=trace.json",
        "--trace-config=level=TENSORS --trace-level=off",
        "--trace-config=rate=1 --trace-rate=1 --trace-count=1 --trace-log-frequency=1",
        "--metrics-config=summary_latencies=false --metrics-config=summary_quantiles=0.5:0.05",
        "--allow-gpu-metrics=true --model-load-gpu-limit=0:0.5 --host-policy=cpu,numa-node=0",
        "--allow-sagemaker=false --sagemaker-port=8080 --vertex-ai-default-model=m",
        f"{EXPLICIT} --load-model=* --load-model=*",
    ],
)
def test_flags_that_change_nothing_are_taken(tmp_path, flags):
    parse_flags([f"--model-repository={tmp_path}", *flags.split()], None)


@pytest.mark.parametrize(
    ("flag", "says"),
    [
        ("--grpc-use-ssl=true", "--grpc-use-ssl: this flag of Triton's is unsupported"),
        ("--trace-config=level=TIMESTAMPS", "tracing is unsupported"),
        ("--trace-config=level=OFF --trace-config=level=TENSORS", "tracing is unsupported"),
        ("--trace-level=max", "tracing is unsupported"),
        ("--trace-config=level=loud", "invalid value for trace level option: loud"),
        ("--http-max-input-size=0", "must be greater than 0"),
        ("--model-config-name=", "must not be empty"),
        ("--http-port=70000", "at most 65535"),
        ("--exit-on-error=maybe", "invalid value for bool option: maybe"),
        ("--load-model=m", "--model-control-mode=explicit"),
        ("--backend-config=python", "<setting>=<value>"),
        ("--http-header-forward-pattern=(", "no regular expression"),
        ("--model-repository=/absent", "/absent is not a folder"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, capsys, flag, says):
    with pytest.raises(SystemExit):
        parse_flags([f"--model-repository={tmp_path}", *flag.split()], None)
    assert says in capsys.readouterr().err


def test_by_default_all_is_loaded_and_clients_cannot_change_that(write_model):
    repository = write_model("one", "pb_utils.Logger.log_verbose('hello'); return [answer(1)]")
    flags = "--log-verbose=1", "--backend-config=python,shm-default-byte-size=2000000"
    with serving(repository, *flags, "--allow-client-shm=false", "--allow-grpc=false") as server:
        assert curl(server.http, "/v2/models/one/generate", "-d", "{}")[0] == 200
        assert curl(server.http, "/v2/repository/models/one/unload", "-d", "")[0] == 503
        assert curl(server.http, "/v2/systemsharedmemory/status") == (200, "[]")
        for action in ("register", "unregister"):
            status, text = curl(server.http, f"/v2/systemsharedmemory/{action}", "-d", "")
            assert (status, "--allow-client-shm=true" in text) == (501, True)
        assert server.grpc is None
        line = re.compile(r'^I\d{4} [\d:]{8}\.\d{6} \d+ model\.py:\d+\] "hello"$', re.MULTILINE)
        assert wait_until(lambda: line.search(server.log()), 10)


def test_the_server_and_its_configs_can_be_named(write_model):
    write_model("plain", "pass")
    repository = write_model("varied", "pass")
    (repository / "varied/configs").mkdir()
    (repository / "varied/configs/big.pbtxt").write_text('backend: "python" max_batch_size: 7')
    with serving(repository, "--id=mine", "--model-config-name=big") as server:
        assert json.loads(curl(server.http, "/v2")[1])["name"] == "mine"
        for model, size in (("plain", 0), ("varied", 7)):
            config = json.loads(curl(server.http, f"/v2/models/{model}/config")[1])
            assert config["max_batch_size"] == size


@pytest.mark.parametrize(("retries", "attempts", "ready"), [(1, 2, False), (5, 3, True)])
def test_a_load_is_retried_until_it_succeeds(write_model, tmp_path, retries, attempts, ready):
    repository, tally = write_model("late", "pass"), tmp_path / "tally"
    (repository / "late/1/model.py").write_text(THIRD_TIME_LUCKY.format(tally=str(tally)))
    flags = f"--model-load-retry-count={retries}", "--exit-on-error=false"
    with serving(repository, *flags) as server:
        assert (len(tally.read_text()), is_ready(server, "late")) == (attempts, ready)


def test_only_warnings_and_errors_go_to_standard_error(write_model, tmp_path):
    body = "for level in LEVELS: getattr(pb_utils.Logger, 'log_' + level)('said ' + level)"
    repository = write_model("one", body.replace("LEVELS", repr(LEVELS)) + "\nreturn [answer(1)]")
    out, err = tmp_path / "out", tmp_path / "err"
    redirected = ["/bin/sh", "-c", 'exec "$@" >"$OUT" 2>"$ERR"', "sh", *COMMAND, *FREE_PORTS]
    command = [*redirected, f"--model-repository={repository}", "--log-verbose=1"]
    out.touch()
    process = ServerProcess(command, os.environ | {"OUT": str(out), "ERR": str(err)}, 2)
    try:
        assert wait_until(lambda: "Started Metrics" in out.read_text(), 60)
        address = re.search('Started HTTPService at (.*)"', out.read_text())[1]
        assert curl(address, "/v2/models/one/generate", "-d", "{}")[0] == 200
        assert process.stop(10) == 0
    finally:
        process.kill()
    assert re.findall(r"said (\w+)", out.read_text()) == ["info", "verbose"]
    assert re.findall(r"said (\w+)", err.read_text()) == ["warn", "error"]
    assert "Signal (15) received." in out.read_text()


def test_the_log_keeps_its_order_and_outlives_a_reader():
    reader, writer = os.pipe()
    with open(reader, "rb", 0) as heard, open(writer, "wb"), closing(Log(writer, 0)) as log:
        log.send_info_to(writer)
        for level in ("INFO", "ERROR", "INFO", "WARNING"):
            log.record(level, "model.py", 1, "text")
        log.flush()
        assert bytes(line[0] for line in heard.read(4096).splitlines()) == b"IEIW"
        heard.close()
        log.write("INFO", "to nobody" * 10_000)


def test_a_model_that_fails_ends_the_start_unless_told_otherwise(write_model):
    write_model("good", "pass")
    repository = write_model("bad", "pass")
    (repository / "bad/1/model.py").write_text("")
    with serving(repository) as server:
        assert server.process.status == 1
        assert "failed to load 'bad'" in server.log()
        assert server.log().endswith(
            "error: creating server: Internal - failed to load all models\n"
        )
    with serving(repository, "--exit-on-error=false") as server:
        assert (is_ready(server, "good"), is_ready(server, "bad")) == (True, False)
        assert curl(server.http, "/v2/health/ready")[0] == 400


@pytest.mark.parametrize("front", ["http", "grpc"])
def test_a_port_that_is_taken_ends_the_start(tmp_path, front):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with serving(tmp_path, f"--{front}-port={port}") as server:
            assert server.process.status == 1
            assert f"cannot listen on 127.0.0.1:{port}" in server.log()


def test_polling_follows_the_repository(write_model, tmp_path):
    repository = write_model("first", "pass")
    shutil.copytree(repository / "first", tmp_path / "second")
    with serving(repository, "--model-control-mode=poll", "--repository-poll-secs=1") as server:
        (tmp_path / "second").rename(repository / "second")
        (repository / "first").rename(tmp_path / "first")
        assert wait_until(lambda: "successfully loaded 'second'" in server.log(), 20)
        assert (is_ready(server, "first"), is_ready(server, "second")) == (False, True)


@pytest.mark.parametrize(("count", "timeout", "status"), [(25, 30, 0), (9999, 0, 1)])
def test_a_signal_lets_open_requests_end_within_the_timeout(repository, count, timeout, status):
    flags = EXPLICIT, "--load-model=patient", f"--exit-timeout-secs={timeout}"
    with serving(repository, *flags) as server:
        children = psutil.Process(server.process.pid).children(recursive=True)
        url = f"http://{server.http}/v2/models/patient/generate_stream"
        command = ["curl", "-sN", "-m30", "--noproxy", "*", url, "-d", f'{{"N": {count}}}']
        with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
            reader.stdout.readline()
            os.kill(server.process.pid, signal.SIGINT)
            rest = reader.stdout.read()
        assert (b'"OUT":%d' % (count - 1) in rest) == (status == 0)
        assert wait_until(lambda: server.process.status == status, 20)
        assert not psutil.wait_procs(children, 10)[1]


@pytest.mark.parametrize(("timeout", "signals"), [(1, 1), (600, 2)], ids=["timeout", "impatience"])
def test_an_idle_stream_holds_a_shutdown_up(repository, timeout, signals):
    flags = EXPLICIT, "--load-model=mirror", f"--exit-timeout-secs={timeout}"
    with serving(repository, *flags) as server, grpc.InferenceServerClient(server.grpc) as client:
        answers = SimpleQueue()
        client.start_stream(lambda result, error: answers.put(error))
        client.async_stream_infer("mirror", [])
        assert answers.get(timeout=30) is None
        for _ in range(signals):
            os.kill(server.process.pid, signal.SIGTERM)
            assert wait_until(lambda: "Found 1 gRPC service connections" in server.log(), 20)
        assert wait_until(lambda: server.process.status == 1, 20)
        assert ("Exit timeout expired" in server.log()) == (signals == 1)


def test_a_stream_that_outlasts_the_timeout_gives_status_1_with_no_model_too(repository):
    flags = EXPLICIT, "--exit-timeout-secs=1"
    with serving(repository, *flags) as server, grpc.InferenceServerClient(server.grpc) as client:
        answers = SimpleQueue()
        client.start_stream(lambda result, error: answers.put(error))
        client.async_stream_infer("mirror", [])
        assert "mirror" in str(answers.get(timeout=30))
        os.kill(server.process.pid, signal.SIGTERM)
        assert wait_until(lambda: server.process.status is not None, 20)
        assert server.process.status == 1


def test_targets_are_listed_with_their_capabilities(capsys):
    assert main(["targets"]) == 0
    listed = dict(re.findall(r"^(\S.*)\n.*\n((?: .*\n)+)", capsys.readouterr().out, re.MULTILINE))
    assert "streaming" in listed["reference:grpc"]
    assert "streaming" not in listed["reference:http"]
    assert "triton-binary" in listed["triton:<version, tag or folder>"]
