"""Large buffers go back to the system once they are idle, and only then."""

import os

import numpy as np
import psutil
import pytest
from serving import serving
from tritonclient import grpc

import pbconform
from pbconform.ipc.arena import Arena, new_arena_fd
from pbconform.targets.interface import wait_until

MIB = 1 << 20
SIZE = 96 * MIB
# Less than any one buffer of that size. gRPC keeps some tens of MiB for a connection that is open.
MAY_STAY = 80 * MIB
ECHO = 'return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", request.inputs()[0].as_numpy())])]'


def resident(pid):
    server = psutil.Process(pid)
    return sum(each.memory_info().rss for each in (server, *server.children(recursive=True)))


def check_echo(pid, echo):
    large = np.arange(SIZE // 4, dtype=np.int32)
    echo(large[:1])
    before = resident(pid)
    assert np.array_equal(echo(large), large)
    # Small requests go on meanwhile, since it is the buffers that are idle, and not the server.
    assert wait_until(lambda: echo(large[:9000]).any() and resident(pid) < before + MAY_STAY, 30)
    assert np.array_equal(echo(large), large)


def test_in_the_tests_process(write_model):
    with pbconform.start(write_model("echo", ECHO)) as server:
        check_echo(os.getpid(), lambda array: server.infer("echo", {"X": array})["Y"])


def test_under_serve(write_model):
    def echo(array):
        given = grpc.InferInput("X", array.shape, "INT32").set_data_from_numpy(array)
        return client.infer("echo", [given], client_timeout=60).as_numpy("Y")

    with (
        serving(write_model("echo", ECHO)) as server,
        grpc.InferenceServerClient(server.grpc) as client,
    ):
        check_echo(server.process.pid, echo)


@pytest.mark.parametrize(("steady", "kept"), [(8, 10), (0, 3)])
def test_a_trim_spares_live_blocks_and_pages_in_steady_use(steady, kept):
    arena = Arena(new_arena_fd())
    below, live, above = (arena.store(b"x" * size * MIB) for size in (8, 2, 4))
    del below, above
    for _ in range(3):
        arena.store(b"y" * steady * MIB)
        arena.trim()
    assert os.fstat(arena.memory.fd).st_blocks * 512 == kept * MIB
    assert live.view == b"x" * 2 * MIB
