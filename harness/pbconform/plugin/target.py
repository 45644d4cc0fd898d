"""Opens the one target of a pytest run, which cases and fixtures share, and describes it."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import pytest

from pbconform.plugin.workers import end_with_controller
from pbconform.protocol.errors import TargetError
from pbconform.protocol.release_table import RELEASES
from pbconform.protocol.releases import Packages, has_been_run
from pbconform.protocol.versions import Version, show_release, show_version
from pbconform.report.results_file import TargetRecord
from pbconform.targets import open_target
from pbconform.targets.interface import Target

_TARGET = pytest.StashKey[Target]()


def current_target(config: pytest.Config) -> Target:
    if _TARGET not in config.stash:
        given = config.option
        with usage_errors(TargetError, OSError):
            config.stash[_TARGET] = target = open_target(
                given.pb_target, given.pb_backend_dir, given.pb_backend_version, given.pb_device
            )
            config.add_cleanup(target.close)
            if given.pb_debug_allocator:
                target.use_debug_allocator()
        if not given.fulltrace:
            config.pluginmanager.register(_QuickInterrupt())
        end_with_controller(config)
    return config.stash[_TARGET]


@contextmanager
def usage_errors(*kinds: type[Exception]) -> Iterator[None]:
    """Makes pytest show these exceptions as one line, without a traceback."""
    try:
        yield
    except kinds as error:
        raise pytest.UsageError(str(error)) from None


class _QuickInterrupt:
    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest shows only the last frame, yet it would parse the source of every frame before
        # any server is closed.
        excinfo.traceback = excinfo.traceback[-1:]


class TargetFacts(msgspec.Struct):
    """What the recorder needs to know of a target, which perhaps only the workers have opened."""

    record: TargetRecord
    baseline_name: str | None
    server_version: Version
    backend_version: Version
    stub_packages: Packages | None


def has_own_backend(target: Target) -> bool:
    return not target.build and target.backend_version == target.server_version


def is_as_it_was_run(target: Target) -> bool:
    """Whether the bundled baseline was made from this very server, backend and device."""
    return has_own_backend(target) and not _is_inferred(target)


def _is_inferred(target: Target) -> bool:
    is_triton = target.baseline_name == "triton"
    return is_triton and not has_been_run(target.server_version, target.device)


def facts_of(target: Target, baseline_file: str | None, is_given: bool) -> TargetFacts:
    """`is_given` says that the baseline is the user's rather than the bundled one."""
    notes = []
    if _is_inferred(target) and not is_given:
        run = [f"{row.version} ({row.tag})" for row in RELEASES if target.device in row.run_on]
        on = " on a GPU" * (target.device != "cpu")
        notes.append(
            f"The known failures of Triton {show_release(target.server_version)}{on} are inferred "
            f"from its source and from runs on {', '.join(run)}."
        )
    notes.append(target.unlike_container())
    server, backend = target.server_version, target.backend_version
    record = TargetRecord(
        target.name,
        show_version(server),
        show_version(backend),
        sorted(target.capabilities),
        baseline_file,
        target.device,
        build_path=target.build.path if target.build else "",
        build_sha256=target.build.sha256 if target.build else "",
        stubs=str(target.stub_packages or ""),
        notes=list(filter(None, notes)),
    )
    return TargetFacts(record, target.baseline_name, server, backend, target.stub_packages)
