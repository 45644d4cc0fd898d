"""The gauges of the machine's processors and memory, on the Prometheus page."""

import psutil

from pbconform.host.metrics import sample_line


def render_cpu_metrics() -> str:
    """The utilization is the mean since the page was last read."""
    memory = psutil.virtual_memory()
    gauges = (
        ("nv_cpu_utilization", "The busy share of all cores", psutil.cpu_percent() / 100),
        ("nv_cpu_memory_total_bytes", "The machine's memory", memory.total),
        ("nv_cpu_memory_used_bytes", "The part that is in use", memory.total - memory.available),
    )
    return "".join(
        f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{sample_line(name, (), value)}\n"
        for name, meaning, value in gauges
    )
