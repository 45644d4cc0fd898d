"""The reference server: it loads models, schedules requests, and passes them to stubs.

Its packages import downwards only, and import-linter checks that:

- `server` builds every part, hands each one the others that it needs, and is the only entry.
- `bls`, `control` and `metrics` answer what a model asks of the server.
- `diagnostics` listens to requests and instances, and makes statistics and findings.
- `repository` loads and unloads models.
- `schedulers` decide which requests run together, where, and when.
- `process` starts stubs and talks to them.
- `core` has the event loop, a model, a request, and the state tables of `core.lifecycle`.

All state is guarded by one lock, `Loop.lock`, and nothing that holds it may block. A method that
blocks says so, and must be called without the lock.
"""
