"""What every part of the host builds on: the event loop, requests, and the log."""
