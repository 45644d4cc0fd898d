"""Input past a limit is refused by name, in a process with little memory and CPU time."""

import gzip
import subprocess
import sys
import tarfile

import pytest

from pbconform.text.yaml_files import read_yaml

CAPPED = """\
import pathlib, resource, sys
import numpy as np, psutil
from pbconform.api.values import as_tensor
from pbconform.cases.loading import load_cases
from pbconform.cases.steps import step_kinds
from pbconform.cases.tensors import TensorSpec, to_input
from pbconform.check.samples import SampleFile
from pbconform.modelconfig import ModelConfig
from pbconform.host.process.archives import unpack
from pbconform.protocol.errors import StatusError
from pbconform.text.yaml_files import Mistake

def sample(name):
    (here / "s.yaml").write_text(f"m: [inputs: {{X: {{file: {name}}}}}]")
    entry = {"name": "X", "data_type": "TYPE_UINT8", "dims": [-1]}
    SampleFile(here / "s.yaml", ["m"]).samples("m", ModelConfig(input=[entry]))

here = pathlib.Path.cwd()
step_kinds()
room = psutil.Process().memory_info().vms + (256 << 20)
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
for attempt in sys.argv[1:]:
    try:
        eval(attempt)
        print("accepted")
    except (Mistake, StatusError, ValueError) as error:
        print(error)
"""

CASE = "{id: c%d, matrix: [a, b], title: $a$b, steps: [{config: m, expect: %s}]}"
AXES = f"axes: {{a: {list(range(100))}, b: {list(range(100))}, c: [1, 2]}}\n"
CASE_FILES = {
    "size": ("#" * (16 << 20) + "\n", "larger than the limit of 16 MiB"),
    "depth": ("[" * 65 + "]" * 65, "nested deeper than the limit of 64"),
    "great-depth": ("[" * 100_000, "nest"),
    "values": ("[" + "a," * 8_000_000 + "]", "more than the limit of 2,000,000 values"),
    "aliases": (
        "- &a0 [1]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        "aliases expand to more than the limit of 2,000,000",
    ),
    "aliases-of-text": (f"[&a {'x' * 10**6}{', *a' * 10**4}]", "aliases expand to more"),
    "depth-by-aliases": (
        "- &a0 [1]\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(1500)),
        ":64: aliases nest deeper than the limit of 64",
    ),
    "variants": (AXES + "cases: [{matrix: [a, b, c]}]", "limit of 10,000 variants"),
    "cases": (AXES + f"cases: [{', '.join(CASE % (n, 1) for n in range(999))}]", "100,000 cases"),
    "large-variants": (AXES + f"cases: [{CASE % (0, [0] * 3000)}]", "limit of 20,000,000 values"),
    "large-placeholders": (
        f"cases: [{{matrix: {{a: {{long: {'x' * 10**6}}}}}, title: {'$a' * 10**4}}}]",
        "matrices expand to more",
    ),
}
TOO_LARGE = "more than a tensor's limit of 2,147,483,647"
OTHERS = {
    "as_tensor(np.broadcast_to(0, 1 << 28), None)": TOO_LARGE,
    "as_tensor([[[0.5] * 1024] * 1024] * 512, 'FP32')": TOO_LARGE,
    "to_input('X', TensorSpec(ramp=1 << 30), 'FP64')": TOO_LARGE,
    "sample('sparse.bin')": TOO_LARGE,
    "sample('false.npy')": "s.yaml:1: input 'X': mmap length is greater than file size",
    "unpack(here / 'large.tar.gz', here / 'out')": "more than its limit of 256 MiB",
    "unpack(here / 'long-name.tar.gz', here / 'out')": "header is longer than the limit of 1 MiB",
}
ATTEMPTS = {f"load_cases(here / '{name}')": refusal for name, (_, refusal) in CASE_FILES.items()}
ATTEMPTS |= OTHERS


def header(kind, size):
    entry = tarfile.TarInfo("name")
    entry.type, entry.size = kind, size
    return entry.tobuf(tarfile.GNU_FORMAT)


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    here = tmp_path_factory.mktemp("limits")
    for name, (text, _) in CASE_FILES.items():
        (here / name).write_text(text)
    with open(here / "sparse.bin", "wb") as file:
        file.truncate(1 << 31)
    claim = b"{'descr': '|u1', 'fortran_order': False, 'shape': (1000000000000,)}"
    (here / "false.npy").write_bytes(b"\x93NUMPY\1\0" + len(claim).to_bytes(2, "little") + claim)
    (here / "large.tar.gz").write_bytes(gzip.compress(header(tarfile.REGTYPE, 1 << 40)))
    long_name = header(tarfile.DIRTYPE, 0) + header(tarfile.GNUTYPE_LONGNAME, 1 << 32)
    (here / "long-name.tar.gz").write_bytes(gzip.compress(long_name))
    output = subprocess.check_output([sys.executable, "-c", CAPPED, *ATTEMPTS], cwd=here, text=True)
    return dict(zip(ATTEMPTS, output.splitlines(), strict=True))


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_input_past_a_limit_is_refused(refusals, attempt):
    assert ATTEMPTS[attempt] in refusals[attempt]


def test_nesting_up_to_the_limit_is_read(tmp_path):
    (path := tmp_path / "deep.yaml").write_text(f"- &a {'[' * 62}1{']' * 62}\n- [*a]")
    assert str(read_yaml(path)[1]).count("[") == 63
