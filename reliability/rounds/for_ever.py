"""What the interrupted programs run: as a script, or under pytest with the fixture."""

import sys
from random import Random

import pytest
from traffic import MODELS, SERVING, Client

import pbconform
from pbconform.system.interrupts import repeating_dropped_interrupts

LOAD = [*SERVING, "stall"]


def work(server):
    # An orderly shutdown would wait for this request.
    server.stream("stall", {"DATA": [0]})
    server.fake("spare", lambda inputs: {"DATA": inputs["DATA"], "SERIAL": [0]})
    client = Client(server, 0, Random(0), 100_000)
    while True:
        for operation in (client.infer, client.pipeline, client.stream, client.bls):
            operation()


# Python drops about one Ctrl-C in a hundred under this traffic, since it falls in a destructor. A
# user would press again, but a round presses once, so these programs repeat it themselves.
@pytest.fixture(scope="session", autouse=True)
def every_ctrl_c_counts():
    with repeating_dropped_interrupts():
        yield


@pytest.mark.parametrize("copy", range(4))
@pytest.mark.pb_repository(MODELS, load=LOAD)
def test_for_ever(pb_server, copy):
    work(pb_server)


if __name__ == "__main__":
    with repeating_dropped_interrupts(), pbconform.start(MODELS, sys.argv[1], load=LOAD) as server:
        work(server)
