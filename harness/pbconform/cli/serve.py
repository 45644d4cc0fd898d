"""Serve models to Triton's clients over gRPC and HTTP. Takes tritonserver's flags."""

import argparse
import os
import signal
import sys
import threading
from concurrent import futures
from contextlib import ExitStack, closing, suppress
from functools import partial

from pbconform.cli._project_release import project_release
from pbconform.cli._serve_flags import GRPC_OPTIONS, PORTS, parse_flags, value_of
from pbconform.kserve.settings import LOOPBACK, MAX_HTTP_BODY, MAX_HTTP_INPUT, FrontSettings
from pbconform.protocol.errors import LoadError, TargetError
from pbconform.protocol.options import CUDA_POOL_SIZE, ServerOptions
from pbconform.protocol.releases import FEATURES
from pbconform.protocol.versions import NEWEST, Version, show_release
from pbconform.system.folders import model_folders
from pbconform.system.processes import make_room
from pbconform.system.threads import in_thread

_MOST_CLIENTS = 1 << 15
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# A signal that is delivered to another thread does not end the main thread's wait. Its handler
# runs only after that wait, so each wait is short.
_WAIT_SECONDS = 0.1
_LOG_KEYS = ("log_file", "log_info", "log_warning", "log_error", "log_format")


class _Signalled(BaseException):
    """SIGINT or SIGTERM has arrived."""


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
        # The signal came during the start, or is the second one.
        print("Exiting immediately...", file=sys.stderr)
    return 1


def _interrupt(number: int, _: object) -> None:
    raise _Signalled(number)


def _serve(flags: argparse.Namespace, cleanup: ExitStack) -> int:
    from pbconform.host.process.launcher import Launcher

    # Each client's connection takes a descriptor, and the libraries accept it without telling us.
    # So the limit has to be raised beforehand.
    make_room(_MOST_CLIENTS)
    launcher = cleanup.enter_context(closing(Launcher()))
    launcher.warm_up()
    # These are imported only now, so that they load while the fork server loads NumPy.
    from pbconform.host.repository.polling import RepositoryPoller
    from pbconform.host.server import Host
    from pbconform.kserve.fronts import Fronts
    from pbconform.system.linux import keep_freed_memory

    keep_freed_memory()
    release, source = _release(flags)
    log = cleanup.enter_context(open(flags.log_file, "ab")) if flags.log_file else sys.stderr  # noqa: SIM115
    options = _server_options(flags)
    host = cleanup.enter_context(closing(Host(options, launcher, log.fileno(), owns_heap=True)))
    if not flags.log_file:
        host.log.send_info_to(sys.stdout.fileno())
    host.log.change({key: getattr(flags, key) for key in _LOG_KEYS})
    if source:
        text = f"Taking the defaults of Triton {show_release(release)}, from {source}"
        host.log.write("INFO", text)
    poller = (
        RepositoryPoller(host.manager, options.repositories)
        if flags.model_control_mode == "poll"
        else None
    )
    try:
        # A model may take any time to load, and a signal ends this wait.
        host.load_at_start(options.load_at_start, threading.TIMEOUT_MAX)
    except LoadError:
        if options.exit_on_error:
            host.shut_down()
            raise TargetError("creating server: Internal - failed to load all models") from None
    fronts = cleanup.enter_context(closing(Fronts(host, _front_settings(flags, release))))
    try:
        if poller and flags.repository_poll_secs:
            poll = partial(poller.run, flags.repository_poll_secs, lambda: host.instances.closing)
            threading.Thread(target=poll, name="pbconform-poll", daemon=True).start()
        while True:
            threading.Event().wait(_WAIT_SECONDS)
    except _Signalled as signalled:
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), f"Signal ({signalled}) received.\n".encode())
    # The shutdown runs on another thread, so that this one is free to notice a second signal.
    orderly = in_thread(fronts.shut_down)
    while not orderly.done():
        futures.wait([orderly], _WAIT_SECONDS)
    return 0 if orderly.result() else 1


def _release(flags: argparse.Namespace) -> tuple[Version, object]:
    """Return the release whose defaults hold, and the flag or file that chose it, if any did."""
    if flags.triton_version:
        return flags.triton_version, "--triton-version"
    return project_release([*flags.model_repository, os.getcwd()]) or (NEWEST, None)


def _server_options(flags: argparse.Namespace) -> ServerOptions:
    repositories = tuple(dict.fromkeys(flags.model_repository))
    explicit = flags.model_control_mode == "explicit"
    names = flags.load_model
    if not explicit or "*" in names:
        names = [folder.name for folder in model_folders(repositories)]
    return ServerOptions(
        repositories=repositories,
        # The backend's own settings outweigh those for all backends, in whatever order they come.
        backend_config={
            key: value
            for owner in ("", "python")
            for backend, key, value in flags.backend_config
            if backend == owner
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


def _front_settings(flags: argparse.Namespace, release: Version) -> FrontSettings:
    allow_shm = flags.allow_client_shm
    if allow_shm is None:
        allow_shm = not FEATURES["client-shm-flag"].is_in(release)
    input_limit = MAX_HTTP_INPUT if FEATURES["http-input-limit"].is_in(release) else MAX_HTTP_BODY
    given = vars(flags) | {"metrics_address": flags.metrics_address or flags.http_address}
    return FrontSettings(
        {
            front: (given[f"{front}_address"] or LOOPBACK, given[f"{front}_port"])
            for front in PORTS
            if given[f"allow_{front}"]
        },
        flags.http_header_forward_pattern,
        flags.grpc_header_forward_pattern,
        flags.http_max_input_size or input_limit,
        allow_shm,
        server_name=flags.id,
        grpc_options={
            option: int(value)
            for name, (option, default) in GRPC_OPTIONS.items()
            # An option that is off by default is also off at zero.
            if (value := value_of(flags, name)) or default is not None
        },
        grpc_compression=flags.grpc_infer_response_compression_level,
        cpu_metrics=flags.allow_cpu_metrics,
        latency_counters=("counter_latencies", "false") not in flags.metrics_config,
    )
