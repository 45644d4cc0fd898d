"""Serve models to Triton's clients over gRPC and HTTP. Takes tritonserver's flags."""

import argparse
import os
import signal
import sys
import threading
from concurrent import futures
from contextlib import ExitStack, closing, suppress

from pbconform.cli._serve_flags import PORTS, parse_flags
from pbconform.folders import model_folders
from pbconform.kserve.settings import LOOPBACK, FrontSettings
from pbconform.protocol.errors import LoadError, TargetError
from pbconform.protocol.options import CUDA_POOL_SIZE, ServerOptions
from pbconform.threads import in_thread

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# A signal that another thread takes does not end a wait, so each is short.
_WAIT_SECONDS = 0.1
_LOG_KEYS = ("log_file", "log_info", "log_warning", "log_error", "log_format")


class _Signalled(BaseException):
    pass


def main(arguments: list[str]) -> int:
    flags = parse_flags(arguments, __doc__)
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    try:
        with ExitStack() as cleanup:
            return _serve(flags, cleanup)
    except (TargetError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except _Signalled:
        # During the start, or for the second time.
        print("Exiting immediately...", file=sys.stderr)
    return 1


def _interrupt(number: int, _: object) -> None:
    raise _Signalled(number)


def _serve(flags: argparse.Namespace, cleanup: ExitStack) -> int:
    from pbconform.host.launcher import Launcher

    launcher = cleanup.enter_context(closing(Launcher()))
    launcher.warm_up()
    # Imported now, so that they load here while NumPy loads in the fork server.
    from pbconform.host.polling import RepositoryPoller
    from pbconform.host.server import Host
    from pbconform.ipc.linux import keep_freed_memory
    from pbconform.kserve.fronts import Fronts

    keep_freed_memory()
    log = cleanup.enter_context(open(flags.log_file, "ab")) if flags.log_file else sys.stderr  # noqa: SIM115
    options = _server_options(flags)
    host = cleanup.enter_context(closing(Host(options, launcher, log.fileno())))
    if not flags.log_file:
        host.services.log.send_info_to(sys.stdout.fileno())
    host.services.log.change({key: getattr(flags, key) for key in _LOG_KEYS})
    poller = RepositoryPoller(host) if flags.model_control_mode == "poll" else None
    try:
        # A model may take any time to load, and a signal ends this wait.
        host.load_at_start(options.load_at_start, threading.TIMEOUT_MAX)
    except LoadError:
        if options.exit_on_error:
            host.shut_down()
            raise TargetError("creating server: Internal - failed to load all models") from None
    fronts = cleanup.enter_context(closing(Fronts(host, _front_settings(flags))))
    try:
        if poller and flags.repository_poll_secs:
            poller.start(flags.repository_poll_secs)
        while True:
            threading.Event().wait(_WAIT_SECONDS)
    except _Signalled as signalled:
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), f"Signal ({signalled}) received.\n".encode())
    # On a thread, so that this one is free to notice a second signal.
    orderly = in_thread(fronts.shut_down)
    while not orderly.done():
        futures.wait([orderly], _WAIT_SECONDS)
    return 0 if orderly.result() else 1


def _server_options(flags: argparse.Namespace) -> ServerOptions:
    repositories = tuple(dict.fromkeys(flags.model_repository))
    explicit = flags.model_control_mode == "explicit"
    names = flags.load_model
    if not explicit or "*" in names:
        names = [folder.name for folder in model_folders(repositories)]
    return ServerOptions(
        repositories=repositories,
        backend_config={
            k: v for backend, k, v in flags.backend_config if backend in ("", "python")
        },
        backend_directory=flags.backend_directory,
        log_verbose=flags.log_verbose,
        strict_readiness=flags.strict_readiness,
        auto_complete=not (flags.disable_auto_complete_config or flags.strict_model_config),
        explicit_control=explicit,
        load_at_start=tuple(dict.fromkeys(names)),
        config_name=flags.model_config_name,
        load_retries=flags.model_load_retry_count,
        exit_on_error=flags.exit_on_error,
        exit_timeout=flags.exit_timeout_secs,
        device=flags.device,
        cuda_pool_size=max(flags.cuda_memory_pool_byte_size, default=CUDA_POOL_SIZE),
    )


def _front_settings(flags: argparse.Namespace) -> FrontSettings:
    given = vars(flags) | {"metrics_address": flags.metrics_address or flags.http_address}
    return FrontSettings(
        {
            front: (given[f"{front}_address"] or LOOPBACK, given[f"{front}_port"])
            for front in PORTS
            if given[f"allow_{front}"]
        },
        flags.http_header_forward_pattern,
        flags.grpc_header_forward_pattern,
        flags.http_max_input_size,
        flags.allow_client_shm,
        has_process=True,
        server_name=flags.id,
    )
