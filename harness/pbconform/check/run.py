"""Loads a repository's models, probes each, and unloads them."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from pbconform.api import Server
from pbconform.check.made_up import made_up_answer
from pbconform.check.probes import Flawed, Probes, Verdict
from pbconform.check.results import ModelReport, Row
from pbconform.check.samples import SampleFile
from pbconform.protocol.errors import CrashError, DeadlineError, LoadError, StatusError
from pbconform.protocol.findings import Finding, FindingError

# Triton logs an exception in `finalize` as information, and reports a successful unload.
_LOGGED_EXCEPTION = re.compile(r'pb_stub\.cc:\d+\] "?(\w+: .*?)(?:"?$|\\n)', re.MULTILINE)
_REQUEST_KEPT = (
    "it unloaded only when it had served nothing; Triton now and then keeps a request that has "
    "failed or been cancelled"
)
# A load may take this many times as long as a response.
_LOAD_PATIENCE = 10


class Check:
    """`open_server` gives a server with no model loaded. It is called again after a hang."""

    def __init__(
        self,
        open_server: Callable[[], Server],
        repository: Path,
        models: list[str],
        chosen: list[str],
        faked: list[str],
        samples: SampleFile | None,
        allowed: Collection[str] = (),
    ) -> None:
        self._repository, self._allowed = repository, allowed
        self._open_server = open_server
        self._models = models
        self._faked = faked
        self._samples = samples
        self._reports = {model: ModelReport(model) for model in chosen}
        self._loaded: list[str] = []
        self._told: set[object] = set()
        self._spoilt = False

    def run(self) -> list[ModelReport]:
        self._server = self._open_server()
        try:
            self._load()
            tried = [name for name in self._loaded if name in self._reports]
            tried = [name for name in tried if self._reports[name].outcome != "stood in"]
            # Steps first, so that their faults are found under their own names.
            tried.sort(key=lambda name: "ensemble_scheduling" in self._server.config(name))
            intact = [name for name in tried if self._probe(name)]
            # A server that was started elsewhere may have other clients.
            for name in reversed(intact) if self._server.repository.is_ours else ():
                self._attempt(name, "unload", lambda: self._unload(name))  # noqa: B023
        finally:
            self._server.close(force=True)
        return list(self._reports.values())

    def _load(self) -> None:
        """Every model, since any may be called by one of those chosen."""
        server = self._server
        absent = self._stand_in()
        loadable = server.repository.loadable(self._models)
        errors = self._try_loads(loadable)
        self._loaded = [name for name in loadable if errors[name] is None]
        findings = self._new_findings([e for e in errors.values() if isinstance(e, FindingError)])
        for name, report in self._reports.items():
            error = errors.get(name)
            if name not in loadable:
                row = Row(
                    "load",
                    "not exercised",
                    _undeclared(absent, server.repository.overlay.undeclared(name)[0]),
                )
            elif error is not None:
                row = Row("load", "failed", "it cannot be loaded", self._cause(name, error))
            elif name in server.fakes:
                row = Row(
                    "load", "stood in", f"{absent.get(name, 'As asked')}. Its outputs are made up."
                )
            else:
                row = Row("load", "ok")
            report.rows.append(
                _with_findings(row, [f for f in findings if f.model == name], self._told)
            )
        self._spoilt = any(isinstance(e, FindingError | DeadlineError) for e in errors.values())

    def _stand_in(self) -> dict[str, str]:
        """For the models that cannot run here. Returns why each cannot."""
        server = self._server
        loadable = server.repository.loadable(self._models)
        absent = server.repository.absent
        for name in {*self._faked, *(name for name in loadable if name in absent)}:
            server.repository.add_fake(name, made_up_answer)
        return absent

    def _try_loads(self, names: list[str]) -> dict[str, BaseException | None]:
        return self._server.repository.try_loads(names, _LOAD_PATIENCE * self._server.timeout)

    def _cause(self, name: str, error: BaseException) -> str:
        """Without what the log says of the models that were loading beside it."""
        if isinstance(error, LoadError):
            named = self._server.repository.with_steps(name)
            others = [model for model in self._models if model not in named]
            lines = [line.partition("] ")[2].strip('"') or line for line in error.log.splitlines()]
            error.log = "\n".join(
                line
                for line in lines
                if not any(re.search(rf"'{o}'|/{o}/\d+/", line) for o in map(re.escape, others))
                and line.split(": ", 1)[-1].replace("\\n", "\n") not in error.message
            )
        return str(error)

    def _probe(self, name: str) -> bool:
        """False if the model has hung or died."""
        self._recover()
        index = self._server.session.index()
        versions = [
            int(line.version) for line in index if (line.name, line.state) == (name, "READY")
        ]
        for version in sorted(versions):
            config = self._server.config(name, version)
            samples = self._samples.samples(name, config) if self._samples else []
            probes = Probes(self._server, self._repository, name, version, samples)
            label = f" (version {version})" if len(versions) > 1 else ""
            self._attempt(name, f"single{label}", probes.single)
            for check, probe in probes.later().items():
                if probes.exercised and not self._spoilt:
                    self._attempt(name, check + label, probe)
            if self._spoilt:
                return False
        return True

    def _unload(self, name: str) -> Verdict:
        self._recover()
        position = self._server.session.log_size()
        verdict: Verdict = "ok", ""
        try:
            self._server.unload(name)
        except DeadlineError:
            if self._server.session.diagnosis() is not None:
                raise
            # This may be Triton's own fault, so the model is tried on a server that is new.
            self._spoilt = True
            self._recover()
            position, verdict = self._server.session.log_size(), ("warning", _REQUEST_KEPT)
            self._server.unload(name)
        self._loaded.remove(name)
        # The reference has a finding for this, so only real Triton's log is read.
        raised = _LOGGED_EXCEPTION.search(self._server.session.logs(position))
        if raised and "finalize-failed" not in self._allowed:
            return "failed", f"finalize raised {raised[1]}"
        return verdict

    def _attempt(self, name: str, check: str, probe: Callable[[], Verdict]) -> None:
        raised = []
        try:
            row = Row(check, *probe())
        except Flawed as flawed:
            row = Row(check, "failed", flawed.summary, flawed.details)
        except FindingError as error:
            row, raised = Row(check, "failed"), [error]
        except (DeadlineError, CrashError, StatusError) as error:
            summary, _, details = str(error).partition("\n")
            row, self._spoilt = Row(check, "failed", summary, details.strip()), True
        findings = self._new_findings(raised)
        self._reports[name].rows.append(_with_findings(row, findings, self._told))
        self._spoilt |= self._server.stuck or any(f.kind == "stub-died" for f in findings)
        self._report_workers()

    def _report_workers(self) -> None:
        """A thread may meet its mistake long after its request, while another model is tried."""
        diagnosis = self._server.session.diagnosis()
        for model, origin in diagnosis.origins if diagnosis else ():
            report, flaw = self._reports.get(model), origin.flaw
            is_certain = flaw and flaw.excuse == "none" and not origin.text
            if report and flaw and is_certain and report.outcome != "failed":
                report.rows.append(Row("background", "failed", flaw.summary, origin.traceback))

    def _new_findings(self, raised: list[FindingError]) -> list[Finding]:
        try:
            self._server.check()
        except FindingError as error:
            raised = [*raised, error]
        return list(dict.fromkeys(finding for error in raised for finding in error.findings))

    def _recover(self) -> None:
        if not self._spoilt:
            return
        self._server.close(force=True)
        self._server, self._spoilt = self._open_server(), False
        self._stand_in()
        self._try_loads(self._loaded)
        # What the loads find has been reported.
        with suppress(FindingError):
            self._server.check()


def _undeclared(absent: dict[str, str], name: str) -> str:
    return f"{absent[name]}. A stand-in needs its inputs and outputs in its config.pbtxt."


def _with_findings(row: Row, findings: list[Finding], told: set[object]) -> Row:
    if not findings:
        return row
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in findings))
    new = [found for found in findings if (found.kind, found.model, found.where) not in told]
    told.update((found.kind, found.model, found.where) for found in new)
    details = "\n\n".join(finding.describe() for finding in new)
    return Row(row.check, "failed", kinds if new else f"{kinds}, as above", details)
