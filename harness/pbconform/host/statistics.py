"""Counts each model's requests and executions."""

from pbconform.host.model import Model


def render_statistics(models: list[Model]) -> str:
    """The nv_inference_* part of the Prometheus page."""
    return ""
