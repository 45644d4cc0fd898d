"""Shared-memory rings and arenas between the host and a stub."""
