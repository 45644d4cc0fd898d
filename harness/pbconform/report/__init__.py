"""Baselines, verdicts and reports, all made from result records."""
