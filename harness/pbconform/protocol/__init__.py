"""Messages, data types, errors and rules that every layer shares. Nothing here does I/O."""
