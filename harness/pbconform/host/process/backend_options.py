"""The Python backend's `--backend-config` settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pbconform.host.process.environments import Environment
from pbconform.protocol.errors import StatusError, TargetError

_MIB = 1 << 20


@dataclass(frozen=True)
class BackendOptions:
    region_size: int
    region_growth: int
    region_prefix: str
    stub_timeout: int
    pool_size: int
    environment: Environment | None = None
    """The model's execution environment, which its loader fills in."""


def check_command_line(given: Mapping[str, str | None]) -> None:
    for key, value in given.items():
        if not key or value == "":
            raise TargetError(
                "--backend-config option format is '<backend name>,<setting>=<value>'. "
                f"Got python,{key}={value}"
            )


def read_backend_options(given: Mapping[str, str | None], backend: str) -> BackendOptions:
    """Triton reads these when the first model loads, and ignores keys that it does not know."""
    settings = {key: value for key, value in given.items() if value is not None}

    def number(key: str, default: int, minimum: int | None = None, complaint: str = "") -> int:
        # Like C's strtol, which stops at the first character that is no digit.
        digits = re.match(r"\s*[-+]?\d+", settings.get(key, str(default)))
        if digits is None:
            raise StatusError("INVALID_ARG", "stol")
        if minimum is not None and int(digits[0]) < minimum:
            raise StatusError("INVALID_ARG", f"{key} {complaint}")
        return int(digits[0])

    not_positive = "can't be smaller than or equal to zero."
    growth = number("shm-growth-byte-size", _MIB, 1, not_positive)
    # The text misstates the limit, on Triton too.
    size = number("shm-default-byte-size", _MIB, _MIB, "can't be smaller than 4 MiBs")
    pool_size = number("thread-pool-size", 32, 1, "can't be less than 1.")
    prefix = settings.get("shm-region-prefix-name", f"triton_{backend}_backend_shm_region_")
    # The reference's queues are measured in bytes, so this is only checked.
    number("shm_message_queue_size", 1000)
    stub_timeout = number("stub-timeout-seconds", 30, 1, not_positive)
    return BackendOptions(size, growth, prefix, stub_timeout, pool_size)
