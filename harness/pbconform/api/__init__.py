"""The server object that tests use."""

from pbconform.api.server import Server, Stream, start

__all__ = ["Server", "Stream", "start"]
