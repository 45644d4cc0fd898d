"""The count of another process's memory is exact, where resident size would see nothing."""

import os
import subprocess
import sys

import pytest

from pbconform.system import heap

OBEY = """
import ctypes, mmap, sys, threading
libc, kept = ctypes.CDLL(None), [None] * 1000
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""
# What running a line may itself keep, such as its text and a new name.
SLACK = 2000


@pytest.fixture
def child():
    environment = os.environ | heap.ENVIRONMENT | {"PYTHONMALLOC": "pymalloc"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OBEY], env=environment, **pipes) as process:
        yield process
        process.kill()


def after(child, line):
    print(line, file=child.stdin, flush=True)
    assert child.stdout.readline() == "\n"
    return heap.heap_use(child.pid)


def test_a_leak_into_freed_memory_is_counted(child):
    after(child, "blocks = [libc.malloc(4000) for _ in range(1000)]")
    before = after(child, "for block in blocks[:-1]: libc.free(block)")
    leaked = after(child, "for _ in range(1000): libc.malloc(200)")
    assert leaked.malloc - before.malloc == pytest.approx(208_000, abs=SLACK)


def test_large_blocks_and_those_of_threads_are_counted(child):
    line = "t = threading.Thread(target=libc.malloc, args=[{}]); t.start(); t.join()"
    before, leaked = after(child, line.format(1)), after(child, line.format(50_000_000))
    assert leaked.malloc - before.malloc == pytest.approx(50_000_000, abs=SLACK)


def test_small_python_objects_are_counted_until_they_are_freed(child):
    before = after(child, "pass")
    held = after(child, "for i in range(1000): kept[i] = bytes(200)")
    freed = after(child, "for i in range(1000): kept[i] = None")
    assert held.objects - before.objects == pytest.approx(240_000, abs=SLACK)
    assert freed.objects == pytest.approx(before.objects, abs=SLACK)


def test_a_mapping_counts_although_it_is_never_touched(child):
    before = after(child, "pass")
    assert after(child, "kept[0] = mmap.mmap(-1, 8 << 20)").mapped - before.mapped >= 8 << 20


def test_a_damaged_heap_gives_no_count(child, monkeypatch):
    monkeypatch.setattr(heap, "_WALKS", 2)
    # The damaged chunk lies between two that stay in use, so malloc itself never looks at it.
    after(child, "blocks = [libc.malloc(8 << 20) for _ in range(3)]")
    with pytest.raises(heap.HeapMalformed):
        after(child, "ctypes.memset(blocks[1] - 8, 1, 1); ctypes.memset(blocks[1] - 7, 0, 7)")


def test_a_process_that_has_gone_gives_no_count(child):
    child.kill()
    child.wait()
    with pytest.raises(ProcessLookupError):
        heap.heap_use(child.pid)
