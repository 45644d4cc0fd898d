"""Watches a model from inside its process, to explain its errors and hangs."""
