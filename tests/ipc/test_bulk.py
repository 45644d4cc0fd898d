import sys

import numpy as np
import pytest

from pbconform.ipc.bulk import copy_into

LARGE = np.arange(1031 * 1033, dtype=np.float64).reshape(1031, 1033)


@pytest.mark.parametrize("source", [LARGE, LARGE.T, LARGE[:3], np.array(2.5)])
def test_a_copy_is_whole_on_return_and_keeps_no_reference(source):
    for _ in range(20):
        target = np.zeros(source.shape)
        references = sys.getrefcount(target)
        copy_into(target, source)
        assert sys.getrefcount(target) == references
        assert np.array_equal(target, source)
