from collections import defaultdict
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vfast.corpus import numbering
from w2vfast.corpus.numbering import Numbering, by_first_appearance


class Uri(str):
    """As rdflib's terms, it equals no plain string."""

    def __eq__(self, other):
        return type(other) is Uri and str(self) == str(other)

    def __hash__(self):
        return hash((Uri, str(self)))


PLAIN = st.text("abé語", min_size=1, max_size=10)
ODD = st.sampled_from(
    ["", " ", "a b", "a ", "a\n", "a\0", "\x1f", "a\xa0b", "\u3000", "\ud800", "a" * 70_000, Uri("a"), 1, None, ("a",)]
)


def assert_as_a_dict(calls, threads):
    expected = defaultdict(count().__next__)
    ours, keys = by_first_appearance(threads)
    for call in calls:
        assert ours.numbers(call).tolist() == [expected[key] for key in call]
    assert [(type(key), key) for key in keys] == [(type(key), key) for key in expected]


@given(st.lists(st.lists(PLAIN) | st.lists(PLAIN | ODD), max_size=5), st.integers(1, 2))
def test_any_keys_get_the_numbers_that_a_dict_gives(calls, threads):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numbering, "_KEYS_AT_ONCE", 3)
        patch.setattr(numbering, "_MOST_WORDS", 6)
        assert_as_a_dict(calls, threads)


def test_many_keys_with_an_odd_one_among_them():
    keys = [f"word{number}" for number in np.random.default_rng(1).zipf(1.2, 200_000)]
    keys[70_000] = "two words"
    assert_as_a_dict([keys[:150_000], keys[150_000:]], threads=2)


def test_a_plain_word_is_looked_up_once():
    asked = []

    def look_up(keys):
        for key in keys:
            asked.append(key)
            yield len(key)

    assert Numbering(look_up, 2).numbers(["bb", "a"] * 50_000).tolist() == [2, 1] * 50_000
    assert asked == ["bb", "a"]
