"""Shared-memory rings and arenas between the host and a stub.

A stub connects before its model has imported NumPy, so these modules import that only where they
use it.
"""
