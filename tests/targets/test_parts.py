"""A target claims what the parts of its sessions can do, and only Triton has workarounds."""

from contextlib import closing

import pytest

from pbconform.kserve.settings import show_address
from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import ServerOptions
from pbconform.targets import open_target
from pbconform.targets.interface import Session, Workarounds, capabilities_of

STARTED = "model-control process-control server-flags server-log shm-limit metrics"
REFERENCE = f"{STARTED} corrupt-ipc server-fault"
GRPC = "grpc grpc-rules streaming"


@pytest.mark.parametrize("own_process", [False, True])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("reference", f"{REFERENCE} grpc-rules streaming"),
        ("reference:http", f"{REFERENCE} http shared-memory"),
        ("reference:grpc", f"{REFERENCE} {GRPC} http shared-memory"),
        pytest.param(
            "triton:2.51",
            f"{STARTED} {GRPC} http shared-memory triton-binary",
            marks=pytest.mark.triton,
        ),
    ],
)
def test_a_session_has_the_parts_that_its_target_claims(tmp_path, name, expected, own_process):
    options = ServerOptions(repositories=(str(tmp_path),), own_process=own_process)
    with closing(open_target(name)) as target, closing(target.start(options)) as session:
        parts = session.client.addresses, type(session.process), session.inspector is not None
        assert capabilities_of(*parts) == set(expected.split())
        assert target.capabilities - {"torch", "tracing"} == set(expected.split())
        assert (session.workarounds == Workarounds()) == name.startswith("reference")


def test_a_server_from_elsewhere_has_only_a_client(tmp_path):
    options = ServerOptions(repositories=(str(tmp_path),))
    with closing(open_target("reference:grpc")) as target, closing(target.start(options)) as served:
        remote = open_target(f"grpc://{show_address(served.client.addresses['grpc'])}")
        assert remote.capabilities == {*GRPC.split(), "model-control"}
        with closing(remote.start(options)) as session:
            assert session.process is session.inspector is None
            assert session.workarounds == Workarounds()
            for ask in (Session.stop, Session.stubs, Session.regions):
                with pytest.raises(TargetError, match="shows no processes"):
                    ask(session)
            assert session.is_server_ready()
