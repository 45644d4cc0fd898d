"""Clients that send exactly what they are given, to any KServe server."""
