"""The buffer of a large input is used again, but never while the model can still see it."""

import numpy as np
from model_sources import write_class

import pbconform

SIZE = 1 << 18

# Each pair is a way to keep part of `array` and nothing else, and a way to read what was kept.
KEEPERS = {
    "array": ("array", "kept"),
    "slice": ("array[5:][::2]", "kept"),
    "other_dtype": ("array.view(np.uint32).reshape(2, -1).T", "kept"),
    "strided": ("np.lib.stride_tricks.as_strided(array, (4,), (8,))", "kept"),
    "base": ("array.base", "kept.view(np.int32)"),
    "memoryview": ("memoryview(array)[4:]", "np.asarray(kept)"),
    "ctypes": ("np.ctypeslib.as_ctypes(array)", "np.asarray(kept)"),
    "dlpack_consumer": ("np.from_dlpack(array)", "kept"),
    "capsule": ("array.__dlpack__()", "np.from_dlpack(Producer())"),
    "capsule_of_a_tensor": (
        "pb_utils.Tensor('T', array).to_dlpack()",
        "np.from_dlpack(Producer())",
    ),
}
KEEPS = """
    def execute(self, requests):
        class Producer:
            def __dlpack__(self, **_): return kept
            def __dlpack_device__(self): return 1, 0
        array = requests[0].inputs()[0].as_numpy()
        if array[0] == 1:
            self.kept = {}
        if array[0] < 3:
            return [answer(0)]
        kept = self.kept
        return [answer(*np.unique({}))]
"""


def send(server, model, value):
    return server.infer(model, {"X": np.full(SIZE, value, np.int32)})["Y"].tolist()


def test_whatever_the_model_keeps_of_an_input_is_never_overwritten(tmp_path, pb_target):
    for name, keeper in KEEPERS.items():
        write_class(tmp_path, name, KEEPS.format(*keeper))
    with pbconform.start(tmp_path, pb_target) as server:
        seen = {name: [send(server, name, value) for value in (1, 2, 3)][-1] for name in KEEPERS}
    assert seen == {name: [1] for name in KEEPERS}


def test_a_buffer_that_nothing_refers_to_is_used_again(tmp_path):
    body = """
        addresses, decoys = set(), []
        def execute(self, requests):
            # This would take the last buffer's memory, if the stub had given that back to malloc.
            self.decoys.append(np.empty(requests[0].inputs()[0].shape(), np.int32))
            self.addresses.add(requests[0].inputs()[0].as_numpy().ctypes.data)
            return [answer(len(self.addresses))]
    """
    with pbconform.start(write_class(tmp_path, "m", body)) as server:
        assert [send(server, "m", value) for value in range(4)] == [[1]] * 4


def test_a_large_input_is_an_ordinary_writable_array(tmp_path, pb_target):
    body = """
        def execute(self, requests):
            array = requests[0].inputs()[0].as_numpy()
            flags = array.flags
            assert flags.writeable and flags.aligned and flags.c_contiguous and not flags.owndata
            assert type(array) is type(array.base) is np.ndarray
            array.setflags(write=False)
            array.setflags(write=True)
            array += 1
            return [answer(*np.unique(array))]
    """
    with pbconform.start(write_class(tmp_path, "m", body), pb_target) as server:
        assert [send(server, "m", value) for value in (1, 5)] == [[2], [6]]


def test_an_array_that_is_kept_until_the_stub_exits_goes_quietly(tmp_path, capfd):
    # Reading the environment makes this stub a new interpreter, which takes its modules apart.
    body = """
        def execute(self, requests):
            os.environ, setattr(np, "kept", requests[0].inputs()[0].as_numpy())
            return [answer(1)]
    """
    with pbconform.start(write_class(tmp_path, "m", body)) as server:
        assert send(server, "m", 1) == [1]
    assert "Exception ignored" not in capfd.readouterr().err
