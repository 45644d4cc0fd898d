"""The `*.cases.yaml` format, and the runner that holds a target to it."""
