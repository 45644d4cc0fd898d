"""The flags of `tritonserver`, as `pbconform serve` reads them.

A user should be able to paste a production command line. A flag that `serve` does not implement is
therefore accepted if no client could tell the difference. Otherwise it is refused by name, and
never silently ignored. The tables below sort those flags by the reason.
"""

import argparse
import os
import re
from argparse import SUPPRESS, ArgumentTypeError
from typing import Any

from pbconform.kserve.settings import LOOPBACK, SERVER_NAME, header_pattern
from pbconform.protocol.versions import Version, parse_version

PORTS = {"http": 8000, "grpc": 8001, "metrics": 8002}

# Each of these flags sets an option of gRPC. Where Triton's default is None, gRPC's own holds.
GRPC_OPTIONS = {
    "grpc-keepalive-time": ("grpc.keepalive_time_ms", 7_200_000),
    "grpc-keepalive-timeout": ("grpc.keepalive_timeout_ms", 20_000),
    "grpc-keepalive-permit-without-calls": ("grpc.keepalive_permit_without_calls", False),
    "grpc-http2-max-pings-without-data": ("grpc.http2.max_pings_without_data", 2),
    "grpc-http2-min-recv-ping-interval-without-data": (
        "grpc.http2.min_ping_interval_without_data_ms",
        300_000,
    ),
    "grpc-http2-max-ping-strikes": ("grpc.http2.max_ping_strikes", 2),
    "grpc-max-connection-age": ("grpc.max_connection_age_ms", None),
    "grpc-max-connection-age-grace": ("grpc.max_connection_age_grace_ms", None),
}
# These only tune Triton's speed and its use of memory.
_TUNING_NUMBERS = """
    metrics-interval-ms http-thread-count model-load-thread-count buffer-manager-thread-count
    grpc-infer-thread-count grpc-infer-allocation-pool-size grpc-max-response-pool-size
    pinned-memory-pool-byte-size
""".split()  # noqa: SIM905
_TUNING = ("cuda-virtual-address-size", "enable-peer-access", "host-policy")
# These have no effect on Triton without a GPU. With one, they decide what loads or is reported.
_UNSUPPORTED_WITH_GPU = (
    "allow-gpu-metrics",
    "min-supported-compute-capability",
    "model-load-gpu-limit",
)
# Through `--backend-config`, these would override other flags, or choose another build of the stub.
_UNSUPPORTED_BACKEND_KEYS = ("auto-complete-config", "backend-directory", "min-compute-capability")
# These have no effect while tracing, SageMaker, Vertex AI, the cache and agents are off.
_DORMANT = """
    trace-file trace-rate trace-count trace-log-frequency sagemaker-port sagemaker-safe-port-range
    sagemaker-thread-count vertex-ai-port vertex-ai-thread-count vertex-ai-default-model
    cache-directory repoagent-directory
""".split()  # noqa: SIM905
# These would change what clients see, so they may only be switched off.
_UNSUPPORTED = """
    grpc-use-ssl reuse-http-port reuse-grpc-port allow-sagemaker allow-vertex-ai rate-limit
    model-namespacing
""".split()  # noqa: SIM905
# These have no value that means off. Even `--grpc-use-ssl-mutual=false` switches TLS on.
_REFUSED = """
    grpc-use-ssl-mutual grpc-server-cert grpc-server-key grpc-root-cert http-restricted-api
    grpc-restricted-protocol cache-config response-cache-byte-size rate-limit-resource
""".split()  # noqa: SIM905
_TRUTHS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_TRACE_LEVELS = {"off": False, "false": False}
_TRACE_LEVELS |= dict.fromkeys(("on", "true", "min", "max", "timestamps", "tensors"), True)


def parse_flags(arguments: list[str], description: str | None) -> argparse.Namespace:
    """Like Triton, accept a flag that is cut short, such as `--model-repo`."""
    parser = argparse.ArgumentParser("pbconform serve", "%(prog)s --model-repository DIR [options]")
    parser.description = description
    add = parser.add_argument

    def switch(name: str, default: bool | None, text: str) -> None:
        add(name, type=_boolean, default=default, metavar="BOOL", help=text)

    add("--model-repository", "--model-store", action="append", required=True, type=_folder,
        metavar="DIR", help="may be repeated")  # fmt: skip
    add("--model-control-mode", choices=("none", "poll", "explicit"), default="none",
        type=str.lower, help="only explicit lets clients load and unload")  # fmt: skip
    add("--load-model", action="append", default=[], metavar="NAME",
        help="in explicit mode, a model to start with, or * for all")  # fmt: skip
    add("--model-config-name", type=_not_empty, metavar="NAME",
        help="a model that has configs/NAME.pbtxt is served with that")  # fmt: skip
    add("--model-load-retry-count", type=_count, default=0, metavar="N",
        help="how often a version that fails to load is tried again")  # fmt: skip
    add("--id", default=SERVER_NAME, metavar="NAME", help="the name in the server's metadata")
    add("--repository-poll-secs", type=_count, default=15, metavar="N", help="15 by default")
    add("--backend-directory", type=lambda text: os.path.abspath(_not_empty(text)),
        metavar="DIR", help="Python-based backends")  # fmt: skip
    add("--backend-config", action="append", default=[], type=_backend_setting,
        metavar="python,KEY=VALUE", help="may be repeated")  # fmt: skip
    add("--disable-auto-complete-config", action="store_true", help="take configs as they are")
    add("--strict-model-config", type=_boolean, help=SUPPRESS)
    switch("--strict-readiness", True, "the server is ready only if all its models are")
    switch("--exit-on-error", True, "exit if a model fails to load at the start")
    add("--exit-timeout-secs", type=_count, default=30, metavar="N",
        help="how long a shutdown waits for open requests; 30 by default")  # fmt: skip
    for front, port in PORTS.items():
        switch(f"--allow-{front}", True, "true by default")
        add(f"--{front}-port", type=_port, default=port, metavar="N",
            help=f"{port} by default; 0 takes a free one")  # fmt: skip
        where = "that of HTTP" if front == "metrics" else LOOPBACK
        add(f"--{front}-address", metavar="HOST", help=f"{where} by default")
    for front in ("http", "grpc"):
        add(f"--{front}-header-forward-pattern", type=_pattern, metavar="REGEX",
            help="headers that become request parameters")  # fmt: skip
    add("--http-max-input-size", type=_positive, metavar="BYTES",
        help="the limit of JSON, raw and compressed inputs; 64 MiB by default")  # fmt: skip
    switch("--allow-client-shm", None, "clients may register shared memory; false by default")
    add("--triton-version", type=_release, metavar="RELEASE",
        help="take the defaults of this release, such as 2.51 or 24.10; by default those of "
        "pb_triton_version in the project's pytest settings, or else of the newest")  # fmt: skip
    for name, (_, default) in GRPC_OPTIONS.items():
        read = _boolean if isinstance(default, bool) else _int32
        add(f"--{name}", type=read, default=default, help=SUPPRESS)
    add("--grpc-infer-response-compression-level", choices=("none", "low", "medium", "high"),
        default="none", type=str.lower, help=SUPPRESS)  # fmt: skip
    switch("--allow-cpu-metrics", True, "report the machine's processors and memory")
    add("--metrics-config", action="append", default=[], type=_metrics_setting,
        metavar="counter_latencies=false", help="leave out the counters of durations")  # fmt: skip
    add("--device", choices=("cpu", "gpu", "simulated"), default="cpu", metavar="cpu|gpu",
        help="with cpu, the default, the server and its models see no GPU")  # fmt: skip
    add("--cuda-memory-pool-byte-size", action="append", default=[], type=_pool_size,
        metavar="GPU:BYTES", help="64 MiB by default; the largest holds for every GPU")  # fmt: skip
    add("--log-verbose", type=_verbosity, default=0, metavar="N", help="1 shows verbose records")
    for level in ("info", "warning", "error"):
        switch(f"--log-{level}", True, "true by default")
    add("--log-format", choices=("default", "ISO8601"), default="default")
    add("--log-file", default="", metavar="FILE", help="append the log here instead of printing it")
    for name, kind in (("--trace-level", _is_tracing), ("--trace-config", _sets_tracing)):
        add(name, action="append", default=[], type=kind, help=SUPPRESS)
    for names, reader in (
        (_TUNING_NUMBERS, _count),
        ((*_TUNING, *_DORMANT, *_UNSUPPORTED_WITH_GPU), str),
        (_UNSUPPORTED, _switched_off),
        (_REFUSED, _refuse),
    ):
        for name in names:
            add(f"--{name}", type=reader, help=SUPPRESS)

    flags = parser.parse_args(arguments)
    if flags.load_model and flags.model_control_mode != "explicit":
        parser.error("Use of '--load-model' requires setting '--model-control-mode=explicit'")
    if "*" in flags.load_model and len(set(flags.load_model)) > 1:
        parser.error("Wildcard model name '*' must be the ONLY startup model if specified at all.")
    # Levels add up, and only `--trace-level=OFF` outweighs the others.
    if any(flags.trace_level + flags.trace_config) and all(flags.trace_level):
        parser.error("tracing is unsupported, so the trace level must be OFF")
    for name in _UNSUPPORTED_WITH_GPU:
        if flags.device != "cpu" and _TRUTHS.get((value_of(flags, name) or "off").lower(), True):
            parser.error(f"argument --{name}: this flag of Triton's is unsupported with a GPU")
    return flags


def value_of(flags: argparse.Namespace, name: str) -> Any:
    return getattr(flags, name.replace("-", "_"))


def _boolean(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise ArgumentTypeError(f"invalid value for bool option: {text}")
    return _TRUTHS[text.lower()]


def _switched_off(text: str) -> None:
    if _TRUTHS.get(text.lower(), True):
        _refuse(text)


def _refuse(_: str) -> None:
    raise ArgumentTypeError("this flag of Triton's is unsupported")


def _release(text: str) -> Version:
    try:
        return parse_version(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _metrics_setting(text: str) -> tuple[str, str]:
    """Like Triton, match only the exact words, and accept an unknown setting without effect."""
    if not (found := re.fullmatch("([^,=]+)=(.+)", text)):
        raise ArgumentTypeError(f"option format is <setting>=<value>. Got {text}")
    if text in ("histogram_latencies=true", "summary_latencies=true"):
        raise ArgumentTypeError(f"the setting {found[1]} is unsupported")
    return found[1], found[2]


def _int32(text: str) -> int:
    if _count(text) >= 2**31:
        raise ArgumentTypeError(f"must be less than {2**31}, got {text}")
    return int(text)


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise ArgumentTypeError(f"expected a whole number, got {text!r}")
    return int(text)


def _positive(text: str) -> int:
    if not _count(text):
        raise ArgumentTypeError("must be greater than 0")
    return int(text)


def _not_empty(text: str) -> str:
    if not text:
        raise ArgumentTypeError("must not be empty")
    return text


def _is_tracing(level: str) -> bool:
    if level.lower() not in _TRACE_LEVELS:
        raise ArgumentTypeError(f"invalid value for trace level option: {level}")
    return _TRACE_LEVELS[level.lower()]


def _sets_tracing(text: str) -> bool | None:
    """Return whether a setting turns tracing on or off, or None if it does neither."""
    mode, key, value = _setting(text, "trace mode")
    return _is_tracing(value) if (mode, key) == ("", "level") else None


def _pool_size(text: str) -> int:
    if not re.fullmatch("[0-9]+:.*", text):
        raise ArgumentTypeError(f"expected <GPU device ID>:<pool byte size>, got {text!r}")
    return _count(text.partition(":")[2])


def _port(text: str) -> int:
    if _count(text) > 65535:
        raise ArgumentTypeError(f"a port is at most 65535, got {text}")
    return int(text)


def _verbosity(text: str) -> int:
    return int(_TRUTHS[text.lower()]) if text.lower() in _TRUTHS else min(_count(text), 2**31 - 1)


def _folder(text: str) -> str:
    if not os.path.isdir(text):
        raise ArgumentTypeError(f"{text} is not a folder")
    if os.path.isfile(os.path.join(text, "config.pbtxt")):
        raise ArgumentTypeError(f"{text} is one model's folder; name the one above it")
    return os.path.abspath(text)


def _pattern(text: str) -> re.Pattern[str] | None:
    try:
        return header_pattern(text)
    except re.error as error:
        raise ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _backend_setting(text: str) -> tuple[str, ...]:
    backend, key, value = _setting(text, "backend name")
    if backend in ("", "python") and key in _UNSUPPORTED_BACKEND_KEYS:
        raise ArgumentTypeError(f"the setting {key} is unsupported")
    return backend, key, value


def _setting(text: str, owner: str) -> tuple[str, ...]:
    """Split `owner,key=value`. The owner is empty in a setting that is meant for all."""
    if not (found := re.fullmatch("(?:([^,=]+),)?([^,=]+)=(.+)", text)):
        raise ArgumentTypeError(f"option format is '<{owner}>,<setting>=<value>'. Got {text}")
    return found.groups("")
