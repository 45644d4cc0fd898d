"""Starts stub processes, talks to them, and notices when they end."""
