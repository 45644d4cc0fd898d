"""The flags of `tritonserver`, as `pbconform serve` reads them."""

import argparse
import os
import re

from pbconform.kserve.settings import LOOPBACK, MAX_HTTP_INPUT, SERVER_NAME, header_pattern

PORTS = {"http": 8000, "grpc": 8001, "metrics": 8002}

# These only tune Triton, or concern parts that no Python model can observe.
_IGNORED = """
    allow-gpu-metrics allow-cpu-metrics metrics-interval-ms metrics-config http-thread-count
    model-load-thread-count buffer-manager-thread-count grpc-infer-thread-count
    grpc-infer-allocation-pool-size grpc-max-response-pool-size pinned-memory-pool-byte-size
    cuda-virtual-address-size min-supported-compute-capability
    enable-peer-access model-load-gpu-limit host-policy repoagent-directory cache-directory
    grpc-infer-response-compression-level grpc-keepalive-time grpc-keepalive-timeout
    grpc-keepalive-permit-without-calls grpc-http2-max-pings-without-data
    grpc-http2-min-recv-ping-interval-without-data grpc-http2-max-ping-strikes
    grpc-max-connection-age grpc-max-connection-age-grace
""".split()  # noqa: SIM905
# These have no effect while tracing, SageMaker and Vertex AI are off.
_DORMANT = """
    trace-file trace-rate trace-count trace-log-frequency sagemaker-port sagemaker-safe-port-range
    sagemaker-thread-count vertex-ai-port vertex-ai-thread-count vertex-ai-default-model
""".split()  # noqa: SIM905
# These would change what clients see, so they may only be switched off.
_UNSUPPORTED = """
    grpc-use-ssl grpc-use-ssl-mutual grpc-server-cert grpc-server-key grpc-root-cert
    http-restricted-api grpc-restricted-protocol reuse-http-port reuse-grpc-port allow-sagemaker
    allow-vertex-ai cache-config response-cache-byte-size rate-limit rate-limit-resource
    model-namespacing
""".split()  # noqa: SIM905
_TRUTHS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_TRACE_LEVELS = {"off": False, "false": False}
_TRACE_LEVELS |= dict.fromkeys(("on", "true", "min", "max", "timestamps", "tensors"), True)


def parse_flags(arguments: list[str], description: str | None) -> argparse.Namespace:
    """As for Triton, a flag may be cut short: `--model-repo`."""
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
    add("--strict-model-config", type=_boolean, help=argparse.SUPPRESS)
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
    add("--http-max-input-size", type=_positive, default=MAX_HTTP_INPUT, metavar="BYTES",
        help="the limit of JSON, raw and compressed inputs; 64 MiB by default")  # fmt: skip
    switch("--allow-client-shm", None, "clients may register shared memory; true by default")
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
        add(name, action="append", default=[], type=kind, help=argparse.SUPPRESS)
    for name in (*_IGNORED, *_DORMANT):
        add(f"--{name}", help=argparse.SUPPRESS)
    for name in _UNSUPPORTED:
        add(f"--{name}", type=_switched_off, help=argparse.SUPPRESS)

    flags = parser.parse_args(arguments)
    if flags.load_model and flags.model_control_mode != "explicit":
        parser.error("Use of '--load-model' requires setting '--model-control-mode=explicit'")
    if "*" in flags.load_model and len(set(flags.load_model)) > 1:
        parser.error("Wildcard model name '*' must be the ONLY startup model if specified at all.")
    # Levels add up, and only `--trace-level=OFF` outweighs the others.
    if any(flags.trace_level + flags.trace_config) and all(flags.trace_level):
        parser.error("tracing is unsupported, so the trace level must be OFF")
    return flags


def _boolean(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise argparse.ArgumentTypeError(f"invalid value for bool option: {text}")
    return _TRUTHS[text.lower()]


def _switched_off(text: str) -> None:
    if _TRUTHS.get(text.lower(), True):
        raise argparse.ArgumentTypeError("this flag of Triton's is unsupported")


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"expected a whole number, got {text!r}")
    return int(text)


def _positive(text: str) -> int:
    if not _count(text):
        raise argparse.ArgumentTypeError("must be greater than 0")
    return int(text)


def _not_empty(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("must not be empty")
    return text


def _is_tracing(level: str) -> bool:
    if level.lower() not in _TRACE_LEVELS:
        raise argparse.ArgumentTypeError(f"invalid value for trace level option: {level}")
    return _TRACE_LEVELS[level.lower()]


def _sets_tracing(text: str) -> bool | None:
    """None for a setting that switches it neither on nor off."""
    mode, key, value = _setting(text, "trace mode")
    return _is_tracing(value) if (mode, key) == ("", "level") else None


def _pool_size(text: str) -> int:
    if not re.fullmatch("[0-9]+:.*", text):
        raise argparse.ArgumentTypeError(f"expected <GPU device ID>:<pool byte size>, got {text!r}")
    return _count(text.partition(":")[2])


def _port(text: str) -> int:
    if _count(text) > 65535:
        raise argparse.ArgumentTypeError(f"a port is at most 65535, got {text}")
    return int(text)


def _verbosity(text: str) -> int:
    return int(_TRUTHS[text.lower()]) if text.lower() in _TRUTHS else min(_count(text), 2**31 - 1)


def _folder(text: str) -> str:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    if os.path.isfile(os.path.join(text, "config.pbtxt")):
        raise argparse.ArgumentTypeError(f"{text} is one model's folder; name the one above it")
    return os.path.abspath(text)


def _pattern(text: str) -> re.Pattern[str] | None:
    try:
        return header_pattern(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _backend_setting(text: str) -> tuple[str, ...]:
    return _setting(text, "backend name")


def _setting(text: str, owner: str) -> tuple[str, ...]:
    """Its owner, which is empty for a setting that is meant for all, the key and the value."""
    found = re.fullmatch("(?:([^,=]+),)?([^,=]+)=(.+)", text)
    if not found:
        raise argparse.ArgumentTypeError(
            f"option format is '<{owner}>,<setting>=<value>'. Got {text}"
        )
    return found.groups("")
