"""The interpreter of the scripts in case files."""
