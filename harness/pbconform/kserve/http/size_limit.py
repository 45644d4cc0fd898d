"""What `--http-max-input-size` limits. Binary tensors that are not compressed are free of it."""

from dataclasses import dataclass

from pbconform.kserve.status import invalid
from pbconform.protocol.errors import StatusError


@dataclass(frozen=True)
class InputLimit:
    size: int

    def check_json(self, size: int) -> None:
        if size > self.size:
            raise _excess(f"request JSON size of {size} bytes", f"input size of {self.size} bytes")

    def check_decompressed(self, size: int) -> None:
        if size > self.size:
            raise _excess("Decompressed data size", f"value of {self.size} bytes")

    def check_raw_input(self, size: int) -> None:
        self._check_input("Raw input", size)

    def check_json_input(self, name: str, size: int) -> None:
        """Each input of an inference request has the whole limit for its decoded data."""
        self._check_input(f"JSON input '{name}'", size)

    def check_generate_input(self, name: str, earlier: int, size: int) -> None:
        """The inputs of a generate request share the limit."""
        if earlier + size > self.size:
            what = f"request size of {earlier} bytes with input '{name}' of size {size} bytes"
            raise _excess(what, f"input size of {self.size}")

    def _check_input(self, which: str, size: int) -> None:
        if size > self.size:
            what = f"{which} has a byte_size ({size} bytes) that"
            raise _excess(what, f"value of {self.size} bytes")


def _excess(what: str, limit: str) -> StatusError:
    return invalid(
        f"{what} exceeds the maximum allowed {limit}. "
        "Use --http-max-input-size to increase the limit."
    )
