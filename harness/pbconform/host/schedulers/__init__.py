"""Decides which requests go to which instance, and in what batches."""
