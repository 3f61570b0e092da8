from pathlib import Path

import gensim.models
import numpy as np
import pytest

import w2vfast
from tests.model import reference
from tests.support import epoch_records, hyperparameters, one_thread_trainer, planted_lines, purity, same, train
from w2vfast.gensim import FastText
from w2vfast.model.weights import new_weights
from w2vfast.system.threads import ThreadPool
from w2vfast.text.ngrams import NgramLists

SUBWORDS = {"subwords": True, "min_n": 2, "buckets": 5000}


@pytest.mark.parametrize(("model", "objective"), [("skipgram", "ns"), ("cbow", "hs")])
def test_each_row_of_a_word_gets_its_whole_gradient(model, objective):
    rng, words = np.random.default_rng(1), 3000  # beyond the common ones, and over several batches
    sizes, counts = rng.integers(0, 6, words), np.arange(words, 0, -1) ** 3
    lists = NgramLists(np.cumsum([0, *sizes]), rng.integers(2000, size=sizes.sum(), dtype=np.uint32))
    settings = {"model": model, "objective": objective, "fixed_window": True, "window": 1, "noise_exponent": 1e6}
    hyper, lines = (
        hyperparameters(**settings, learning_rate=1e-4, min_learning_rate=1e-4),
        rng.integers(words, size=(3, 400)),
    )
    members = np.zeros((words, 2000))
    np.add.at(members, (np.repeat(np.arange(words), sizes), lists.rows), 1)
    with ThreadPool(1) as pool, one_thread_trainer(lines, counts, hyper, ngrams=lists) as trainer:
        weights = new_weights(words, hyper, pool, 2000)
        before = {name: rng.normal(0, 0.2, weights.values(name).shape).astype(np.float32) for name in weights.matrices}
        for name, matrix in before.items():
            weights.values(name)[:] = matrix
        trainer.start(weights)
        list(trainer.rounds(trainer._epoch))
    composed = (before["input"] + members @ before["ngrams"]) / (1 + sizes[:, None])
    _, expected = reference.loss_and_changes(
        lines, counts, hyper, {"input": composed, objective: before[objective].astype(float)}
    )
    for name, change in (expected | {"ngrams": members.T @ expected["input"]}).items():
        assert np.linalg.norm((weights.values(name) - before[name]) / 1e-4 - change) < 0.06 * np.linalg.norm(change), (
            name
        )


@pytest.mark.parametrize(("model", "objective"), [("skipgram", "ns"), ("skipgram", "nce"), ("cbow", "hs")])
def test_many_threads_learn_and_report_a_held_out_loss(model, objective):
    settings = {"model": model, "objective": objective, "threads": 8, **SUBWORDS}
    assert purity(train(planted_lines(5000), **settings)) == 1
    losses = [
        epoch_records(planted_lines(), valid=planted_lines(seed=2), learning_rate=rate, **settings)[-1]
        for rate in (0.02, 1e-20)
    ]
    assert losses[0]["valid_loss"] < 0.8 * losses[1]["valid_loss"]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stopped_run_gives_the_same_bytes(threads):
    def stop(*_):
        raise w2vfast.StopTraining

    lines, settings = planted_lines(5000), {"threads": threads, "deterministic": True, **SUBWORDS}
    train(lines, checkpoint="run", on_epoch=stop, **settings)
    resumed, whole = train(lines, checkpoint="run", **settings), train(lines, **settings)
    assert (same(resumed, whole), purity(whole), resumed["a11"].tobytes()) == (True, 1, whole["a11"].tobytes())


def test_an_update_starts_from_the_old_vectors_and_ngrams():
    old = train(planted_lines(), checkpoint="run", **SUBWORDS)
    new = w2vfast.train(planted_lines(groups="xya"), update="run", learning_rate=1e-20, threads=1)
    assert new.words[:30] == old.words
    np.testing.assert_allclose(new[[*old.words, "aaa"]], old[[*old.words, "aaa"]], atol=1e-5)


def test_words_too_short_for_any_ngram():
    assert train([["a", "b"]], subwords=True, min_n=6, checkpoint="run", output="v.npz").get("other") is None
    assert w2vfast.load("v.npz", mmap=True).words == train([["a", "b"]], update="run").words


def test_gensims_fasttext_has_the_same_gradient(our_engine):
    def changes(kind):
        model = kind(sg=1, vector_size=16, bucket=99, min_n=2, workers=1, sample=0, alpha=2e-5, min_alpha=2e-5)
        model.build_vocab(lines := planted_lines(2000))
        matrices = model.wv.vectors_vocab, model.wv.vectors_ngrams
        model.syn1neg[:] = np.random.default_rng(1).normal(0, 0.3, model.syn1neg.shape)
        before = np.concatenate(matrices)
        model.train(lines, total_examples=2000, epochs=8)
        return np.concatenate(matrices) - before

    ours, theirs = changes(FastText), changes(gensim.models.FastText)
    assert np.linalg.norm(ours - theirs) < 0.06 * np.linalg.norm(theirs)


def test_noise_words_are_not_used_again(monkeypatch):
    monkeypatch.setattr("w2vfast.model.noise.CACHED_WORDS", 1)
    Path("vocab").write_text("".join(f"w{number} 1\n" for number in range(9000)), "utf-8", newline="")

    def noise_words(**settings):
        train([["w0", "w1"] * 200], read_vocab="vocab", epochs=1, save_output="out.npz", **settings)
        return w2vfast.load("out.npz").matrix.any(axis=1).sum()

    assert noise_words(**SUBWORDS) > 3 * noise_words()
