"""What the other three folders share. Nothing here imports them, or NumPy."""
