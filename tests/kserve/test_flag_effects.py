"""The defaults of `pbconform serve`, and the flags that change what its clients see."""

import re
import socket
import sys
import threading
from contextlib import closing

import grpc
import psutil
import pytest
from repositories import write_files
from serving import curl, serving
from tritonclient.grpc import service_pb2, service_pb2_grpc

from pbconform.cli._serve_flags import parse_flags

INI = {"pytest.ini": "[pytest]\npb_triton_version = 24.10"}
TOML = {"pyproject.toml": '[tool.pytest.ini_options]\npb_triton_version = "2.67"'}


@pytest.mark.parametrize(
    ("settings", "flags", "allowed"),
    [
        ({}, [], False),
        (INI, [], True),
        (TOML, [], True),
        (INI, ["--triton-version=2.68"], False),
        (INI, ["--allow-client-shm=false"], False),
    ],
)
def test_client_memory_is_off_unless_the_release_has_it_on(tmp_path, settings, flags, allowed):
    write_files(tmp_path, {**settings, "models/.keep": ""})
    with serving(tmp_path / "models", *flags) as server:
        status, _ = curl(server.http, "/v2/systemsharedmemory/unregister", "-d", "")
    assert status == (200 if allowed else 501)


@pytest.mark.parametrize(("release", "is_limited"), [("2.58", False), ("2.59", True)])
def test_an_http_input_is_limited_only_from_its_release_on(tmp_path, release, is_limited):
    write_files(tmp_path, {"body": b"{}".ljust((64 << 20) + 1), "models/.keep": ""})
    with serving(tmp_path / "models", f"--triton-version={release}") as server:
        path = "/v2/repository/index"
        status, _ = curl(server.http, path, "--data-binary", f"@{tmp_path / 'body'}")
    assert status == (400 if is_limited else 200)


def test_a_bad_release_in_the_settings_is_named_with_its_file(tmp_path):
    write_files(tmp_path, {"tox.ini": "[pytest]\npb_triton_version = soon", "models/.keep": ""})
    with serving(tmp_path / "models") as server:
        assert server.process.status == 1
        assert f"{tmp_path / 'tox.ini'}: pb_triton_version: 'soon' is neither" in server.log()


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--metrics-config=summary_latencies=true", "summary_latencies is unsupported"),
        ("--metrics-config=histogram_latencies=true", "histogram_latencies is unsupported"),
        ("--metrics-config=counter_latencies", "<setting>=<value>"),
        ("--grpc-use-ssl-mutual=false", "--grpc-use-ssl-mutual: this flag of Triton's is unsup"),
        ("--response-cache-byte-size=0", "--response-cache-byte-size: this flag"),
        ("--backend-config=auto-complete-config=false", "auto-complete-config is unsupported"),
        ("--backend-config=python,backend-directory=/", "backend-directory is unsupported"),
        ("--device=gpu --allow-gpu-metrics=true", "--allow-gpu-metrics: this flag"),
        ("--device=gpu --model-load-gpu-limit=0:0.5", "--model-load-gpu-limit: this flag"),
        ("--grpc-keepalive-time=2147483648", "must be less than"),
        ("--http-thread-count=many", "expected a whole number"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused_by_name(tmp_path, capsys, flags, says):
    with pytest.raises(SystemExit):
        parse_flags([f"--model-repository={tmp_path}", *flags.split()], None)
    assert says in capsys.readouterr().err


def test_the_metrics_can_be_cut_down(write_model):
    def families(*flags):
        with serving(repository, *flags) as server:
            return set(re.findall(r"^nv_\w+", curl(server.metrics, "/metrics")[1], re.MULTILINE))

    repository = write_model("m", "pass")
    fewer = families("--metrics-config=counter_latencies=false", "--allow-cpu-metrics=false")
    phases = "request", "queue", "compute_input", "compute_infer", "compute_output"
    assert families() - fewer == {
        *(f"nv_inference_{phase}_duration_us" for phase in phases),
        *("nv_cpu_utilization", "nv_cpu_memory_total_bytes", "nv_cpu_memory_used_bytes"),
    }


def test_the_backends_own_setting_outweighs_a_later_one_for_all(write_model):
    flags = "python,shm-default-byte-size=2000000", "shm-default-byte-size=1"
    with serving(write_model("m", "pass"), *(f"--backend-config={f}" for f in flags)) as server:
        assert server.process.status is None, server.log()


def connect(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


def test_a_grpc_connection_ends_at_its_age(tmp_path):
    ages = "--grpc-max-connection-age=100", "--grpc-max-connection-age-grace=100"
    with serving(tmp_path, *ages) as server, connect(server.grpc) as channel:
        never = threading.Event()
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        call = stub.ModelStreamInfer(iter(never.wait, True), timeout=20)
        code = call.code()
        never.set()
    assert code == grpc.StatusCode.UNAVAILABLE


def test_grpc_responses_can_be_compressed(write_model):
    def bytes_received(port):
        """By our end of the connection, from Linux's `struct tcp_info`."""
        (fd,) = [
            c.fd for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == port
        ]
        with closing(socket.fromfd(fd, socket.AF_INET, socket.SOCK_STREAM)) as copy:
            info = copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
        return int.from_bytes(info[128:], sys.byteorder)

    repository = write_model("zeros", "return [answer(*[0] * 100_000)]")
    flag = "--grpc-infer-response-compression-level=high"
    with serving(repository, flag) as server, connect(server.grpc) as channel:
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        response = stub.ModelInfer(service_pb2.ModelInferRequest(model_name="zeros"), timeout=60)
        assert response.raw_output_contents == [bytes(400_000)]
        assert 0 < bytes_received(int(server.grpc.partition(":")[2])) < 40_000
