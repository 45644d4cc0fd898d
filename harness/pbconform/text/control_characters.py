"""Escapes the characters that a terminal would obey rather than show.

A model's errors and log lines can quote a request, so printing them raw would let that data move
the cursor, or hide part of a report.
"""

# These are the C0 and C1 controls, DEL, and the invisible characters that break or reorder a line.
_OBEYED = (
    *range(0x20),
    *range(0x7F, 0xA0),
    *(0x061C, 0x200E, 0x200F),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
)
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _OBEYED if chr(code) not in "\t\n"}


def escape_controls(text: str) -> str:
    """Write each control character as Python's source would, except for tabs and line ends."""
    return text.replace("\r\n", "\n").translate(_ESCAPES)
