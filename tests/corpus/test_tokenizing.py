import json
import shutil
from pathlib import Path

import gensim.models.phrases
import numpy as np
import pandas as pd
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import w2vfast
from tests.support import FIXTURES, FLAGS, lines_of, train, write_lines

FIRST_RULE = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:['’_][\p{L}\p{M}\p{N}]+)*")
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:['_\u200c\u200d][\p{L}\p{M}\p{N}]+)*")
PIECES = [
    "हिन्दी",
    "العَرَبِيَّة",
    "٣",
    "ΟΔΟΣ",
    "caf\u00e9",
    "cafe\u0301",
    "𝒳",
    "中文",
    "😀",
    "।",
    "،",
    *"\u00ad\u200c\u200d\u200b\ufe0f\u0301`ʼ",
    *"aZ9'’_-.\"— \n\u00a0²",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.characters(max_codepoint=0x7FF, exclude_categories=["Cn", "Cc"])),
    st.booleans(),
)
def test_words_are_those_of_a_regular_expression(pieces, lowercase):
    text = "".join(pieces) + "\nx y"
    Path("raw").write_text(text, "utf-8", newline="")
    cased = text.lower() if lowercase else text
    visible = regex.sub(r"(?![\u200b-\u200d])[\p{Cf}\ufe00-\ufe0f]", "", cased)
    tidied = regex.sub(r"(?<=['_\u200c\u200d])[\u200c\u200d]", "", regex.sub("[’‘ʼ＇′´`]", "'", visible))
    for rule, pattern, content in (1, FIRST_RULE, cased), (2, WORD, tidied):
        expected = [words for line in content.split("\n") if (words := pattern.findall(line))]
        tokenizer = w2vfast.Phrases(lowercase, "words", word_rule=rule)
        assert lines_of("raw", phrases=tokenizer) == expected
        assert tokenizer.apply(text) == [word for line in expected for word in line]


WEB_TEXT = "Donau\u00addampfer می\u200cروم don't don’t donʼt ❤\ufe0f\n"
OLD_WORDS = ["Donau", "dampfer", "می", "روم", "don't", "don’t", "donʼt", "\ufe0f"]


def test_invisible_characters_and_apostrophes():
    Path("raw").write_text(WEB_TEXT, "utf-8", newline="")
    assert lines_of("raw", tokenize="words") == [["Donaudampfer", "می\u200cروم", "don't", "don't", "don't", "❤"]]
    assert train("raw", tokenize="words", output="v.npz").tokenizer == w2vfast.load("v.npz").tokenizer


def test_what_a_release_stored_keeps_its_rule_for_words():
    Path("raw").write_text(WEB_TEXT + "at war\n", "utf-8", newline="")
    shutil.copytree(FIXTURES / "checkpoint-v2", "old")
    expected = {word.lower() for word in OLD_WORDS}
    assert set(train("raw", update="old", checkpoint="new")) > expected
    assert set(train("raw", update="new", output="v.npz")) > expected
    assert set(train("raw", init_from="v.npz")) > expected
    assert set(w2vfast.Phrases.load(FIXTURES / "phrases-v1.json").apply(WEB_TEXT)) == expected
    assert set(w2vfast.load("v.npz").tokenizer.apply(WEB_TEXT)) == expected


def test_a_column_of_texts_is_a_corpus_and_a_list_of_them_is_explained():
    texts = [None, "A fine film. See it/them!", float("nan"), "Not fine. " * 500]
    expected = [["A", "fine", "film", "See", "it", "them"], ["Not", "fine"] * 500]
    assert lines_of(pd.Series(texts), tokenize="words") == lines_of(np.array(texts), tokenize="words") == expected
    for text in texts[1::2]:
        with pytest.raises(w2vfast.Error, match=r"^.{,100}To train on texts.*text.split"):
            train([text])


def test_a_long_text_without_spaces_is_cut_between_words():
    Path("raw").write_text("it's,a—war;" * 150_000, "utf-8", newline="")
    assert lines_of("raw", tokenize="words", threads=2) == [["it's", "a", "war"] * 150_000]


def documents(count=3000):
    rng = np.random.default_rng(1)
    fixed = ["secretary of state", "has been", "new york city", "bank of the west", "of", "the", "state"]
    pieces = [*fixed, *(f"w{number}" for number in range(60))]
    return [" ".join(rng.choice(pieces, 50)).split() for _ in range(count)]


@pytest.mark.parametrize("threads", [1, 3])
def test_phrases_with_connectors_in_bulk_and_one_by_one(cli, threads):
    text = write_lines("corpus", lines := documents())
    learn = f"phrases {text} --connectors english --threshold 20 --passes 2 --threads {threads}"
    assert cli(f"{learn} -o joined --save-phrases saved").status == 0
    phrases, joined = (
        w2vfast.Phrases.load("saved"),
        list(map(str.split, Path("joined").read_text("utf-8").splitlines())),
    )
    sentence = "the secretary of state has been in new york city of bank of the west"
    assert (
        " ".join(phrases.apply(sentence.split()))
        == "the secretary_of_state has been in new_york_city of bank_of_the_west"
    )
    assert list(map(phrases.apply, lines)) == joined == lines_of(text, phrases="saved", threads=threads)
    assert cli(f"phrases {text} --phrases saved -o -").out == Path("joined").read_text("utf-8")
    assert w2vfast.learn_phrases(lines, threshold=20).apply("has been") == ["has_been"]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", "of", "the"]), max_size=8), max_size=4))
def test_phrases_are_applied_as_gensim_applies_them(lines):
    known = {("a", "b"), ("b", "c"), ("a", "of", "a"), ("c", "of", "the", "b"), ("z", "a")}
    phrases = w2vfast.Phrases(connectors=frozenset({"of", "the"}), passes=(frozenset(known),))
    theirs = gensim.models.phrases.Phrases([["x"]], connector_words=phrases.connectors).freeze()
    theirs.phrasegrams = {"_".join(phrase): 100 for phrase in known}
    lines = [*filter(None, lines), ["x", "y"]]
    assert list(map(phrases.apply, lines)) == [theirs[line] for line in lines] == lines_of(lines, phrases=phrases)


def test_the_preparation_passes_through_every_store(cli):
    Path("raw").write_text("The Secretary of State, at war.\n" * 9, "utf-8", newline="")
    phrases = FIXTURES / "phrases-v1.json"
    assert cli(f"encode raw --phrases {phrases} -o ids").status == 0
    assert cli(f"train ids {FLAGS} -o model.npz --checkpoint run --valid raw").status == 0
    for vectors in w2vfast.load("model.npz"), train("raw", update="run"):
        assert vectors.words == ["the", "secretary_of_state", "at", "war"]
        embedded = vectors.embed(["SECRETARY of state: war?", ["War!", "war", "at"], "", "unknown", None, np.nan])
        expected = [vectors.mean(["secretary_of_state", "war"]), vectors.mean(["war", "war", "at"])]
        np.testing.assert_allclose(embedded, np.pad(expected, ((0, 4), (0, 0))), atol=1e-7)
    assert cli(f"train raw {FLAGS} --checkpoint other").status == 0
    assert cli(f"train raw {FLAGS} --checkpoint other --phrases {phrases}").failed_with("checkpoint")


@pytest.mark.parametrize("change", [{"version": 99}, {"passes": [[[1, 2]]]}, {"kind": "other"}, {"connectors": None}])
def test_a_wrong_file_of_phrases_is_refused(change):
    Path("saved").write_text(
        json.dumps(json.loads((FIXTURES / "phrases-v1.json").read_text("utf-8")) | change), "utf-8", newline=""
    )
    with pytest.raises(w2vfast.Error, match=r"upgrade|damaged"):
        w2vfast.Phrases.load("saved")
