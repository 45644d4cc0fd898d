"""Starts a stub, imports its model, and runs the model's methods."""
