"""Loads a repository's models, probes each, and unloads them.

All models share one server, because they may call each other. A model that hangs or dies would make
the next ones fail too, so the server is then replaced, and what had loaded is loaded again.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pbconform.api import Server
from pbconform.check.blame import loaded_config
from pbconform.check.probes import Flawed, Outcome, ProbeResult, Probes
from pbconform.check.samples import SampleFile, made_up_answer
from pbconform.protocol.errors import CrashError, DeadlineError, LoadError, StatusError
from pbconform.protocol.findings import Finding, FindingError

# Triton logs an exception in `finalize` as information, and reports a successful unload.
_LOGGED_EXCEPTION = re.compile(r'pb_stub\.cc:\d+\] "?(\w+: .*?)(?:"?$|\\n)', re.MULTILINE)
_REQUEST_KEPT = (
    "it unloaded only when it had served nothing; Triton now and then keeps a request that has "
    "failed or been cancelled"
)
_NEEDS_DECLARATIONS = "A stand-in needs its inputs and outputs in its config.pbtxt."
# A load may take this many times as long as a response.
_LOAD_PATIENCE = 10


@dataclass
class CheckRow:
    check: str
    outcome: Outcome
    summary: str = ""
    details: str = ""
    """What is too long for the table: a traceback, stacks or findings."""


@dataclass
class ModelReport:
    model: str
    rows: list[CheckRow] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        outcomes = {row.outcome for row in self.rows}
        ranked: tuple[Outcome, ...] = ("failed", "not exercised", "stood in", "warning")
        return next((outcome for outcome in ranked if outcome in outcomes), "ok")


@dataclass
class Check:
    _open_server: Callable[[], Server]
    """Starts a server with no model loaded."""
    _repository: Path
    _models: list[str]
    _chosen: list[str]
    """The models to try, which are all of them if this is empty. The others are only loaded."""
    _faked: list[str]
    _samples: SampleFile | None
    _allowed: Collection[str] = ()

    def __post_init__(self) -> None:
        self._reports = {model: ModelReport(model) for model in self._chosen or self._models}
        self._loaded: list[str] = []
        self._reported: set[object] = set()
        self._needs_new_server = False

    def run(self) -> list[ModelReport]:
        self._server = self._open_server()
        try:
            self._load()
            tried = [name for name in self._loaded if name in self._reports]
            tried = [name for name in tried if self._reports[name].outcome != "stood in"]
            # Ensembles come last, so that a step's fault is reported under its own name.
            tried.sort(key=lambda name: "ensemble_scheduling" in self._server.config(name))
            intact = [name for name in tried if self._probe(name)]
            # A server that was started elsewhere may have other clients.
            for name in reversed(intact) if self._server.repository.is_ours else ():
                self._attempt(name, "unload", partial(self._unload, name))
        finally:
            self._server.close(force=True)
        return list(self._reports.values())

    def _load(self) -> None:
        """Load every model, since any may be called by one of those chosen."""
        server = self._server
        absent = self._stand_in()
        loadable = server.repository.loadable(self._models)
        errors = self._try_loads(loadable)
        self._loaded = [name for name in loadable if errors[name] is None]
        findings = self._new_findings([e for e in errors.values() if isinstance(e, FindingError)])
        for name in self._reports:
            error = errors.get(name)
            if name not in loadable:
                reason = absent[server.repository.overlay.undeclared(name)[0]]
                row = CheckRow("load", "not exercised", f"{reason}. {_NEEDS_DECLARATIONS}")
            elif error is not None:
                row = CheckRow("load", "failed", "it cannot be loaded", self._cause(name, error))
            elif name in server.fakes:
                reason = absent.get(name, "As asked")
                row = CheckRow("load", "stood in", f"{reason}. Its outputs are made up.")
            else:
                row = CheckRow("load", "ok")
            self._add_row(name, row, [found for found in findings if found.model == name])
        self._needs_new_server = any(
            isinstance(e, FindingError | DeadlineError) for e in errors.values()
        )

    def _stand_in(self) -> dict[str, str]:
        """Add the stand-ins. Returns the models that cannot run here, each with the reason."""
        models = self._server.repository
        loadable = models.loadable(self._models)
        for name in {*self._faked, *(name for name in loadable if name in models.absent)}:
            models.add_fake(name, made_up_answer)
        return models.absent

    def _try_loads(self, names: list[str]) -> dict[str, BaseException | None]:
        return self._server.repository.try_loads(names, _LOAD_PATIENCE * self._server.timeout)

    def _cause(self, name: str, error: BaseException) -> str:
        """Describe a failed load, without the log lines of other models that loaded meanwhile."""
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
        """Try each version of a model, and return False if it has hung or died."""
        self._replace_broken_server()
        index = self._server.session.index()
        ready = [line for line in index if (line.name, line.state) == (name, "READY")]
        for version in sorted(int(line.version) for line in ready):
            config = loaded_config(self._server, name, version)
            samples = self._samples.samples(name, config) if self._samples else []
            probes = Probes(self._server, self._repository, name, version, samples)
            label = f" (version {version})" if len(ready) > 1 else ""
            self._attempt(name, f"single{label}", probes.single)
            for check, probe in probes.later().items():
                if probes.exercised and not self._needs_new_server:
                    self._attempt(name, check + label, probe)
            if self._needs_new_server:
                return False
        return True

    def _unload(self, name: str) -> ProbeResult:
        self._replace_broken_server()
        position = self._server.session.log_size()
        result: ProbeResult = "ok", ""
        try:
            self._server.unload(name)
        except DeadlineError:
            if self._server.session.diagnosis() is not None:
                raise
            # This may be Triton's own fault, so the unload is tried again on a new server.
            self._needs_new_server = True
            self._replace_broken_server()
            position, result = self._server.session.log_size(), ("warning", _REQUEST_KEPT)
            self._server.unload(name)
        self._loaded.remove(name)
        # The reference has a finding for this, so only real Triton's log is read.
        raised = _LOGGED_EXCEPTION.search(self._server.session.logs(position))
        if raised and "finalize-failed" not in self._allowed:
            return "failed", f"finalize raised {raised[1]}"
        return result

    def _attempt(self, name: str, check: str, probe: Callable[[], ProbeResult]) -> None:
        raised = []
        try:
            row = CheckRow(check, *probe())
        except Flawed as flawed:
            row = CheckRow(check, "failed", *flawed.args)
        except FindingError as error:
            row, raised = CheckRow(check, "failed"), [error]
        except (DeadlineError, CrashError, StatusError) as error:
            summary, _, details = str(error).partition("\n")
            row, self._needs_new_server = CheckRow(check, "failed", summary, details.strip()), True
        findings = self._new_findings(raised)
        self._add_row(name, row, findings)
        self._needs_new_server |= self._server.stuck or any(f.kind == "stub-died" for f in findings)
        self._report_workers()

    def _add_row(self, name: str, row: CheckRow, findings: list[Finding]) -> None:
        """Any finding fails the row. One that has been reported before is not described again."""
        if findings:
            kinds = ", ".join(dict.fromkeys(finding.kind for finding in findings))
            new = [f for f in findings if (f.kind, f.model, f.where) not in self._reported]
            self._reported.update((f.kind, f.model, f.where) for f in new)
            details = "\n\n".join(finding.describe() for finding in new)
            row = CheckRow(row.check, "failed", kinds if new else f"{kinds}, as above", details)
        self._reports[name].rows.append(row)

    def _report_workers(self) -> None:
        """A thread may meet its mistake long after its request, while another model is tried."""
        diagnosis = self._server.session.diagnosis()
        for model, origin in diagnosis.origins if diagnosis else ():
            report, flaw = self._reports.get(model), origin.flaw
            is_certain = flaw and flaw.excuse == "none" and not origin.text
            if report and flaw and is_certain and report.outcome != "failed":
                report.rows.append(CheckRow("background", "failed", flaw.summary, origin.traceback))

    def _new_findings(self, raised: list[FindingError]) -> list[Finding]:
        try:
            self._server.check()
        except FindingError as error:
            raised = [*raised, error]
        return list(dict.fromkeys(finding for error in raised for finding in error.findings))

    def _replace_broken_server(self) -> None:
        if not self._needs_new_server:
            return
        self._server.close(force=True)
        self._server, self._needs_new_server = self._open_server(), False
        self._stand_in()
        self._try_loads(self._loaded)
        # The findings of these loads were reported when the models first loaded.
        with suppress(FindingError):
            self._server.check()
