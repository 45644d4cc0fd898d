"""The reference server: repository, schedulers, routing, and the launcher of stubs."""
