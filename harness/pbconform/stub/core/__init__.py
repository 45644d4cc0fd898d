"""What the rest of the stub is built on. Nothing here imports NumPy, or another of its folders."""
