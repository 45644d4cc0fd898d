"""Text that people write or read: YAML files, lines of code, and terminals."""
