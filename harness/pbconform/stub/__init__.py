"""The process that runs a model, and the `pb_utils` that the model sees."""
