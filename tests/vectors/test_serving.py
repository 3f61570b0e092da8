import csv
import io
import json
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy.stats import ortho_group

import w2vfast
from tests.support import FIXTURES, IS_WINDOWS, same, train


def random_vectors(size, dim=8):
    return w2vfast.Vectors([f"w{row}" for row in range(size)], np.random.default_rng(1).normal(size=(size, dim)))


@pytest.mark.parametrize(("size", "top"), [(1, 3), (5, 9), (300, 20), (7001, 20)])
def test_neighbours_are_exact(size, top):
    vectors = random_vectors(size)
    vectors.matrix[size // 2] = 0
    units = vectors.matrix / np.maximum(np.linalg.norm(vectors.matrix, axis=1, keepdims=True), 1e-30)
    cosines = units @ units.T
    np.fill_diagonal(cosines, -9)
    cosines[size // 2] = cosines[:, size // 2] = -9
    rows, found = vectors.neighbours(top=top)
    assert not found[rows < 0].any()
    found[rows < 0] = -9
    np.testing.assert_allclose(found, -np.sort(-cosines)[:, : min(top, size - 1)], atol=1e-6)
    np.testing.assert_allclose(found[rows >= 0], np.take_along_axis(cosines, rows, 1)[rows >= 0], atol=1e-6)
    assert all(len(set(row[row >= 0])) == sum(row >= 0) for row in rows)
    np.testing.assert_allclose(
        vectors.neighbours(top, words=vectors.words[::-1][:2])[1], np.where(rows < 0, 0, found)[::-1][:2], atol=1e-6
    )


def test_the_table_of_neighbours_keeps_words_as_they_are(cli):
    words = ["a\tb", '"c', "d\ne", "=1+1", "007", " f ", "\x1b[31mg"]
    w2vfast.Vectors(words, random_vectors(7).matrix).save("v.npz")
    table = list(csv.reader(io.StringIO(cli("similar v.npz --all --top 2").out), delimiter="\t"))
    assert [row[:2] for row in table] == [
        [word, near] for word in words for near, _ in w2vfast.load("v.npz").similar(word, 2)
    ]
    assert [json.loads(line)["word"] for line in cli("similar v.npz --all --json").out.splitlines()] == words


def test_mapped_vectors_lie_in_their_file():
    vectors = train([["a", "b", "a"]], output="v.npz")
    mapped = w2vfast.load("v.npz", mmap=True)
    assert (same(mapped, vectors), mapped.counts.tolist(), mapped.matrix.ctypes.data % 64) == (True, [2, 1], 0)
    assert (mapped.matrix.flags.writeable, mapped.similar("a")) == (False, vectors.similar("a"))
    assert str(Path("v.npz").resolve()) in [region.path for region in psutil.Process().memory_maps()]
    if not IS_WINDOWS:  # there a mapped file cannot be replaced, which test_platforms.py covers
        random_vectors(9).save("v.npz")
    assert same(mapped, vectors)
    assert same(w2vfast.load(FIXTURES / "vectors-v1.npz", mmap=True), w2vfast.load(FIXTURES / "vectors-v1.npz"))
    vectors.save("v.bin")
    np.savez_compressed("packed.npz", words=vectors.words, vectors=vectors.matrix)
    for name in "v.bin", "packed.npz":
        with pytest.raises(w2vfast.Error, match="convert"):
            w2vfast.load(name, mmap=True)


def test_lookups_and_padding():
    vectors = train([["a", "7", "a"]])
    assert (vectors.dim, vectors.index(7), vectors.get("z"), vectors[[]].shape) == (16, 1, None, (0, 16))
    assert np.array_equal(vectors[[7, "a"]], vectors.matrix[::-1])
    with pytest.raises(KeyError, match="'z'"):
        vectors[["a", "z"]]
    padded = vectors.prepend(["<pad>", "<unk>"])
    assert (padded.index("a"), padded.counts.tolist(), padded.matrix[:2].any(), len(vectors)) == (
        2,
        [0, 0, 2, 1],
        False,
        2,
    )
    with pytest.raises(w2vfast.Error, match="two rows"):
        vectors.prepend(["a"])
    theirs = vectors.to_gensim()
    assert (theirs.most_similar("a")[0][0], theirs.get_vecattr("a", "count")) == ("7", 2)


def test_alignment_undoes_a_rotation():
    older = random_vectors(50)
    newer = w2vfast.Vectors(
        ["new", *older.words[:0:-1]], older.matrix[[0, *range(49, 0, -1)]] @ ortho_group.rvs(8, random_state=1)
    )
    np.testing.assert_allclose(newer.aligned_to(older)[["new", "w3"]], older[["w0", "w3"]], atol=1e-5)
    with pytest.raises(w2vfast.Error, match="no word in common"):
        w2vfast.Vectors(["x"], np.ones((1, 8))).aligned_to(older)


def test_evaluate_gives_what_the_command_prints(cli):
    (vectors := random_vectors(9)).save("v.npz")
    Path("pairs").write_text("w1 w2 5\nw1 w3 1\nw2 w4 9\n")
    Path("analogies").write_text(": some\nw1 w2 w3 w4\n")
    assert w2vfast.evaluate(vectors, "pairs", "analogies") == json.loads(
        cli("evaluate v.npz pairs analogies --json").out
    )
