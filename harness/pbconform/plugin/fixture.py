"""The `pb_server` fixture."""

from collections.abc import Iterator

import pytest

from pbconform.api import Server, start
from pbconform.bundled import bundled
from pbconform.plugin.run import current_run


def serve(request: pytest.FixtureRequest) -> Iterator[Server]:
    __tracebackhide__ = True
    config = request.config
    marker = request.node.get_closest_marker("pb_repository")
    if marker and marker.args:
        repository = request.path.parent / marker.args[0]
    elif configured := config.getini("pb_repository"):
        repository = (config.inipath.parent if config.inipath else config.rootpath) / configured
    else:
        repository = bundled("model_zoo")
    with start(
        repository, current_run(config).target, **(marker.kwargs if marker else {})
    ) as server:
        yield server
        request.node.add_report_section("teardown", "server log", server.logs())
