"""Keeps web pages from using a server that only their reader's machine can reach.

A page may POST anywhere, though it cannot read the answer. With a name of its own that it has
pointed at 127.0.0.1, it can read it too. Its browser says where each POST comes from in `Origin`.
"""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from pbconform.kserve.http.exchange import HttpRefusal


def check_inference(headers: Mapping[str, str]) -> None:
    """Pages that this machine serves may infer, as through a development proxy."""
    if "origin" in headers and not _is_local(_host_of(headers["origin"])):
        raise HttpRefusal(403, "requests from web pages of other machines are not allowed")


def check_control(headers: Mapping[str, str], listening_on: str) -> None:
    """For whatever loads code or changes the server."""
    if "origin" in headers or "sec-fetch-site" in headers:
        raise HttpRefusal(403, "this endpoint does not take requests from web pages")
    host = _host_of("//" + headers.get("host", "localhost"))
    # Clients are often pointed at 0.0.0.0, which is the address in Triton's log.
    if _is_local(listening_on) and not (_is_local(host) or host == "0.0.0.0"):
        raise HttpRefusal(403, "this endpoint must be addressed as localhost or 127.0.0.1")


def _host_of(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
