"""Steps that look at, signal and damage the server's processes and shared memory."""

import os
import signal
from typing import Any, Literal

import psutil
from msgspec import field

from pbconform.cases.scene import Failed, Scene, require
from pbconform.cases.schema import ServerSpec
from pbconform.cases.steps.base import SETTLE_SECONDS, Probe, Step
from pbconform.cases.steps.expectations import ExpectedFailure
from pbconform.protocol import probes
from pbconform.protocol.errors import StatusError, TargetError
from pbconform.protocol.results import Mismatch
from pbconform.targets.interface import ProcessPart, wait_until
from pbconform.text.yaml_files import Mistake

SignalName = Literal[
    "SIGKILL", "SIGSEGV", "SIGABRT", "SIGTERM", "SIGINT", "SIGUSR1", "SIGSTOP", "SIGCONT"
]

_DEADLY = ("SIGKILL", "SIGSEGV", "SIGABRT")


def find_stub(scene: Scene, step: Step, instance: str) -> probes.StubInfo:
    stubs = scene.session.stubs()
    for stub in stubs:
        if stub.instance == instance:
            return stub
    names = ", ".join(stub.instance for stub in stubs)
    raise Failed([Mismatch(step.line(), "running stubs", f"one named {instance}", names)])


def left_behind(process: ProcessPart) -> dict[str, Any]:
    """The exit status of a server that has ended, and the regions and processes that remain."""
    # A stub that was not finalized notices its server's end only at its next poll.
    wait_until(lambda: not process.processes(), SETTLE_SECONDS)
    return {
        "status": process.exit_status(),
        "regions": [region.name for region in process.regions()],
        "processes": len(process.processes()),
    }


def _inject(scene: Scene, step: Step, instance: str, fault: probes.Fault) -> None:
    if scene.session.inspector is None:
        raise TargetError("this target cannot inject faults")
    scene.session.inspector.inject(find_stub(scene, step, instance).instance, fault)


def _can_be_reaped(pid: int) -> bool:
    """Whether its parent can tell that it has ended. It drops out of `stubs` a little earlier."""
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


class Regions(Probe, kw_only=True):
    """The name and size of the regions of a model's live instances, or of `all` regions."""

    verb = "regions"
    sees = list[dict[str, Any]]
    needs = ("process-control",)
    regions: str

    def models(self) -> list[str]:
        return [] if self.regions == "all" else [self.regions]

    def observe(self, scene: Scene) -> Any:
        named = {stub.region for stub in scene.session.stubs() if stub.model == self.regions}
        return [
            {"name": region.name, "size": region.size}
            for region in sorted(scene.session.regions(), key=lambda region: region.name)
            if self.regions == "all" or region.name in named
        ]


class Stubs(Probe, kw_only=True):
    """A model's live stubs."""

    verb = "stubs"
    names_model = True
    sees = list[dict[str, Any]]
    needs = ("process-control",)
    stubs: str

    def observe(self, scene: Scene) -> Any:
        below = {child.pid for child in psutil.Process(scene.session.pid).children(recursive=True)}
        return [
            {"instance": stub.instance, "pid": stub.pid, "below_server": stub.pid in below}
            for stub in sorted(scene.session.stubs(), key=lambda stub: stub.instance)
            if stub.model == self.stubs
        ]


class Remains(Probe, kw_only=True):
    """The instances, of those that a `stubs` step saved, whose process is not yet reaped."""

    verb = "remains"
    sees = list[str]
    needs = ("process-control",)
    remains: str

    def observe(self, scene: Scene) -> Any:
        try:
            if not (saved := scene.saved[self.remains]):
                raise Mistake(self.line(), f"'{self.remains}' has no stubs, so none can remain")
            return [stub["instance"] for stub in saved if psutil.pid_exists(stub["pid"])]
        except (KeyError, TypeError):
            raise Mistake(self.line(), f"no 'stubs' step has saved '{self.remains}'") from None


class Process(Probe, kw_only=True):
    """One fact about an instance's stub, or about the `server`."""

    verb = "process"
    needs = ("process-control",)
    process: str
    see: Literal["pid", "directory", "arguments", "environment"]

    def parse_parts(self) -> None:
        # An instance's own `sees` hides its class's.
        vars(self)["sees"] = {"pid": int, "arguments": list[str]}.get(self.see, str)
        super().parse_parts()

    def observe(self, scene: Scene) -> Any:
        is_server = self.process == "server"
        pid = scene.session.pid if is_server else find_stub(scene, self, self.process).pid
        if self.see == "pid":
            return pid
        process = psutil.Process(pid)
        if self.see == "environment":
            # A backend puts the lib folder of the execution environment first on this path.
            return os.path.dirname(process.environ().get("LD_LIBRARY_PATH", "").split(":")[0])
        return process.cwd() if self.see == "directory" else process.cmdline()[1:]


class RunStub(Probe, kw_only=True):
    """Runs the backend's stub executable by itself, with these arguments."""

    verb = "run_stub"
    sees = dict[str, Any]
    needs = ("triton-binary",)
    run_stub: list[str]

    def observe(self, scene: Scene) -> Any:
        status, output = scene.process.run_stub(self.run_stub)
        return {"status": status, "output": output}


class Kill(Step, kw_only=True):
    """Signals an instance's stub, or the `server`. After a deadly signal it waits for the end."""

    verb = "kill"
    needs = ("process-control",)
    kill: str
    signal: SignalName = field(default="SIGKILL", name="with")
    group: bool = False
    """Whether the server's whole process group gets the signal, as it would from a terminal."""

    def parse_parts(self) -> None:
        if self.group and self.kill != "server":
            raise Mistake(self.line("group"), "only the server's group can be signalled")

    def run(self, scene: Scene) -> None:
        session = scene.session
        if self.kill != "server":
            pid = find_stub(scene, self, self.kill).pid
        elif (pid := session.pid) == os.getpid():
            raise Mistake(self.line(), "to signal the server, give it 'own_process: true'")
        elif self.signal not in ("SIGSTOP", "SIGCONT"):
            scene.check_health()
            scene.process.processes()
            scene.ended_server = True

        def gone() -> bool:
            if self.kill == "server":
                return session.exit_status() is not None
            return all(stub.pid != pid for stub in session.stubs()) and _can_be_reaped(pid)

        (os.killpg if self.group else os.kill)(pid, signal.Signals[self.signal])
        if self.signal in _DEADLY:
            scene.wait_for(lambda timeout: wait_until(gone, timeout), f"{self.kill} did not end")


class Discard(Step, kw_only=True):
    """Ends a case that may have damaged its server, which is then neither checked nor reused."""

    verb = "discard"
    needs = ("process-control",)
    discard: Literal["server"]

    def run(self, scene: Scene) -> None:
        scene.check_health()
        scene.ended_server = scene.discarded = True


class StartStep(Step, kw_only=True):
    """Tries to start a second server, which must refuse."""

    verb = "start"
    needs = ("server-flags",)
    start: ServerSpec
    expect: ExpectedFailure

    def models(self) -> list[str]:
        return self.start.load

    def run(self, scene: Scene) -> None:
        try:
            with scene.start_another(self.start):
                require([Mismatch(self.line("expect"), "start", "an error", "success")])
        except TargetError as error:
            refusal = StatusError(None, str(error))
            require(self.expect.error.compare(refusal, scene, self, ("expect", "error")))


class Stop(Probe, kw_only=True):
    """Stops the server in good order, and sees its exit status and what it has left behind."""

    verb = "stop"
    sees = dict[str, Any]
    needs = ("process-control",)
    stop: Literal["server"]

    def observe(self, scene: Scene) -> Any:
        scene.check_health()
        scene.ended_server = True
        scene.session.stop()
        return left_behind(scene.process)


class Exited(Probe, kw_only=True):
    """Like `stop`, for a server that has been signalled already."""

    verb = "exited"
    sees = dict[str, Any]
    needs = ("process-control",)
    exited: Literal["server"]

    def observe(self, scene: Scene) -> Any:
        process = scene.process
        if not scene.ended_server:
            raise Mistake(self.line(), "'exited' must follow a 'kill: server' step")
        scene.session.client.close()
        process.hang_up()
        scene.wait_for(
            lambda timeout: wait_until(lambda: process.exit_status() is not None, timeout),
            "the server did not exit",
        )
        process.reap()
        return left_behind(process)


class Corrupt(Step, kw_only=True):
    """Damages an instance's ring, or the next tensor that passes through it."""

    verb = "corrupt"
    needs = ("corrupt-ipc",)
    corrupt: Literal["ring-index", "tensor-size", "bytes-length", "bytes-tail"]
    instance: str
    direction: Literal["to-stub", "to-host"]

    def run(self, scene: Scene) -> None:
        _inject(scene, self, self.instance, probes.Fault(self.corrupt, self.direction))


class RefuseSendStep(Step, kw_only=True):
    """Makes the server fail this instance's next send."""

    verb = "refuse_send"
    needs = ("server-fault",)
    refuse_send: str
    message: str = ""

    def run(self, scene: Scene) -> None:
        _inject(scene, self, self.refuse_send, probes.Fault("send-refused", message=self.message))


class RefuseBuffers(Step, kw_only=True):
    """Makes the server refuse device buffers for this instance's next send."""

    verb = "refuse_buffers"
    needs = ("server-fault", "gpu")
    refuse_buffers: str
    message: str | None = ""

    def run(self, scene: Scene) -> None:
        fault = probes.Fault("buffers-refused", message=self.message or "")
        _inject(scene, self, self.refuse_buffers, fault)


class KillChildren(Step, kw_only=True):
    """Sends SIGKILL to each child of an instance's stub. There must be one."""

    verb = "kill_children"
    needs = ("process-control",)
    kill_children: str

    def run(self, scene: Scene) -> None:
        children = psutil.Process(find_stub(scene, self, self.kill_children).pid).children()
        if not children:
            require([Mismatch(self.line(), f"children of {self.kill_children}", "1 or more", "0")])
        for child in children:
            child.kill()
