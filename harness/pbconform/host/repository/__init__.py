"""Finds models on disk, and loads and unloads them."""
