"""The HTTP front of `pbconform serve`."""
