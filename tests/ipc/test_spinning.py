"""How long a reader polls, on a clock that moves only when it yields."""

import pytest

from pbconform.ipc import spinning


@pytest.fixture
def polled(monkeypatch):
    """Gives the microseconds that a reader polls during each of some waits for a message."""
    now = 0

    def yield_cpu():
        nonlocal now
        now += 100

    def waits(spinner, lengths):
        nonlocal now
        spent = []
        for length in lengths:
            start = now
            while now < start + length and spinner.pause(start / 1e6):
                pass
            spent.append(now - start)
            now = start + length
        return spent

    monkeypatch.setattr(spinning, "perf_counter", lambda: now / 1e6)
    monkeypatch.setattr(spinning, "yield_cpu", yield_cpu)
    return waits


def test_only_a_patient_reader_polls_through_steady_traffic(polled):
    first, *others = polled(spinning.Spinner("cpu", patient=True), [1500] * 3)
    assert (first <= 300, others) == (True, [1500, 1500])
    assert max(polled(spinning.Spinner("cpu"), [1500] * 3)) <= 300


def test_a_patient_reader_gives_up_when_the_traffic_thins(polled):
    _, in_vain, *sparse = polled(spinning.Spinner("cpu", patient=True), [1500, *[50_000] * 3])
    assert 1500 < in_vain < 5000
    assert max(sparse) <= 300


def test_a_reader_rarely_yields_beside_a_process_that_keeps_the_core(monkeypatch):
    now, stalls = 0.0, []

    def yield_cpu():
        nonlocal now
        stalls.append(now := now + 3e-3)

    monkeypatch.setattr(spinning, "perf_counter", lambda: now)
    monkeypatch.setattr(spinning, "yield_cpu", yield_cpu)
    spinner = spinning.Spinner("cpu")
    while now < 10:
        spinner.pause(now)
        now += 1e-3
    assert len(stalls) < 40
    # It has not given up for good.
    assert stalls[-1] > 9
