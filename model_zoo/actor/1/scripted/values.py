"""Turns a script's JSON into Python objects, and objects into JSON for a note."""

import numpy as np
import triton_python_backend_utils as pb_utils

from . import devices

_LIBRARIES = {"on_host": None, "on_device": "cupy", "on_torch": "torch"}

# More than this is summarised in a note. A case checks large tensors in a response.
_MAX_ELEMENTS = 256


def build(value, look_up):
    if isinstance(value, list):
        return [build(item, look_up) for item in value]
    if not isinstance(value, dict):
        return value
    if "dtype" in value:
        return _array(value, look_up)
    if len(value) == 1:
        ((form, content),) = value.items()
        if form == "ref":
            return look_up(content)
        if form == "hex":
            return bytes.fromhex(content)
        if form == "code_point":
            return chr(content)
        if form == "tuple":
            return tuple(build(content, look_up))
        if form in _LIBRARIES:
            array = _as_array(build(content, look_up))
            return devices.upload(array, _LIBRARIES[form]) if _LIBRARIES[form] else array
        if form == "pairs":
            return dict(build(content, look_up))
    return {key: build(item, look_up) for key, item in value.items()}


def tensor(name, value, on_device):
    """With `on_device`, numbers go to the device first."""
    if isinstance(value, pb_utils.Tensor):
        return value
    value = _as_array(value)
    if on_device and isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        value = devices.upload(value)
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == devices.CUDA:
        return pb_utils.Tensor.from_dlpack(name, value)
    return pb_utils.Tensor(name, value)


def ramp(size, dtype=np.uint8):
    """An array whose elements count from 0 to 100 over and over."""
    return np.resize(np.arange(101).astype(dtype), size)


def _as_array(value):
    """A list becomes INT32, or BYTES if it holds text."""
    if not isinstance(value, list):
        return value
    return _exact(value, object if np.array(value).dtype.kind in "SU" else np.int32)


def _exact(data, dtype):
    """NumPy would cut off a fraction, and its older releases wrap what is too large."""
    array = np.array(data, dtype)
    if array.dtype.kind in "iu" and array.tolist() != np.array(data, object).tolist():
        raise ValueError(f"{data} does not fit {array.dtype}")
    return array


def _array(spec, look_up):
    """The dtype is Triton's name for it, or else NumPy's."""
    name = "TYPE_" + spec["dtype"].replace("BYTES", "STRING")
    dtype = pb_utils.TRITON_STRING_TO_NUMPY.get(name, spec["dtype"])
    if "ramp" in spec:
        array = ramp(spec["ramp"], dtype)
    else:
        array = _exact(build(spec["data"], look_up), dtype)
    return array.reshape(spec.get("shape", array.shape))


def describe(value):
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, bytes):
        return {"bytes": _text(value)}
    if isinstance(value, list):
        return [describe(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": describe(list(value))}
    if isinstance(value, set):
        return {"set": describe(sorted(value))}
    if isinstance(value, dict):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "shape": list(value.shape), "data": _elements(value)}
    if isinstance(value, BaseException):
        return describe_exception(value)
    if isinstance(value, type):
        return {"class": value.__name__}
    kind = type(value).__name__
    if kind == "InferenceResponse":
        return _describe_response(value)
    if kind == "TritonError":
        return {"code": value.code().name, "message": value.message()}
    if kind == "Tensor":
        return {"tensor": value.name(), "shape": value.shape()}
    return {"object": kind}


def describe_exception(error):
    message = str(error)
    if isinstance(error, UnicodeDecodeError):
        # A backend's exception whose text is garbled turns into this one, which still has the text.
        message = error.object.decode(errors="backslashreplace")
    return {"raised": type(error).__name__, "message": message}


def _describe_response(response):
    outputs = {t.name(): _elements(devices.elements(t)) for t in response.output_tensors()}
    if not response.has_error():
        return {"outputs": outputs}
    return {"error": describe(response.error()), **({"outputs": outputs} if outputs else {})}


def _elements(array):
    if array.size > _MAX_ELEMENTS:
        return {"elements": array.size}
    return _plain(array.tolist())


def _plain(item):
    if isinstance(item, list):
        return [_plain(inner) for inner in item]
    return _text(item) if isinstance(item, bytes) else describe(item)


def _text(data):
    return data.decode(errors="backslashreplace")
