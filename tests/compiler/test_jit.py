from collections import namedtuple

import numba
import pytest

import w2vfast.training.job  # noqa: F401
from w2vfast.compiler import jit


def test_the_users_named_tuples_may_have_fields_with_the_names_of_our_methods():
    names = sorted(jit._methods)
    assert {"row", "learn", "train", "merge"} < set(names)
    scope = {}
    exec(f"def total(record): return {' + '.join(f'record.{name}' for name in names)}", scope)
    assert numba.njit(scope["total"])(namedtuple("Record", names)(*[1] * len(names))) == len(names)


def test_they_gain_no_methods():
    with pytest.raises(numba.TypingError, match="Unknown attribute 'head'"):
        numba.njit(lambda point: point.head(1))(namedtuple("Point", "x y")(1, 2))
