import io
import pickle
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import w2vfast
from tests.support import FIXTURES, same
from w2vfast import Vectors

SAMPLE = Vectors(["the", "中文", "a\xa0b", "c\u3000d", "7"], np.random.default_rng(1).normal(size=(5, 4)))
ONE_TWO = np.array([1, 2], "<f4").tobytes()
tokens = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(lambda w: w.split() == [w])


def load(data, name="vectors.vec", **options):
    Path(name).write_bytes(data)
    return w2vfast.load(name, **options)


@pytest.mark.parametrize("format", ["text", "binary", "glove", "npz", "parquet"])
@given(st.lists(tokens, min_size=1, max_size=6, unique=True), st.integers(1, 9), st.data())
def test_round_trip(format, words, dim, data):
    floats = st.floats(width=32, allow_nan=False, allow_infinity=False)
    vectors = Vectors(words, data.draw(arrays(np.float32, (len(words), dim), elements=floats)))
    name = {"binary": "v.bin", "npz": "v.npz"}.get(format, "v.txt") + data.draw(st.sampled_from(["", ".gz", ".zst"]))
    vectors.save(name, format)
    assert same(w2vfast.load(name, format), vectors)
    assume(format != "glove" or dim > 1)
    assert same(w2vfast.load(name), vectors)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.npz", "v.parquet", "v.bin.xz", "v.bin.GZ"])
def test_many_rows_of_any_bits_and_a_limit(name):
    matrix = np.random.default_rng(1).integers(2**32, size=(9000, 30), dtype=np.uint32).view(np.float32)
    matrix[0, 0] = 7.038531e-26
    vectors = Vectors(list(map(str, range(9000))), np.where(np.isfinite(matrix), matrix, 0))
    vectors.save(name)
    assert same(w2vfast.load(name), vectors)
    assert same(w2vfast.load(name, limit=4321), Vectors(vectors.words[:4321], vectors.matrix[:4321]))


@pytest.mark.parametrize("format", ["text", "binary", "glove"])
def test_gensim_reads_ours_and_we_read_gensims(format):
    SAMPLE.save("ours", format)
    theirs = KeyedVectors.load_word2vec_format("ours", binary=format == "binary", no_header=format == "glove")
    assert same(Vectors(theirs.index_to_key, theirs.vectors), SAMPLE)
    theirs.save_word2vec_format("theirs", binary=format == "binary", write_header=format != "glove")
    assert same(w2vfast.load("theirs"), SAMPLE)


def test_npz_needs_no_pickle_and_version_1_opens():
    with np.load(FIXTURES / "vectors-v1.npz", allow_pickle=False) as archive:
        assert same(w2vfast.load(FIXTURES / "vectors-v1.npz"), Vectors(archive["words"].tolist(), archive["vectors"]))
    np.savez("newer.npz", words=["a"], vectors=[[1.0]], version=4)
    with pytest.raises(w2vfast.Error, match="version 4"):
        w2vfast.load("newer.npz")


@pytest.mark.parametrize("end", [b"\n", b""])
def test_binary_floats_may_hold_any_byte(end):
    row = b"\n \n \x20\x0a\x20\x0a"
    vectors = load(b"2 2\na " + row + end + b"b " + row + end, "vectors.bin")
    assert (vectors.words, vectors.matrix.tobytes()) == (["a", "b"], 2 * row)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: re.sub("(?m)^([^ ]+) ", "\\1\t", text),
        lambda text: text.partition("\n")[2],
        lambda text: text.replace(" ", "  "),
        *(lambda text, end=end: text.replace("\n", end) for end in ("\r\n", "\r", " \n", "\n\n")),
    ],
)
def test_text_as_editors_save_it(edit):
    SAMPLE.save("clean")
    assert same(load(edit(Path("clean").read_text("utf-8")).encode()), SAMPLE)


def test_a_word_with_a_space():
    vectors = load(b"2 2\nnew york 1 2\napollo 11 3 4\n")
    assert (vectors.words, vectors.matrix.tolist()) == (["new york", "apollo 11"], [[1, 2], [3, 4]])
    with pytest.raises(w2vfast.Error, match="binary format cannot hold the word 'new york'"):
        vectors.save("out.bin")


@pytest.mark.parametrize("data", [b"2 2\na 1 2\n\xe4\xb8 1 2\n", b"2 2\na " + ONE_TWO + b"\xe4\xb8 " + ONE_TWO])
def test_a_word_cut_inside_a_character(data):
    with pytest.raises(w2vfast.Error, match=r"row 2.*encoding_errors='replace'"):
        load(data)
    assert load(data, encoding_errors="replace").words == ["a", "\ufffd"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"3 2\na 1 2\nb 1 2\n", "row 3.*cut short"),
        (b"1 2\na 1 2\nb 1 2\n", "row 2.*only 1 rows"),
        (b"2 2\na 1 2\nb 1\n", "row 2.*2 numbers"),
        (b"2 2\na 1 2\nb 0.5 1 2\n", "row 2.*2 numbers"),
        (b"2 2\na 1 2\nb 1 x\n", "row 2"),
        (b"2 2\na 1 2\nb 1,5 2,5\n", "row 2"),
        (b"2 2\na 1 2\nb 1 nan\n", "row 2.*NaN"),
        (b"2 2\na " + ONE_TWO + b"\nb " + ONE_TWO[:-1], "row 2"),
        (b"1 2\na " + ONE_TWO + b"\nb " + ONE_TWO, "row 2"),
        (b"999999999999 300\na 1 2\n", "row 1"),
        (b"1 999999999999\na 1 2\n", "header"),
        (b"", "is empty"),
        (b"just some prose\n", "does not start"),
        ("1 2\na 1 2\n".encode("utf-16"), "UTF-8"),
        (b"PK\x03\x04cut", "npz"),
    ],
)
def test_faults_are_named(data, message):
    with pytest.raises(w2vfast.Error, match=message):
        load(data)


def test_oddities_are_warned_of():
    with pytest.warns(match="row 3.*'a' is repeated"):
        assert load(b"a 1 2\nb 3 4\na 5 6\nc 7 8\n").matrix.tolist() == [[1, 2], [3, 4], [7, 8]]
    assert load(b"1 2\na 1.0 2.0\n", "text.bin").matrix.tolist() == [[1, 2]]


def test_a_refused_save_keeps_the_older_file():
    Path("out").write_text("older")
    with pytest.raises(w2vfast.Error, match="NaN"):
        Vectors(["a"], [[np.nan]]).save("out")
    assert [path.read_text("utf-8") for path in Path().iterdir()] == ["older"]


def test_suffixes_in_capitals():
    SAMPLE.save("out.BIN.GZ")
    assert same(w2vfast.load(shutil.copy("out.BIN.GZ", "copy.gz"), "binary"), SAMPLE)


def test_a_file_that_is_cut_or_mislabelled_is_refused_but_one_without_a_last_line_end_is_not():
    assert load(b"2 3\na 0.1 0.2 0.3\nb 0.4 0.5 1.2").matrix[1, 2] == np.float32(1.2)
    assert load(b"2 2\nitem 1 0.5 1.0\nitem 2 0.5 1.0\n").words == ["item 1", "item 2"]
    with pytest.raises(w2vfast.Error, match="cut short"):
        load(b"1 3\nb 0.412345 0.512345 1.")
    with pytest.raises(w2vfast.Error, match="dim of 2 looks wrong"):
        load(b"2 2\na 1 0 1\nb 0 1 1\n")


def test_tabs_without_a_header():
    vectors = load(b"a\t0.1 0.2 0.3\nb\t0.4 0.5 0.6\n")
    assert (vectors.words, vectors.matrix.shape) == (["a", "b"], (2, 3))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encodings(cli, encoding):
    assert len(load("3 2\nmère 1 0\nmûre 0 1\npain 1 1\n".encode(encoding), encoding=encoding)) == 3
    assert cli(f"similar vectors.vec pain --encoding {encoding}").out.split()[::2] == ["mère", "mûre"]
    assert cli("similar vectors.vec pain").failed_with("--encoding")
    assert load(b"1 2\nm\xe8re " + ONE_TWO, "v.bin", encoding="latin-1").words == ["mère"]


def _archive(kind):
    with kind(content := io.BytesIO()) as archive:
        archive.writestr("a.vec", "a 1 2\n") if hasattr(archive, "writestr") else archive.addfile(tarfile.TarInfo("a"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps(KeyedVectors(3)), "pickle.*save_word2vec_format"),
        (_archive(lambda file: zipfile.ZipFile(file, "w")), "zip archive of 'a.vec'.*unpack"),
        (_archive(lambda file: tarfile.TarFile(fileobj=file, mode="w")), "tar archive; unpack"),
        (b"2 3 1\na 1 2 3\nb 1 2 3\n", "line 1.*more than two numbers"),
        (b"2 2 1\na 1 2\nb 1 2\n", "line 1.*more than two numbers"),
        ((FIXTURES / "vectors-v1.npz").read_bytes().replace(b"'shape'", b"'shape("), "damaged npz"),
    ],
    ids=range(6),
)
def test_other_files_are_named(data, message):
    with pytest.raises(w2vfast.Error, match=message):
        load(data)


gensim_keys = st.text(st.characters(codec="utf-8", exclude_characters=" \n"), max_size=5) | st.sampled_from(
    ["", "end\r", "\r", "\t", "a\tb", "a\t", "\x85", "1", "1.5", "nan", "\ufeff"]
)


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
@given(st.lists(gensim_keys, min_size=1, max_size=6, unique=True), st.integers(1, 5), st.booleans())
def test_whatever_gensim_writes_we_read_the_same(name, words, dim, with_space):
    words = words + [" "] * (with_space and name == "v.txt")
    theirs = KeyedVectors(dim)
    theirs.add_vectors(words, np.random.default_rng(1).normal(size=(len(words), dim)))
    theirs.save_word2vec_format(name, binary=name == "v.bin")
    ours = w2vfast.load(name)
    assert same(ours, Vectors(words, theirs.vectors))
    ours.save(name)
    assert same(w2vfast.load(name), ours)
