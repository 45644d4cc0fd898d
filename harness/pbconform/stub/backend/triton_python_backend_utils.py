"""Importable only inside a stub, which puts this folder on its path as Triton does its backend's."""

from pbconform.stub.plain_utils import *  # noqa: F403
