"""Where and how the fronts listen. The command line imports this without gRPC or uvicorn."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

LOOPBACK = "127.0.0.1"
SERVER_NAME = "triton"
MAX_HTTP_INPUT = 64 << 20
"""The default of Triton's `--http-max-input-size`."""
MAX_HTTP_BODY = 2**31 - 1
"""Triton reads a body's length as a 32-bit integer."""
MAX_GRPC_MESSAGE = 2**31 - 1
HEADER_LENGTH = "inference-header-content-length"
"""The HTTP header that says where JSON ends and binary tensors begin."""

Address = tuple[str, int]


@dataclass(frozen=True)
class FrontSettings:
    addresses: dict[str, Address]
    """The keys are `http`, `grpc` and `metrics`, or some of them. Port 0 means any free port."""
    http_forwarded: re.Pattern[str] | None = None
    grpc_forwarded: re.Pattern[str] | None = None
    max_http_input: int = MAX_HTTP_INPUT
    allow_client_shm: bool = False
    server_name: str = SERVER_NAME
    follows_calls: bool = False
    """The client is a test's, and may ask what has become of its calls. See `marks`."""
    grpc_options: Mapping[str, int] = field(default_factory=dict)
    """Channel arguments for the server, under the names that gRPC gives them."""
    grpc_compression: str = "none"
    """A level of `--grpc-infer-response-compression-level`."""
    cpu_metrics: bool = True
    latency_counters: bool = True


def header_pattern(text: str) -> re.Pattern[str] | None:
    """Compiles a pattern of headers to forward. Raises re.error for an invalid one.

    As on Triton, it ignores case unless it begins with `(?-i)`. Python does not accept that prefix,
    so it is handled here.
    """
    exact = text.removeprefix("(?-i)")
    return re.compile(exact, re.IGNORECASE if exact == text else 0) if text else None


def show_address(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
