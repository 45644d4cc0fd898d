"""Baselines, verdicts and reports. They are made from result records, and start no server."""
