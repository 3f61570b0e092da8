"""The defaults' scores on generated text whose structure is known. Each guard also shows what it would catch."""

import copy

import numpy as np
import pytest

import w2vfast

COMMON_WORDS = 2000


def generated(lines, length, topics, words_of_a_topic, share):
    """Each line has a topic, whose words make this share of it. The rest are common words, drawn by Zipf's law."""
    rng = np.random.default_rng(1)
    zipf = 1 / np.arange(1, COMMON_WORDS + 1)
    common = rng.choice(COMMON_WORDS, (lines, length), p=zipf / zipf.sum())
    labels = rng.integers(topics, size=lines)
    topical = COMMON_WORDS + labels[:, None] * words_of_a_topic + rng.integers(words_of_a_topic, size=common.shape)
    ids = np.where(rng.random(common.shape) < share, topical, common)
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (COMMON_WORDS + topics * words_of_a_topic, 7))
    spellings = np.array(list(map("".join, letters)))
    topic_of = {word: at // words_of_a_topic for at, word in enumerate(spellings[COMMON_WORDS:].tolist())}
    return spellings[ids].tolist(), labels, topic_of


def share_of_neighbours_in_topic(**settings):
    lines, _, topic_of = generated(5000, 20, 100, 20, 0.15)
    vectors = w2vfast.train(lines, threads=1, **settings)
    words = [word for word in vectors.words if word in topic_of]
    rows, _ = vectors.neighbours(5, words=words)
    pairs = ((word, vectors.words[row]) for word, found in zip(words, rows, strict=True) for row in found)
    return np.mean([topic_of[word] == topic_of.get(other) for word, other in pairs])


def test_the_defaults_learn_the_rare_words_of_a_small_corpus():
    assert share_of_neighbours_in_topic() > 0.85


@pytest.mark.parametrize("settings", [{"epochs": 5}, {"weight_decay": 0}], ids=["few epochs", "a lowered rate"])
def test_that_guard_fails_with(settings):
    assert share_of_neighbours_in_topic(**settings) < 0.5


@pytest.fixture(scope="module")
def documents():
    lines, labels, _ = generated(3000, 40, 150, 2, 0.05)
    texts = [" ".join(line).capitalize() + "." for line in lines]
    return w2vfast.train(texts, preset="documents", threads=1), texts, labels


def share_of_documents_in_topic(documents, pooling):
    model, texts, labels = documents
    rows, _ = w2vfast.Vectors(list(map(str, range(len(texts)))), model.embed(texts, pooling)).neighbours(10)
    return np.mean(labels[rows] == labels[:, None])


def test_documents_of_one_topic_lie_together(documents):
    assert share_of_documents_in_topic(documents, None) > 0.37


def test_they_do_so_under_the_pooling_of_stored_models(documents):
    """Here the other words are pure noise and have short vectors, so scaling them to length 1 costs something."""
    model, texts, labels = documents
    stored = copy.copy(model)
    stored.fitted = {name: array for name, array in model.fitted.items() if name != "pooling_unit_length"}
    assert share_of_documents_in_topic((stored, texts, labels), None) > 0.42


def test_that_guard_fails_without_pooling(documents):
    assert share_of_documents_in_topic(documents, "mean") < 0.35
