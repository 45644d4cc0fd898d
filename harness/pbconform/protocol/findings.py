"""What the reference records where Triton would do harm without saying why."""

from typing import Literal

from msgspec import Struct

FindingKind = Literal[
    "bls-cycle",
    "cancel-ignored",
    "crashes-triton",
    "hangs-triton",
    "input-missing",
    "leaks-on-triton",
    "output-mismatch",
    "parameters-lost",
    "sender-dropped",
    "step-pruned",
    "strides-ignored",
    "stub-died",
]


class Finding(Struct, frozen=True):
    kind: FindingKind
    model: str
    message: str
    where: str = ""
    """The line or stack of model code, when one is known."""

    def __str__(self) -> str:
        return self.message
