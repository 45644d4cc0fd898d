"""`pb_utils.load_model`, `unload_model` and `is_model_ready`."""

from typing import Any

from pbconform.protocol import messages as m
from pbconform.stub.core import binding
from pbconform.stub.core.binding import TritonModelException
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import notice, notice_crash

_CORRUPT_FILES = "Triton corrupts the files of a load_model call that has more than one."


def load_model(model_name: str, config: str = "", files: Any = None) -> None:
    name, text = binding.text("load_model", model_name), binding.text("load_model", config)
    if files is not None and not isinstance(files, dict):
        raise TritonModelException(
            f"failed to load model '{name}', "
            "files should be a dictionary of file paths and file contents"
        )
    contents = {}
    for path, content in (files or {}).items():
        if not isinstance(path, str | bytes):
            raise RuntimeError("Unable to cast Python instance to C++ type")
        if not isinstance(content, bytes):
            raise TypeError(
                f"Object of type '{type(content).__name__}' is not an instance of 'bytes'"
            )
        contents[binding.text("load_model", path)] = bytes(content)
    if len(contents) > 1:
        notice_crash(_CORRUPT_FILES)
    _ask("load model", m.LoadModel, name, text, contents)


def unload_model(model_name: str, unload_dependents: bool = False) -> None:
    name = binding.text("unload_model", model_name)
    _ask("unload model", m.UnloadModel, name, binding.boolean("unload_model", unload_dependents))


def is_model_ready(model_name: str, model_version: str = "") -> bool:
    name = binding.text("is_model_ready", model_name)
    version = binding.text("is_model_ready", model_version)
    return bool(_ask("check model readiness", m.AskReady, name, version))


def _ask(action: str, question: Any, *fields: Any) -> Any:
    if context.completing:
        text = (
            f"Failed to {action}: Triton never answers this call while it completes a config, "
            "so the load would hang."
        )
        notice("hangs-triton", text)
        raise TritonModelException(text)
    outcome = context.link.ask(question, *fields)
    if outcome.error is not None:
        text = f"A refused call to {action} can abort Triton, even if the model catches it: "
        notice_crash(text + outcome.error)
        raise server_refusal(f"Failed to {action}: ", outcome.error)
    return outcome.value


def server_refusal(prefix: str, reason: str) -> TritonModelException:
    """The exception for a call that Triton's stub passes on, and that its server refuses."""
    text = f"Failed to process the request for model '{context.start.name}', message: {reason}"
    return TritonModelException(prefix + text)
