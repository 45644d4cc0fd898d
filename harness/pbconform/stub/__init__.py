"""The process that runs one instance of a model, which Triton calls a stub.

Each folder imports only those below it:

- `runtime` starts the process, imports the model and calls its methods.
- `diagnostics` watches the model, to explain its errors and hangs.
- `pb_utils` is the API that the model sees.
- `core` has the connection to the host and the state of the process.

There is one exception. `pb_utils` calls `diagnostics.origins` when the model makes an error,
because the cause can be traced only at that moment. `backend` is no package, but the folder on the
model's path that holds the two modules that a model may import.

A stub is imported in two halves, and `runtime/startup.py` gives the rules for each.
"""
