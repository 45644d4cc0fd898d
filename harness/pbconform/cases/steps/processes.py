"""Steps that look at, signal and damage the server's processes and shared memory."""

import os
import signal
from typing import Any, ClassVar, Literal

from msgspec import field

from pbconform.cases.scene import Failed, Scene, require
from pbconform.cases.schema import ServerSpec
from pbconform.cases.steps.base import SETTLE_SECONDS, Probe, Step
from pbconform.cases.steps.expectations import ExpectedFailure
from pbconform.protocol import probes
from pbconform.protocol.errors import StatusError, TargetError
from pbconform.protocol.results import Mismatch
from pbconform.targets.interface import Capability, Session, wait_until
from pbconform.yaml_files import Mistake

SignalName = Literal["SIGKILL", "SIGSEGV", "SIGABRT", "SIGTERM", "SIGINT", "SIGSTOP", "SIGCONT"]

_DEADLY = ("SIGKILL", "SIGSEGV", "SIGABRT")


def find_stub(scene: Scene, step: Step, instance: str) -> probes.StubInfo:
    stubs = scene.session.stubs()
    for stub in stubs:
        if stub.instance == instance:
            return stub
    names = ", ".join(stub.instance for stub in stubs)
    raise Failed([Mismatch(step.line(), "running stubs", f"one named {instance}", names)])


def stop_and_look(session: Session) -> dict[str, Any]:
    """Shut the server down, and report what it left behind."""
    status = session.stop()
    # A stub that was not finalized notices its server's end only at its next poll.
    wait_until(lambda: not session.processes(), SETTLE_SECONDS)
    return {
        "status": status,
        "regions": [region.name for region in session.regions()],
        "processes": len(session.processes()),
    }


class Regions(Probe, kw_only=True):
    """The name and size of the regions of a model's live instances, or of `all` regions."""

    verb: ClassVar[str] = "regions"
    needs: ClassVar[tuple[Capability, ...]] = ("process-control",)
    regions: str

    def observe(self, scene: Scene) -> Any:
        named = {stub.region for stub in scene.session.stubs() if stub.model == self.regions}
        return [
            {"name": region.name, "size": region.size}
            for region in sorted(scene.session.regions(), key=lambda region: region.name)
            if self.regions == "all" or region.name in named
        ]


class Kill(Step, kw_only=True):
    """Signals an instance's stub, or the `server`. After a deadly signal it waits for the end."""

    verb: ClassVar[str] = "kill"
    needs: ClassVar[tuple[Capability, ...]] = ("process-control",)
    kill: str
    signal: SignalName = field(default="SIGKILL", name="with")

    def run(self, scene: Scene) -> None:
        session = scene.session
        if self.kill != "server":
            pid = find_stub(scene, self, self.kill).pid
        elif (pid := session.pid) == os.getpid():
            raise Mistake(self.line(), "to signal the server, give it 'own_process: true'")
        elif self.signal not in ("SIGSTOP", "SIGCONT"):
            scene.check_health()
            session.processes()
            scene.ended_server = True

        def gone() -> bool:
            if self.kill == "server":
                return session.exit_status() is not None
            return all(stub.pid != pid for stub in session.stubs())

        os.kill(pid, signal.Signals[self.signal])
        if self.signal in _DEADLY:
            scene.wait_for(lambda timeout: wait_until(gone, timeout), f"{self.kill} did not end")


class Start(Step, kw_only=True):
    """Tries to start a second server, which must refuse."""

    verb: ClassVar[str] = "start"
    needs: ClassVar[tuple[Capability, ...]] = ("server-flags",)
    start: ServerSpec
    expect: ExpectedFailure

    def run(self, scene: Scene) -> None:
        try:
            with scene.start_another(self.start):
                require([Mismatch(self.line("expect"), "start", "an error", "success")])
        except TargetError as error:
            refusal = StatusError(None, str(error))
            require(self.expect.error.compare(refusal, scene, self, ("expect", "error")))


class Stop(Probe, kw_only=True):
    verb: ClassVar[str] = "stop"
    needs: ClassVar[tuple[Capability, ...]] = ("process-control",)
    stop: Literal["server"]

    def observe(self, scene: Scene) -> Any:
        scene.check_health()
        scene.ended_server = True
        return stop_and_look(scene.session)


class Corrupt(Step, kw_only=True):
    verb: ClassVar[str] = "corrupt"
    needs: ClassVar[tuple[Capability, ...]] = ("corrupt-ipc",)
    corrupt: Literal["ring-index", "tensor-size", "bytes-length"]
    instance: str
    direction: Literal["to-stub", "to-host"]

    def run(self, scene: Scene) -> None:
        stub = find_stub(scene, self, self.instance)
        scene.session.inject(stub.instance, probes.Fault(self.corrupt, self.direction))


class RefuseSend(Step, kw_only=True):
    """The server fails this instance's next send."""

    verb: ClassVar[str] = "refuse_send"
    needs: ClassVar[tuple[Capability, ...]] = ("server-fault",)
    refuse_send: str
    message: str = ""

    def run(self, scene: Scene) -> None:
        stub = find_stub(scene, self, self.refuse_send)
        scene.session.inject(stub.instance, probes.Fault("send-refused", message=self.message))
