import json
import os
import textwrap
from contextlib import suppress

import psutil
import pytest
from repositories import CONFIG, write_files

MODEL = """\
import os, sys, threading, time
import numpy as np
import triton_python_backend_utils as pb_utils

def answer(*values, **options):
    return pb_utils.InferenceResponse([pb_utils.Tensor("Y", np.array(values, np.int32))], **options)

class TritonPythonModel:
    def execute(self, requests):
        request = requests[0]
{body}
"""


@pytest.fixture
def write_model(tmp_path):
    """Writes a model from the body of its execute, and returns the repository."""

    def write(name, body, config=""):
        indented = textwrap.indent(textwrap.dedent(body), " " * 8)
        files = {"config.pbtxt": CONFIG + config, "1/model.py": MODEL.format(body=indented)}
        return write_files(tmp_path / "models" / name, files).parent

    return write


@pytest.fixture
def resources():
    """The descendants and descriptors that this process has gained since the test began.

    Older ones are left out, since the collector may close an earlier test's file at any moment.
    """

    def held():
        descriptors = set()
        for fd in os.listdir("/proc/self/fd"):
            with suppress(FileNotFoundError):
                descriptors.add((fd, os.readlink(f"/proc/self/fd/{fd}")))
        return {child.pid for child in psutil.Process().children(recursive=True)} | descriptors

    older = held()
    return lambda: held() - older


@pytest.fixture
def run_cases(pytester):
    """Runs pytest on a case file in a project of its own. Gives the run and its results by id."""

    def run(text, *options):
        pytester.makefile(".cases.yaml", my=text)
        finished = pytester.runpytest_subprocess("--pb-report=report", *options, timeout=240)
        report = pytester.path / "report/results.json"
        cases = json.loads(report.read_text())["cases"] if report.exists() else []
        return finished, {case["id"]: case for case in cases}

    return run
