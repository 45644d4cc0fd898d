"""Holds the names and signatures that a model sees here to those that it sees on real Triton."""

import json

import pytest

import pbconform
from pbconform.bundled import bundled

pytestmark = pytest.mark.triton

# What the newest backend has added to 2.51.
NEWER = {
    "InferenceResponse.__init__": "(output_tensors=[], error=None, parameters=None)",
    "InferenceResponse.parameters": "()",
    "ResponseIterator.cancel": "()",
}

# The backend's own plumbing, which `triton_python_backend_utils` does not offer.
INTERNAL = ("compiled.async_event_future_done_callback", "compiled.ResponseIterator.__init__")


def surface(target):
    with pbconform.start(bundled("fixtures/models"), target, load=["surface"]) as server:
        return json.loads(server.infer("surface")["SURFACE"][0])


@pytest.fixture(scope="module")
def ours():
    return surface("reference")


@pytest.fixture(scope="module")
def tritons():
    return surface("triton:2.51")


@pytest.mark.parametrize("phase", ["import", "serving"])
def test_a_model_sees_tritons_names_and_signatures(ours, tritons, phase):
    expected = tritons[phase].copy()
    for path in INTERNAL:
        del expected[path]
    for module in ("compiled", "pb_utils"):
        for member, signature in NEWER.items():
            if f"{module}.{member.partition('.')[0]}" in expected:
                expected[f"{module}.{member}"] = signature
        # Python allows no required parameter after an optional one, so ours has a marker for these.
        if (path := f"{module}.InferenceRequest.__init__") in expected:
            for name in ("inputs", "requested_output_names", "model_name"):
                expected[path] = expected[path].replace(f" {name},", f" {name}=Omitted,")
    assert ours[phase] == expected


def test_the_listing_holds_signatures_and_tells_the_phases_apart(tritons):
    assert tritons["serving"]["pb_utils.Tensor.__dlpack__"] == "(stream=None)"
    assert tritons["import"]["pb_utils.get_input_tensor_by_name"] == "(inference_request, name)"
    assert "pb_utils.Tensor" not in tritons["import"]
