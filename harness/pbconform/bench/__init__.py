"""Times the paths on two targets, and decides which of them have become slower."""
