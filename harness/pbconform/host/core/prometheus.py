"""Writes samples in Prometheus's text format, with numbers as Triton prints them."""

Labels = tuple[tuple[str, str], ...]


def sample_line(name: str, labels: Labels, value: float) -> str:
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}
    listed = ",".join(f'{key}="{text.translate(escapes)}"' for key, text in labels)
    return f"{name}{{{listed}}} {show_number(value)}" if labels else f"{name} {show_number(value)}"


def show_number(value: float) -> str:
    text = f"{value:.16g}"
    return {"inf": "+Inf", "-inf": "-Inf", "nan": "Nan"}.get(text, text)
