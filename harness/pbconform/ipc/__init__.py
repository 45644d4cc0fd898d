"""How the host and a stub exchange messages and tensors through shared memory.

Messages pass through a `channel`, which has a `ring` for each direction. A large tensor lies in a
block of an `arena`, or of device memory, and `sharing` lets the peer use that block without a copy.

A stub connects before its model has imported NumPy, so these modules import NumPy only inside the
functions that use it.
"""
