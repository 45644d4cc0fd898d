"""The protobuf classes of a model's config, which `schema.pyi` gives their types."""

from tritonclient.grpc.model_config_pb2 import *  # noqa: F403
