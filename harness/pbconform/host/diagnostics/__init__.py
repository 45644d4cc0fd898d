"""Watches requests and instances, and reports what would go wrong on Triton."""
