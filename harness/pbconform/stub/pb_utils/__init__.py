"""The classes and functions of `triton_python_backend_utils`, as a model sees them."""
