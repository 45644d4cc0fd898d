"""The `pb_server` fixture. This loads in every project, so it imports the rest only when used."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pbconform.plugin.notes import ReportedNotes
from pbconform.text.control_characters import escape_controls

if TYPE_CHECKING:
    from pbconform.api import Server
    from pbconform.plugin.server_use import Lease
    from pbconform.targets.interface import Target

_LEASE: "pytest.StashKey[Lease]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("pb_repository", "the model repository of the pb_server fixture", default=None)
    parser.addini("pb_placeholders", "its ${placeholders}, as [MODEL/]NAME=VALUE", "linelist")
    parser.addini("pb_parameters", "its config parameters, as MODEL/KEY=VALUE", "linelist")
    parser.addini("pb_scope", "how long pb_server's server lasts", default="function")
    parser.addini(
        "pb_triton_version",
        "the release that the models are for: 2.51, or its tag 24.10",
        default=None,
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "pb_repository(path, **options): what pb_server serves")
    config.addinivalue_line("markers", "pb_allow(*kinds): findings that do not fail this test")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_BatchingNote())
        config.pluginmanager.register(ReportedNotes())


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any, ids: list[str]) -> None:
    if any(".cases.yaml::" in name for name in ids):
        from pbconform.plugin.workers import kill_stopped_workers

        kill_stopped_workers(node.config)


@pytest.fixture(scope="session")
def pb_target(pytestconfig: pytest.Config) -> "Target":
    """The target that --pb-target names, for a fixture that calls `pbconform.start` itself."""
    from pbconform.plugin.run import current_run

    return current_run(pytestconfig).target


@pytest.fixture
def pb_server(request: pytest.FixtureRequest, pb_target: "Target") -> "Server":
    """A server on the repository that the `pb_repository` marker or ini option names."""
    __tracebackhide__ = True
    from pbconform.plugin.server_use import Lease

    lease = request.node.stash[_LEASE] = Lease(request.node, pb_target)
    request.addfinalizer(lease.end)
    return lease.begin()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    if (lease := item.stash.get(_LEASE, None)) is None:
        return (yield)
    # Here and not in the fixture, so that a finding is the test's failure rather than an error.
    return (yield from lease.judge())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if report.when == "teardown" and (lease := item.stash.get(_LEASE, None)):
        # Plain data, so that xdist can carry it to the controller.
        report.pb_batched = lease.batched
        report.pb_note = lease.note
        del item.stash[_LEASE]
    return report


class _BatchingNote:
    def __init__(self) -> None:
        self._batched: dict[str, bool] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for model, batched in getattr(report, "pb_batched", {}).items():
            self._batched[model] = batched or self._batched.get(model, False)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if alone := sorted(model for model, batched in self._batched.items() if not batched):
            terminalreporter.line(
                f"pbconform: {escape_controls(', '.join(alone))} can get batches, but was only "
                "ever tested with one request per execute. pb_server.batch() sends several.",
                yellow=True,
            )
