"""Runs a case that tests a user's models rather than the server, as `pb_server` runs a test."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from pbconform.api import Server
from pbconform.api.starting import open_server
from pbconform.cases.loading import Case
from pbconform.cases.scene import Failed, Scene, require
from pbconform.cases.setup import Setup
from pbconform.protocol.errors import DeadlineError, TargetError
from pbconform.protocol.findings import FindingError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.results import Mismatch
from pbconform.targets.interface import Target


@contextmanager
def server_for_models(
    target: Target, options: ServerOptions, setup: Setup, load: list[str]
) -> Iterator[Server]:
    fakes = {model: spec.behaviour() for model, spec in setup.fakes.items()}
    try:
        server = open_server(
            target,
            options,
            placeholders=setup.placeholders,
            parameters=setup.parameters,
            configs=setup.configs,
            fakes=fakes,
        )
    except ValueError as error:
        raise TargetError(str(error)) from None
    try:
        server.load(*server.repository.loadable([*load, *fakes]))
        yield server
    finally:
        # If the server was to stop in good order, the runner has already stopped and judged it.
        server.close(force=True)


@contextmanager
def judged(case: Case, scene: Scene) -> Iterator[None]:
    """Fail the case for the findings that it does not allow, and then remove its stand-ins."""
    if case.setup is None:
        yield
        return
    server, fakes = scene.server, scene.server.fakes
    scene.tests_models = True
    server.allow(*case.spec.allow)
    try:
        try:
            server.check()
            yield
        except Failed as failed:
            raise Failed(failed.mismatches + _unraised(server, case.line)) from None
        except DeadlineError as error:
            raise DeadlineError(f"{error}\n\n{scene.session.stacks()}".rstrip()) from None
        server.check()
    except FindingError as error:
        raise Failed(_as_mismatches(error, scene.line or case.line)) from None
    finally:
        scene.ended_server |= server.stuck
        if not scene.ended_server:
            with suppress(TargetError):
                server.repository.reset_fakes(fakes)


def check_after_stop(server: Server, allowed: Iterable[str], line: int) -> None:
    """Fail for findings from the models' `finalize`, which runs after the last case."""
    # The runner itself cancels what a case leaves open, which is no fault of a model's.
    server.allow(*allowed, "cancel-ignored")
    require(_unraised(server, line))


def _unraised(server: Server, line: int) -> list[Mismatch]:
    try:
        server.check()
    except FindingError as error:
        return _as_mismatches(error, line)
    return []


def _as_mismatches(error: FindingError, line: int) -> list[Mismatch]:
    return [Mismatch(line, "findings", "none", finding.describe()) for finding in error.findings]
