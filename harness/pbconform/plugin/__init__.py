"""The pytest plugin. It loads in every project, so it imports the rest only when it is used."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pbconform.bundled import bundled

if TYPE_CHECKING:
    from pbconform.api import Server


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pbconform").addoption
    add(
        "--pb-target",
        default="reference",
        metavar="TARGET",
        help="reference (the default), triton, triton:<version> or triton:<install dir>",
    )
    add("--pb-backend-dir", metavar="DIR", help="a Python backend build to run inside that Triton")
    add("--pb-backend-version", metavar="X.Y", help="that backend's version (default: the newest)")
    add("--pb-baseline", metavar="FILE", help="known failures, in place of the target's own")
    add("--pb-report", metavar="DIR", help="write results.json into this folder")
    add("--pb-soak", action="store_true", help="also run the long cases marked soak")
    add("--pb-matrix", action="store_true", help="run the bundled matrix if no path is given")
    parser.addini("pb_repository", "the model repository of the pb_server fixture")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "pb_repository(path, **options): what pb_server serves")
    options = config.option
    if options.pb_matrix and config.args_source is not config.ArgsSource.ARGS:
        config.args = [str(bundled("conformance"))]
    chosen = (
        options.pb_backend_dir,
        options.pb_backend_version,
        options.pb_baseline,
        options.pb_report,
    )
    if (options.pb_target != "reference" or any(chosen)) and not options.help:
        from pbconform.plugin.run import current_run

        # A wrong option is reported once, before any worker starts.
        current_run(config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if not file_path.name.endswith(".cases.yaml"):
        return None
    from pbconform.plugin.items import CaseFile

    return CaseFile.from_parent(parent, path=file_path)


def pytest_sessionstart(session: pytest.Session) -> None:
    # Under xdist, the controller collects nothing and hears of cases only from their reports.
    if not hasattr(session.config, "workerinput"):
        session.config.pluginmanager.register(_Listener(session.config))


class _Listener:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if record := getattr(report, "pb_result", None):
            from pbconform.plugin.run import current_run

            current_run(self._config).record(record)


@pytest.fixture
def pb_server(request: pytest.FixtureRequest) -> Iterator["Server"]:
    """A fresh server on the repository that the `pb_repository` marker or ini option names."""
    from pbconform.plugin.fixture import serve

    yield from serve(request)
