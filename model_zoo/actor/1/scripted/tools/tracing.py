"""Tools for a request's trace."""

import json


def trace_id(trace):
    """The part of the W3C context that all spans of one trace share."""
    return json.loads(trace.get_context())["traceparent"].split("-")[1]


TOOLS = {"trace_id": trace_id}
