"""The gRPC front of `pbconform serve`."""
