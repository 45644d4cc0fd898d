"""Importable only inside a stub, which has this folder on its path as the backend's."""

from pbconform.stub.plain_utils import *  # noqa: F403
