"""The functions that a `call` action can name as `tools.<name>`.

A case that is written today uses a `python` action instead. These stay for the case files that
users have stored and for the fuzzer's programs, so none may be removed or changed.
"""

from importlib import import_module

# Stubs keep no bytecode, and the matrix starts a thousand. So a topic is compiled only when a tool
# is not found in those before it.
_TOPICS = ("general", "tensors", "devices", "concurrency")


class _Tools:
    def __getattr__(self, name):
        for topic in _TOPICS:
            if tool := import_module(f"{__name__}.{topic}").TOOLS.get(name):
                return tool
        raise AttributeError(f"there is no tool '{name}'")


TOOLS = _Tools()
