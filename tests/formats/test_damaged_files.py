"""Any cut or changed file gives a result or a w2vfast.Error."""

import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2vfast
from w2vfast.corpus.vocabulary import read_vocabulary
from w2vfast.vectors.testsets import read_test_set

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
VECTORS = w2vfast.Vectors(["the", "中文", "7", "é"], np.random.default_rng(1).normal(size=(4, 3)))
TEST_SETS = [
    "cat\tdog\t7.5\n#sun\tmoon\t6\ncar\tfish\t0.25\n",
    ',word1,word2,similarity\n0,cat,dog,9\n1,"cat",car,5\n2,cat,sky,1\n3,,,\n',
    "# title\n: family\nman king woman queen\nboy girl he she\n",
    "word1;word2;word3;target\na;b;c;d\n",
]
insertions = st.binary(max_size=3) | st.sampled_from([*(bytes([byte]) for byte in b' \t\r\n\0",;#:.-9e'), "²".encode()])
edits = st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 1, 3, 10, 10**6]), insertions), max_size=4)


def damaged(data, changes):
    for place, removed, inserted in changes:
        at = int(place * len(data))
        data = data[:at] + inserted + data[at + removed :]
    Path("damaged").write_bytes(data)
    return "damaged"


@pytest.mark.parametrize("format", ["text", "binary", "glove", "npz"])
@settings(max_examples=250)
@given(edits, st.booleans(), st.sampled_from([None, 0, 1, 2]))
def test_vectors(format, changes, compressed, limit):
    if not Path("whole").exists():
        VECTORS.save("whole", format)
    data = Path("whole").read_bytes()
    assert w2vfast.load(damaged(data, []), limit=limit).words == VECTORS.words[:limit]
    with suppress(w2vfast.Error):
        vectors = w2vfast.load(damaged(gzip.compress(data, mtime=0) if compressed else data, changes), limit=limit)
        assert np.isfinite(vectors.matrix).all()
        assert len(set(vectors)) == len(vectors.matrix)


@settings(max_examples=250)
@given(edits, st.sampled_from(["strict", "replace"]))
def test_vocabularies(changes, errors):
    whole = "</s> 3\nthe 90\n中文 7\n".encode()
    assert read_vocabulary(damaged(whole, []), encoding_errors=errors).counts.tolist() == [3, 90, 7]
    with suppress(w2vfast.Error):
        vocabulary = read_vocabulary(damaged(whole, changes), encoding_errors=errors)
        assert len(set(vocabulary.words())) == len(vocabulary) > 0


@pytest.mark.parametrize("text", TEST_SETS)
@settings(max_examples=250)
@given(edits, st.sampled_from([None, None, "1,2,3", "word1,word2,4"]))
def test_test_sets(text, changes, columns):
    assert read_test_set(damaged(text.encode(), []))[0]
    with suppress(w2vfast.Error):
        assert read_test_set(damaged(text.encode(), changes), columns)[0]
