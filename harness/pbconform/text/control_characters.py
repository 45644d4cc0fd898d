"""Keeps what a model says from steering a terminal."""

# C0, DEL and C1, and the characters that break a line or reorder it unseen.
_OBEYED = (
    *range(0x20),
    *range(0x7F, 0xA0),
    *(0x061C, 0x200E, 0x200F),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
)
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _OBEYED if chr(code) not in "\t\n"}


def escape_controls(text: str) -> str:
    """Each is shown as in Python's source. Tabs and line ends stay."""
    return text.replace("\r\n", "\n").translate(_ESCAPES)
