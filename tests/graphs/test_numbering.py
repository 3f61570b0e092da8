import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vfast.graphs.numbering import Numbering

PLAIN = st.text("abé語", min_size=1, max_size=10)
ODD = st.sampled_from(["", " ", "a b", "a ", "a\n", "a\0", "\x1f", "a\xa0b", "\u3000", "\ud800", "a" * 70_000])


def assert_as_a_dict(calls, threads):
    expected = {}
    numbering = Numbering(threads)
    for names in calls:
        assert numbering.numbers(names).tolist() == [expected.setdefault(name, len(expected)) for name in names]
    assert numbering.names() == list(expected)


@given(st.lists(st.lists(PLAIN) | st.lists(PLAIN | ODD), max_size=5), st.integers(1, 2))
def test_any_names_get_the_numbers_that_a_dict_gives(calls, threads):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("w2vfast.graphs.numbering._NAMES_AT_ONCE", 3)
        assert_as_a_dict(calls, threads)


def test_many_names_with_an_odd_one_among_them():
    names = [f"node{number}" for number in np.random.default_rng(1).zipf(1.2, 200_000)]
    names[70_000] = "two words"
    assert_as_a_dict([names[:150_000], names[150_000:]], threads=2)
