"""A warm-up batch that is too large is refused before its requests are built."""

import re

import pytest
from model_sources import write_class

import pbconform

WARM_UP = """max_batch_size: 2 model_warmup {{ name: "w" batch_size: {}
    inputs {{ key: "X" value {{ data_type: TYPE_INT32 dims: 1 zero_data: true }} }} }}"""


def refusal(repository, size):
    write_class(repository, "m", "def execute(self, requests): pass", WARM_UP.format(size))
    with pytest.raises(pbconform.LoadError) as raised:
        pbconform.start(repository).close()
    return str(raised.value)


def test_the_refusal_is_repeated_for_each_request(tmp_path):
    each = r"batch size 3 for 'm_0(_0)?', max allowed is 2; "
    assert re.search(f"warmup sample 'w': ({each}){{3}}(?!batch)", refusal(tmp_path, 3))


def test_the_refusal_of_a_huge_batch_is_short(tmp_path):
    text = refusal(tmp_path, 200000)
    assert "batch size 200000 for 'm_0" in text
    assert len(text) < 10000
