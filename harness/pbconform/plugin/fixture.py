"""The `pb_server` and `pb_target` fixtures, with their ini options and markers.

This module is loaded in every project, so it imports `server_use`, which does the work, only when a
test asks for a server.
"""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pbconform.api import Server
    from pbconform.plugin.server_use import ServerUse
    from pbconform.targets.interface import Target

_USE: "pytest.StashKey[ServerUse]" = pytest.StashKey()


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


@pytest.fixture(scope="session")
def pb_target(pytestconfig: pytest.Config) -> "Target":
    """The target that --pb-target names, for a fixture that calls `pbconform.start` itself."""
    from pbconform.plugin.target import current_target

    return current_target(pytestconfig)


@pytest.fixture
def pb_server(request: pytest.FixtureRequest, pb_target: "Target") -> "Server":
    """A server on the repository that the `pb_repository` marker or ini option names."""
    __tracebackhide__ = True
    from pbconform.plugin.server_use import ServerUse

    use = request.node.stash[_USE] = ServerUse(request.node, pb_target)
    request.addfinalizer(use.end)
    return use.begin()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    if (use := item.stash.get(_USE, None)) is None:
        return (yield)
    # If the fixture's teardown raised a finding, pytest would show an error and not a failure.
    return (yield from use.judge())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if report.when == "teardown" and (use := item.stash.get(_USE, None)):
        # These are for `notes`. They are plain data, which xdist can carry to the controller.
        report.pb_batched = use.batched
        report.pb_note = use.note
        del item.stash[_USE]
    return report
