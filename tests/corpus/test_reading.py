import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections import Counter
from itertools import chain, compress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import w2vfast
from tests.support import COMMAND, FLAGS, IS_WINDOWS, epoch_records, needs, run, same, shell, train
from w2vfast.api import read_corpus
from w2vfast.corpus import decoding
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES
from w2vfast.corpus.preparing import prepared
from w2vfast.corpus.sources import text_of
from w2vfast.settings.resolving import resolve
from w2vfast.system.threads import ThreadPool

ENGLISH = "the café is open\nthe naïve cat sat in the café\nis the cat in\n"
CHINESE = "我们 学习 中文\n中文 很 有趣 ， 我们 喜欢\n"
SPACES = [chr(code) for code in range(0x110000) if chr(code).isspace()]


def lines_of(source, threads=2, **settings):
    """The lines of tokens that training would see, and the counts."""
    with ThreadPool(threads) as pool:
        resolved = resolve({"tokenize": "space"} | settings)
        corpus = prepared(text_of(source).blocks(resolved, pool), resolved, pool)
    words, lines = corpus.vocabulary.words(), []
    for token in corpus.ids.tolist():
        lines += [[]] * (token & 1)
        lines[-1].append(words[token >> 1])
    return lines, list(zip(words, corpus.vocabulary.counts.tolist(), strict=True))


def expected(content):
    return [line.split() for line in re.split("[\r\n]", content) if line.split()], list(
        Counter(content.split()).items()
    )


def saved(data, name="corpus.txt"):
    Path(name).write_bytes(data)
    return name


pieces = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12) | st.sampled_from(
    [*SPACES, " ", "\r\n", "a", "Σ", "eightxxx", "sixteen-letters!", "\u2010", "\u3001", "\xa1"]
)


@given(st.lists(pieces, max_size=60).map("".join), st.integers(1, 40), st.integers(1, 4), st.booleans())
def test_tokens_are_those_of_str_split_at_any_block_size(content, block_bytes, threads, lowercase):
    content = content.lstrip("\ufeff")
    with patch.multiple(decoding, BLOCK_BYTES=block_bytes, _DECODED_AT_ONCE=7):
        found = lines_of(saved(content.encode()), threads, lowercase=lowercase)
    assert found == expected(content.lower().replace("i\u0307", "i") if lowercase else content)


@pytest.mark.parametrize("threads", [1, 5])
def test_many_distinct_words_are_counted_exactly(threads):
    numbers = np.random.default_rng(1).zipf(1.1, 600_000)
    content = "".join(f"{number}{' ' if number % 7 else chr(10)}" for number in numbers)
    assert lines_of(saved(content.encode()), threads) == expected(content)


@pytest.mark.parametrize("content", [ENGLISH, CHINESE])
@pytest.mark.parametrize(
    "edit",
    [
        lambda content: "\ufeff" + content,
        lambda content: content.rstrip(),
        *(lambda content, end=end: content.replace("\n", end) for end in ("\r\n", "\r", "\n\n", " \n\t")),
        *(lambda content, gap=gap: content.replace(" ", gap) for gap in ("\t", "   ", "\u3000", "\xa0", "\u2028")),
    ],
)
def test_files_as_editors_save_them(content, edit):
    assert lines_of(saved(edit(content).encode())) == expected(content)


@pytest.mark.parametrize(
    ("content", "encoding"),
    [(CHINESE, "gbk"), (ENGLISH, "latin-1"), (CHINESE, "utf-16"), (ENGLISH, "utf-16-le"), (ENGLISH, "utf-32")],
)
def test_other_encodings_must_be_named(cli, content, encoding):
    assert cli(f"train {saved(content.encode(encoding))}").failed_with("corpus.txt, line 1", "--encoding")
    assert lines_of("corpus.txt", encoding=encoding) == expected(content)


def test_a_bad_byte_is_placed_far_into_a_second_file(cli, corpus):
    saved(b"a b\r\n" * 300_000 + b"c \xff d\n", "second.txt")
    assert cli("train corpus.txt second.txt").failed_with("second.txt, line 300001", "0xff")
    assert lines_of("second.txt", encoding_errors="replace")[0][-1] == ["c", "\ufffd", "d"]


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_files_and_pipes(cli, corpus, suffix):
    with xopen(f"packed.{suffix}", "wb") as file:
        file.write(corpus.read_bytes())
    assert same(train(f"packed.{suffix}"), train(corpus))
    assert run(f"{COMMAND} train - {FLAGS}", Path(f"packed.{suffix}").read_bytes()).status == 0
    assert same(w2vfast.load("vectors.vec"), train(corpus))
    saved(Path(f"packed.{suffix}").read_bytes()[:-20], f"cut.{suffix}")
    assert cli(f"train cut.{suffix}").failed_with(f"cut.{suffix}", "cut short")


def test_process_substitution(corpus):
    assert shell(f"{COMMAND} train <(head -700 corpus.txt) <(tail -n +701 corpus.txt) {FLAGS} -o out").status == 0
    assert same(w2vfast.load("out"), train(corpus))


def test_a_directory_is_read_in_sorted_order():
    os.makedirs("texts/b")
    for name, data in {
        "c.xz": lzma.compress(b"5 6"),
        "b/x.bz2": bz2.compress(b"3 4"),
        "a": b"1 2",
        ".x": b"\0",
    }.items():
        saved(data, f"texts/{name}")
    assert lines_of("texts") == expected("1 2\n3 4\n5 6")


def test_binary_files_are_refused(cli):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("corpus.txt", ENGLISH * 20)
    for data in archive.getvalue(), np.ones(99).tobytes(), gzip.compress(b"a\0b c"):
        assert cli(f"train {saved(data, 'data')} --encoding-errors replace").failed_with("data, line", "binary")


def test_long_tokens_are_kept_whole_up_to_the_limit(cli):
    content = f"{'中' * 40} {'文' * 40} {'x' * MAX_TOKEN_BYTES}\n" * 20
    assert train(saved(content.encode())).words == content.split()[:3]
    saved(b"a b\nc " + b"x" * (MAX_TOKEN_BYTES + 1))
    assert cli("train corpus.txt").failed_with("corpus.txt, line 2", "65,536 bytes")
    assert shell(f"yes | tr -d '\\n' | {COMMAND} train -").failed_with("standard input, line 1", "65,536 bytes")


def test_corpora_in_memory():
    walks = np.random.default_rng(1).integers(-3, 20, (200, 9))
    np.savetxt("walks.txt", walks, "%d")
    forms = walks, walks.astype(">i2"), np.asfortranarray(walks), walks.tolist(), iter(walks), walks.astype(str)
    assert all(lines_of(form) == lines_of("walks.txt") for form in (*forms, (map(str, row) for row in walks)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["a sentence", "another"], "list of tokens"),
        ([["a", ""]], "not empty"),
        ([["a", 1.5]], "1.5"),
        ([["a"], "b c"], "item 2"),
        ([["a", "\ud800"]], "surrogate"),
        ("missing.txt", "no file 'missing.txt'"),
        ([], "empty"),
        ([{"id": 1, "text": ["a", "b"]}] * 30, "dict, not an ordered"),
        ([{"a", "b"}] * 30, "set, not an ordered"),
        ({("a", "b"): 3}, "a corpus is"),
        (7, "a corpus is"),
    ],
)
def test_what_is_not_a_corpus(source, message):
    with pytest.raises(w2vfast.Error, match=message):
        train(source)


def test_vocabulary_order_and_limits():
    def words(**settings):
        return read_corpus(["d c b c b e a a a".split()], settings).vocabulary.words()  # noqa: SIM905

    assert words(min_count=1) == list("acbde")
    assert words(min_count=2, save_vocab="vocab") == list("acb")
    assert Path("vocab").read_text("utf-8") == "a 3\nc 2\nb 2\n"
    assert words(min_count=1, max_vocab=2) == list("ac")
    assert words(min_count=1, read_vocab=saved(b"\xef\xbb\xbfe 1\r\nz\t9\r\n\r\nb 4", "vocab")) == list("zbe")


def test_an_empty_vocabulary_file_is_named(cli, corpus):
    assert cli(f"train corpus.txt --read-vocab {saved(b' ', 'v')}").failed_with("v is empty")


@pytest.mark.parametrize("line", [b"b", b"b x", b"b -1", b"a 2", b"b 1 2", b"\xff 1"])
def test_a_bad_vocabulary_file_is_named(cli, corpus, line):
    assert cli(f"train corpus.txt --read-vocab {saved(b'a 1' + bytes([10]) + line, 'v')}").failed_with("v, line 2")


@needs("files without a name", not IS_WINDOWS)
def test_temporary_files_have_no_name_and_a_full_disk_is_explained(corpus):
    os.mkdir("temp")
    train(corpus, temp_dir="temp", on_epoch=lambda *_: os.listdir("temp") and pytest.fail("a file has a name"))
    ended = shell(f"ulimit -f 8; {COMMAND} train corpus.txt --temp-dir temp")
    assert ended.failed_with("temporary file in temp", "--temp-dir", "File too large")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_several_streams_are_read_whole_or_refused(suffix):
    with xopen(f"one.{suffix}", "wb") as file:
        file.write(ENGLISH.encode())
    one = Path(f"one.{suffix}").read_bytes()
    assert lines_of(saved(one + b"\0" * 4 * (suffix == "xz") + one)) == expected(2 * ENGLISH)
    for second in *(one[:at] + b"\x55" + one[at + 1 :] for at in (0, 1, 2)), one[:3], one[:-1]:
        with pytest.raises(w2vfast.Error, match="cut short or damaged"):
            lines_of(saved(one + second))


def test_masked_entries_are_left_out():
    walks = np.ma.masked_equal([[1, 2, -1], [3, -1, -1], [2, 1, 3]], -1)
    assert lines_of(walks) == lines_of(list(walks)) == expected("1 2\n3\n2 1 3")


def test_an_array_as_held_out_text():
    walks = np.random.default_rng(1).integers(20, size=(200, 9))
    assert epoch_records(walks, valid=walks, checkpoint="run", metrics="metrics")[-1]["valid_loss"] > 0


def test_a_vocabulary_that_word2vec_c_wrote(caplog):
    saved(b"</s> 9\n10\xc2\xa0000 7\na 5\nb 4\n" + ("中" * 33).encode()[:98] + b" 3\n", "vocab")
    assert train([["a", "b"]] * 9, read_vocab="vocab").words == ["a", "b"]
    assert "leaving out 2 words" in caplog.text
    assert train([["a", "b", "</s>"]] * 9, read_vocab="vocab").words == ["</s>", "a", "b"]
    latin = {"read_vocab": saved(b"</s> 1\n\xe9 5\nb 4\n", "vocab"), "encoding": "latin-1"}
    assert train(saved(b"\xe9 b\n" * 9), **latin).words == ["é", "b"]


@pytest.mark.parametrize("seed", range(5))
def test_threads_share_the_counting_and_the_search_for_pairs(seed, monkeypatch):
    monkeypatch.setattr("w2vfast.corpus.encoded._COUNTED_AT_ONCE", 3)
    monkeypatch.setattr("w2vfast.corpus.encoded._COMMON_WORDS", 5)
    rng = np.random.default_rng(seed)
    lines = [[f"w{word}" for word in rng.integers(300, size=rng.integers(1, 7))] for _ in range(150)]
    corpus = read_corpus(lines, {"min_count": 3, "threads": 2})
    words = corpus.vocabulary.words()
    counts = {word: count for word, count in Counter(chain(*lines)).items() if count >= 3}
    assert dict(zip(words, corpus.vocabulary.counts, strict=True)) == counts
    paired = set().union(*(kept for line in lines if len(kept := counts.keys() & line) > 1))
    assert set(compress(words, corpus.is_paired)) == paired
