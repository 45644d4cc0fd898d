"""Faults in the programs that users run, which are started as a shell would start them."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from traffic import MODELS, SERVING, require

import pbconform
from pbconform.bundled import bundled
from pbconform.targets.interface import wait_until
from rounds.callers import Callers

_HERE = Path(__file__).parent
_SCRIPT = str(_HERE / "for_ever.py")
_COMMAND = ["-m", "pbconform"]
_DIRTY = re.compile(r"INTERNALERROR|Exception in thread|fault in pbconform")

WITH_WORKERS = ("run -n2", "pytest -n2")
ON_ANY_TARGET = ("start", "pytest", "run", "check", "fuzz", *WITH_WORKERS)


def _arguments(name, target, referee):
    program, *workers = name.split()
    if program == "start":
        return [_SCRIPT, target]
    if program == "pytest":
        scope = referee.pick(["function", "session"])
        options = ["-pno:cacheprovider", f"-opb_scope={scope}", f"--pb-target={target}", *workers]
        return ["-m", "pytest", _SCRIPT, *options]
    if program == "run":
        matrix = sorted(bundled("conformance").glob("*/*.cases.yaml"))
        files = [referee.pick(matrix), _HERE / "for_ever.cases.yaml"]
        return [*_COMMAND, "run", *files, f"--pb-target={target}", "--pb-report=report", *workers]
    if program == "check":
        return [*_COMMAND, "check", MODELS, "echo", "stall", "--timeout=600", f"--target={target}"]
    if program == "fuzz":
        return [*_COMMAND, "fuzz", f"--against={target}", "--programs=1000000"]
    ports = [f"--{front}-port=0" for front in ("http", "grpc", "metrics")]
    models = [f"--load-model={model}" for model in (*SERVING, "stall")]
    control = "--model-control-mode=explicit"
    return [*_COMMAND, "serve", f"--model-repository={MODELS}", control, *models, *ports]


class _Program:
    def __init__(self, referee, arguments, folder, stall_in):
        self._referee = referee
        self._output = folder / "output"
        path = os.pathsep.join(filter(None, [str(_HERE.parent), os.environ.get("PYTHONPATH")]))
        with open(self._output, "ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, *arguments],
                env=os.environ
                | {"PYTHONPATH": path, "PYTHONFAULTHANDLER": "1", "STALL_IN": stall_in},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def output(self):
        return self._output.read_text(errors="replace")

    def describe_state(self):
        """The end of its output, and the stacks of what still runs."""
        processes = self._referee.processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGABRT)
        psutil.wait_procs(processes, 1)
        return self.output()[-12000:]

    def until(self, condition, what):
        self._referee.until(lambda: self.process.poll() is not None or condition(), what)
        require(self.process.poll() is None, "it ended before the fault")

    def reach_any_moment(self):
        """From its first child on. Most moments are after its first stub."""
        referee = self._referee
        if referee.pick(["early", "late", "late"]) == "late":
            self.until(self.stubs, "a stub")
        else:
            self.until(lambda: len(referee.processes()) > 1, "a child")
        referee.pause(1)

    def stubs(self):
        found = []
        for process in self._referee.processes():
            with suppress(psutil.Error):
                lines = [" ".join(each.cmdline()) for each in (process, process.parent())]
                if "_backend_stub" in lines[0] or all("fork_server" in line for line in lines):
                    found.append(process)
        return found

    def press_ctrl_c(self):
        self.end(signal.SIGINT, os.killpg)

    def end(self, number, send=os.kill):
        referee = self._referee
        referee.processes()
        referee.strike()
        send(self.process.pid, number)
        referee.until(lambda: self.process.poll() is not None, "its end")
        referee.require_nothing_left()
        referee.reacted()
        require(not _DIRTY.search(self.output()), "it did not end cleanly")


@contextmanager
def _running(referee, name, target="reference", stall_in="execute"):
    with tempfile.TemporaryDirectory(dir=referee.folder.parent) as folder:
        program = _Program(referee, _arguments(name, target, referee), Path(folder), stall_in)
        try:
            yield program
        except Exception:
            referee.story.append(f"\n{program.describe_state()}")
            raise
        finally:
            program.process.kill()
            program.process.wait()


@contextmanager
def _at_any_moment(referee, names, target):
    name, stall_in = referee.pick(names), referee.pick(["execute", "execute", "initialize"])
    with _running(referee, name, target, stall_in) as program:
        program.reach_any_moment()
        yield program
        require(program.process.returncode or name == "serve", "it reported success")


def press_ctrl_c(referee, names, target="reference"):
    with _at_any_moment(referee, names, target) as program:
        program.press_ctrl_c()


def kill_program(referee, names, target="reference"):
    """Only its first process gets the signal, which under xdist is the controller."""
    with _at_any_moment(referee, names, target) as program:
        program.end(signal.Signals[referee.pick(["SIGKILL", "SIGTERM"])])


def stop_caller(referee):
    """Ctrl-Z for longer than a stub may stay stopped, and then `fg`."""
    with _running(referee, "start") as program:
        program.reach_any_moment()
        os.killpg(program.process.pid, signal.SIGSTOP)
        referee.pause(2)
        os.killpg(program.process.pid, signal.SIGCONT)
        require(not wait_until(lambda: program.process.poll() is not None, 0.3), "it failed")
        program.press_ctrl_c()


def signal_worker(referee, number):
    with _running(referee, "run -n2") as program:
        program.until(program.stubs, "a stub")
        workers = psutil.Process(program.process.pid).children()
        referee.pause(0.5)
        referee.strike()
        referee.random.choice(workers).send_signal(number)
        program.until(lambda: "node down" in program.output(), "word of the worker")
        referee.reacted()
        told = number == signal.SIGKILL or "stayed stopped" in program.output()
        require(told, "it does not say that the worker was stopped")
        program.press_ctrl_c()


def kill_serve(referee):
    with _running(referee, "serve") as program:
        program.until(lambda: "Started Metrics" in program.output(), "its ports")
        address = re.search(r'Started GRPC\w+ at (.*)"', program.output())[1]
        with pbconform.start(MODELS, f"grpc://{address}", load=[]) as server:
            callers = Callers(server, referee.random)
            referee.pause(0.3)
            referee.strike()
            program.process.kill()
            callers.judge(referee, "the server went away", callers.all)
            server.close(force=True)
