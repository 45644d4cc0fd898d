"""Runs `pbconform serve` as its users do."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from types import SimpleNamespace

from pbconform.targets.interface import wait_until
from pbconform.targets.server_process import ServerProcess

COMMAND = [sys.executable, "-m", "pbconform", "serve"]
FREE_PORTS = ["--http-port", "0", "--grpc-port=0", "--metrics-port=0"]
LIMIT = 4_000_000
"""The `--http-max-input-size` of the server that tests share."""
TITLES = {"grpc": "GRPCInferenceService", "http": "HTTPService", "metrics": "Metrics Service"}


@contextmanager
def serving(repository, *flags):
    """Gives `process`, `log()` and, if it started, `grpc`, `http` and `metrics` as host:port."""
    with tempfile.TemporaryFile("ab+") as file:
        command = [*COMMAND, "--model-repository", str(repository), *FREE_PORTS, *flags]
        process = ServerProcess(command, os.environ, file.fileno())

        def log():
            return os.pread(file.fileno(), 1 << 24, 0).decode()

        try:
            assert wait_until(lambda: process.status is not None or "Started Metrics" in log(), 60)
            found = {
                k: re.search(f'Started {title} at (.*)"', log()) for k, title in TITLES.items()
            }
            yield SimpleNamespace(
                process=process, log=log, **{k: match and match[1] for k, match in found.items()}
            )
            process.stop(10)
            assert "Traceback" not in log()
        finally:
            process.kill()


def curl(address, path, *options):
    command = ["curl", "-sS", "--noproxy", "*", "-m", "30", "-w", "\n%{http_code}", *options]
    output = subprocess.run(
        [*command, f"http://{address}{path}"], stdout=subprocess.PIPE, check=True
    ).stdout
    body, _, status = output.decode().rpartition("\n")
    return int(status), body
