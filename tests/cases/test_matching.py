import numpy as np
import pytest

from pbconform.cases.matching import Matcher
from pbconform.cases.tensors import TensorSpec, compare_tensor


@pytest.mark.parametrize(
    ("expected", "passes", "fails"),
    [
        (1, 1, True),
        (1, 1, 1.0),
        (None, None, False),
        (float("nan"), float("nan"), 0.0),
        ([1, 2], [1, 2], [1, 2, 3]),
        ({"a": 1}, {"a": 1}, {"a": 1, "b": 2}),
        ({}, {}, {"a": 1}),
        ({"contains": ["a", "b"]}, "ba", "a"),
        ({"contains": "a"}, "a", None),
        ({"lacks": ["a", "b"]}, "c", "cb"),
        ({"lacks": 0}, [1, 2], [1, 0]),
        ({"lacks_keys": "a"}, {"b": "a"}, {"a": 1}),
        ({"starts_with": "a", "ends_with": "c"}, "abc", "abd"),
        ({"matches": "^a+$"}, "aa", "ab"),
        ({"at_least": 2, "at_most": 3}, 2, 4),
        ({"at_least": 2}, 2, "2"),
        ({"has": {"a": 1}}, {"a": 1, "b": 2}, {"b": 2}),
        ({"length": 1}, [0], []),
        ({"each": 1}, [1, 1], [1, 2]),
        ({"each": 1}, [1], []),
        ({"any_order": [1, 1, 2]}, [2, 1, 1], [2, 2, 1]),
        ({"one_of": [1, 2]}, 2, 3),
        ({"json": {"a": True}}, '{"a": true}', '{"a": 1}'),
        ({"json": {}}, "{}", ""),
        ({"same_as": "saved"}, 7, 8),
        ({"differs_from": "saved"}, 8, 7),
        ({"is": {"length": 1}}, {"length": 1}, [0]),
    ],
)
def test_every_test_can_pass_and_can_fail(expected, passes, fails):
    compare = Matcher({"saved": 7}).compare
    assert compare(expected, passes, "value", 1) == []
    assert compare(expected, fails, "value", 1) != []


def test_a_misspelt_operator_is_pointed_out():
    (mismatch,) = Matcher({}).compare({"contain": "a"}, "abc", "value", 1)
    assert "did you mean 'contains'?" in mismatch.expected


@pytest.mark.parametrize(
    ("expected", "passes", "fails"),
    [
        ([0.1], np.float32([0.1]), np.float32([0.1001])),
        ([1, 2], np.int8([1, 2]), np.int8([[1, 2]])),
        ([1], np.uint8([1]), np.uint8([1, 1])),
        ([255], np.uint8([255]), np.int8([-1])),
        ([2**63 - 1], np.int64([2**63 - 1]), np.int64([2**63 - 2])),
        ([float("nan")], np.float16(["nan"]), np.float16([0])),
        (
            ["é", {"hex": "00"}],
            np.array(["é".encode(), b"\0"], object),
            np.array([b"e", b""], object),
        ),
        (TensorSpec([1.0], tolerance=0.01), np.float64([1.005]), np.float64([1.02])),
        (TensorSpec([1], dtype="INT32"), np.int32([1]), np.int64([1])),
        (TensorSpec(shape=[2]), np.zeros(2), np.zeros(3)),
        (TensorSpec(ramp=200), np.arange(200) % 101, np.arange(200)),
    ],
)
def test_every_tensor_form_can_pass_and_can_fail(expected, passes, fails):
    assert list(compare_tensor(expected, passes, "Y", 1)) == []
    assert list(compare_tensor(expected, fails, "Y", 1)) != []
