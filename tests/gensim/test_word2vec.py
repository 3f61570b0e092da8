import copy
import logging
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from pathlib import Path

import gensim.models
import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec

import w2vfast
from tests.support import PYTHON, planted_lines, purity, run, write_lines
from w2vfast.gensim import FastText, Word2Vec, patch, unpatch

Theirs = gensim.models.Word2Vec
SMALL = {"vector_size": 16, "workers": 1, "min_count": 1, "sample": 0}
LINES = planted_lines(600)
pytestmark = [pytest.mark.filterwarnings("error:w2vfast leaves"), pytest.mark.usefixtures("our_engine")]


def as_vectors(model):
    return w2vfast.Vectors(model.wv.index_to_key, model.wv.vectors)


def on_epoch_end(function):
    return [type("Callback", (CallbackAny2Vec,), {"on_epoch_end": lambda _, model: function(model)})()]


def changes(kind, names, lines, prepare=lambda model: None, **settings):
    """What a low rate does to random weights: the gradient."""
    model = kind(**SMALL | settings, alpha=5e-6, min_alpha=5e-6)
    model.build_vocab(lines)
    prepare(model)
    rng, matrices = np.random.default_rng(1), [vars(model.wv).get(name, vars(model).get(name)) for name in names]
    for matrix in matrices:
        matrix[:] = rng.normal(0, 0.3, matrix.shape)
        matrix[:, 0] = 0.03**0.5 * (kind is Theirs)  # gensim's table gives the sigmoid of a score 0.03 too low
    before = [matrix.copy() for matrix in matrices]
    counts = model.train(lines, total_examples=len(lines), epochs=6, compute_loss=True)
    moves = [(after - start)[:, 1:] for after, start in zip(matrices, before, strict=True)]
    return moves, counts, model.running_training_loss


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"hs": 1, "negative": 0},
        {"hs": 1, "negative": 3, "sorted_vocab": 0},
        {"cbow_mean": 0, "shrink_windows": False, "window": 2},
        {"sample": 0.01, "ns_exponent": -0.5},
    ],
)
def test_the_gradient_and_the_counts_are_gensims(sg, settings):
    lines = [[f"{word} x" if word > 5 else 100 + word for word in row] for row in zipf_rows()]
    names = ["vectors"] + ["syn1"] * settings.get("hs", 0) + ["syn1neg"] * bool(settings.get("negative", 5))

    def lock(model):
        model.wv.vectors_lockf = np.array([1, 0, 0.5], np.float32)

    (ours, our_counts, our_loss), (theirs, counts, loss) = (
        changes(kind, names, lines, lock, sg=sg, **settings) for kind in (Word2Vec, Theirs)
    )
    assert not ours[0][1::3].any()
    for one, other in zip(ours, theirs, strict=True):
        assert np.linalg.norm(one - other) < 0.06 * np.linalg.norm(other)
    assert our_counts == pytest.approx(counts, rel=0.02)
    assert our_loss == pytest.approx(0.97 * loss, rel=0.03)  # that table also adds about 0.02 to each term of 0.7


def zipf_rows():
    return np.minimum(np.random.default_rng(1).zipf(1.3, (3000, 16)), 14).tolist()


@pytest.mark.parametrize(
    "settings",
    [{"min_count": 3}, {"max_final_vocab": 20}, {"sorted_vocab": 0}, {"null_word": 1}, {"trim_rule": lambda *_: 0}],
)
def test_the_vocabulary_is_gensims(settings, monkeypatch):
    monkeypatch.setattr("w2vfast.gensim.segments._TOKENS_PER_THREAD", 50)
    lines = [[], *(np.random.default_rng(1).zipf(1.3, (300, 7)) + 1000).astype(str).tolist(), []]
    ours, theirs = (kind(lines, epochs=1, **SMALL | settings) for kind in (Word2Vec, Theirs))
    assert type(ours.wv) is gensim.models.KeyedVectors
    assert ours.wv.index_to_key == theirs.wv.index_to_key
    assert np.array_equal(ours.wv.expandos["count"], theirs.wv.expandos["count"])
    assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)
    assert vars(ours).keys() == vars(theirs).keys()


def test_every_form_of_corpus_is_learnt_and_one_worker_repeats(monkeypatch):
    monkeypatch.setattr("w2vfast.gensim.segments._TOKENS_PER_THREAD", 500)
    path = str(write_lines("corpus.txt", LINES))
    for corpus in {"sentences": LINES}, {"corpus_file": path}, {"sentences": np.array(LINES)}:
        one, again, other = (as_vectors(Word2Vec(**corpus, **SMALL, sg=1, seed=seed)) for seed in (1, 1, 2))
        assert purity(one) == 1
        assert one.matrix.tobytes() == again.matrix.tobytes() != other.matrix.tobytes()


def test_an_iterable_is_read_on_every_pass_and_the_rate_falls_over_all():
    class Changing:
        passes = 0

        def __iter__(self):
            self.passes += 1
            return iter([["a", "b"], ["c", "d"]] if self.passes == 1 else [["c", "d"] * 9] * 2)

    corpus, rates = Changing(), []
    callbacks = on_epoch_end(lambda model: rates.append(model.min_alpha_yet_reached))
    model = Word2Vec(corpus, **SMALL, epochs=4, alpha=0.05, min_alpha=0.01, callbacks=callbacks)
    untrained = Theirs(**SMALL)
    untrained.build_vocab([["a", "b"], ["c", "d"]])
    assert (corpus.passes, rates) == (5, pytest.approx([0.05, 0.04, 0.03, 0.02]))  # as in gensim, for one job
    assert [np.array_equal(model.wv[word], untrained.wv[word]) for word in "abcd"] == [True, True, False, False]


def test_a_list_that_changes_after_counting_is_read_again():
    lines, model = [["a", "b"], ["c", "d"]], Word2Vec(**SMALL)
    model.build_vocab(lines)
    lines[1] = ["a", "b", "new"]
    assert model.train(lines, total_examples=2, epochs=2) == (8, 10)


def test_callbacks_see_and_edit_the_weights():
    seen = []

    def edit(model):
        seen.append(model.wv.vectors.copy())
        model.wv.vectors = np.full_like(model.wv.vectors, len(seen))
        model.wv.vectors_lockf = np.zeros(1, np.float32)

    Word2Vec(LINES, **SMALL, epochs=3, callbacks=on_epoch_end(edit))
    assert np.abs(seen[0]).max() > 0.1
    assert [set(matrix.ravel()) for matrix in seen[1:]] == [{1}, {2}]


def test_an_interrupt_keeps_what_was_learnt(monkeypatch):
    def interrupted():
        yield from LINES * 4
        raise KeyboardInterrupt

    monkeypatch.setattr("w2vfast.gensim.segments._TOKENS_PER_THREAD", 500)
    model = Word2Vec(**SMALL, sg=1)
    model.build_vocab(LINES)
    with pytest.raises(KeyboardInterrupt):
        model.train(interrupted(), total_examples=10**6, epochs=1)
    assert purity(as_vectors(model)) == 1


def test_models_move_between_the_libraries():
    model = Word2Vec(LINES, **SMALL)
    model.save("ours.model")
    assert b"w2vfast" not in Path("ours.model").read_bytes() + pickle.dumps(FastText(**SMALL))
    theirs = Theirs.load("ours.model")
    assert type(theirs) is Theirs
    assert np.array_equal(theirs.wv.vectors, model.wv.vectors)
    theirs.save("theirs.model")
    for further in Word2Vec.load("theirs.model"), copy.deepcopy(model):
        further.build_vocab(more := planted_lines(600, groups="xyz"), update=True)
        further.train(more, total_examples=600, epochs=5, start_alpha=0.05)
        assert (type(further), purity(as_vectors(further))) == (Word2Vec, 1)
    assert len(model.wv) == 30


def test_gensims_log_lines_appear(caplog):
    with caplog.at_level(logging.INFO, "gensim"):
        Word2Vec(LINES, **SMALL)
    assert "collected 30 word types from a corpus of 7200 raw words and 600 sentences" in caplog.text
    assert "EPOCH 4: training on 7200 raw words (7200 effective words)" in caplog.text


def test_what_gensim_must_do_gets_one_warning():
    documents = [gensim.models.doc2vec.TaggedDocument(line, [number]) for number, line in enumerate(LINES)]
    patch()
    try:
        for reason, call in {
            "Doc2Vec has a training step": lambda: gensim.models.Doc2Vec(documents, **SMALL),
            "max_vocab_size": lambda: Theirs(LINES, max_vocab_size=1000, **SMALL),
        }.items():
            with warnings.catch_warnings(record=True, action="always") as caught:
                assert np.abs(call().wv.vectors).max() > 0.1
            assert [reason in str(warning.message) for warning in caught] == [True]
    finally:
        unpatch()


def test_patch_reaches_a_class_that_was_imported_earlier():
    before, ours = Theirs(LINES, **SMALL), Word2Vec(LINES, **SMALL)
    patch()
    patch()
    patched = Theirs(LINES, **SMALL)
    unpatch()
    assert patched.wv.vectors.tobytes() == ours.wv.vectors.tobytes() != before.wv.vectors.tobytes()
    assert Theirs(LINES, **SMALL).wv.vectors.tobytes() == before.wv.vectors.tobytes()


@pytest.mark.parametrize("target", ["app/script.py", "-m app.script"])
def test_a_script_runs_patched(target):
    Path("app").mkdir()
    Path("app/script.py").write_text(
        "import sys; from gensim.models import Word2Vec\n"
        "print(__name__, sys.argv[1:], Word2Vec._train_epoch.__module__); sys.exit(7)"
    )
    ended = run(f"{PYTHON} -m w2vfast.gensim {target} -m --x")
    assert (ended.status, ended.out) == (7, "__main__ ['-m', '--x'] w2vfast.gensim.classes\n")


def test_some_of_gensims_own_tests():
    script = Path(__file__).parents[2] / "scripts/gensim_tests.py"
    chosen = "test_cbow_neg_online or test_rule or test_build_vocab_from_freq"
    ended = run(f"{PYTHON} {script} gensim.test.test_word2vec -k '{chosen}'")
    assert (ended.status, "left to gensim: 0" in ended.out) == (0, True), ended.out


@pytest.mark.parametrize(
    ("theirs", "ours"), [("vector_size", "dim"), ("workers", "threads"), ("sg", "model"), ("alpha", "learning_rate")]
)
def test_gensims_keywords_name_ours(theirs, ours):
    with pytest.raises(w2vfast.Error, match=f"did you mean '{ours}'"):
        w2vfast.train(LINES, **{theirs: 1})


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("--lr", "--learning-rate"), ("-minCount", "--min-count"), ("-dim", "--dim"), ("--vector_size", "--dim")],
)
def test_other_programs_flags_name_ours(cli, theirs, ours):
    assert cli(f"train corpus.txt {theirs} 1").failed_with(theirs, ours, status=2)


@pytest.mark.filterwarnings("always:w2vfast leaves")
@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        (planted_lines(3000, size=200), {"alpha": 0.6}),
        (planted_lines(500, 40, "a", 4), {"alpha": 0.05, "window": 10, "negative": 15, "vector_size": 100}),
    ],
)
def test_weights_stay_as_short_as_gensims(lines, settings):
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (kind(lines, **SMALL | settings, sg=1, epochs=1).wv.vectors for kind in (Word2Vec, Theirs))
    assert np.linalg.norm(ours, axis=1).max() < 10 * np.linalg.norm(theirs, axis=1).max()


def test_divergence_is_reported():
    with pytest.warns(RuntimeWarning, match="diverged at alpha=0.9"):
        Word2Vec(planted_lines(3000), **SMALL, sg=1, epochs=1, alpha=0.9)


@pytest.mark.parametrize("lines", [400, 1500, 5000])
def test_a_small_corpus_moves_the_weights_as_far_as_in_gensim(lines):
    ours, theirs = (
        kind(planted_lines(lines), **SMALL, sg=1, epochs=1, alpha=1e-4, min_alpha=0).syn1neg
        for kind in (Word2Vec, Theirs)
    )
    assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(theirs), rel=0.1)


def test_two_threads_may_train_one_model():
    model = Word2Vec(**SMALL, sg=1, alpha=0.05)
    corpora = planted_lines(3000, groups="abc"), planted_lines(3000, groups="xyz")
    model.build_vocab(corpora[0] + corpora[1])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda lines: model.train(lines, total_examples=3000, epochs=1), corpora))
    assert np.linalg.norm(model.wv.vectors, axis=1).min() > 0.5
    assert purity(as_vectors(model)) == 1


def test_fasttexts_callbacks_see_trained_vectors():
    seen = []
    callbacks = on_epoch_end(lambda model: seen.append(model.wv["a1"].copy()))
    model = FastText(LINES, **SMALL, sg=1, bucket=99, callbacks=callbacks)
    assert np.array_equal(seen[-1], model.wv["a1"])


def test_a_step_that_is_patched_on_gensims_class_is_run(monkeypatch):
    jobs, step = [], Theirs._do_train_job
    monkeypatch.setattr(Theirs, "_do_train_job", wraps(step)(lambda *arguments: jobs.append(1) or step(*arguments)))
    with pytest.warns(RuntimeWarning, match="_do_train_job"):
        Word2Vec(LINES, **SMALL)
    assert len(jobs) == 5


@pytest.mark.parametrize("from_file", [False, True])
def test_repeated_calls_warn_of_alpha_only_where_gensim_does(caplog, from_file):
    corpus = {"corpus_file": str(write_lines("a.txt", LINES))} if from_file else {"corpus_iterable": LINES}
    for kind in Theirs, Word2Vec:
        model = kind(**SMALL)
        model.build_vocab(LINES)
        for _ in range(2):
            model.train(**corpus, total_examples=600, total_words=7200, epochs=1)
        assert "alpha" not in caplog.text


def test_a_script_has_the_paths_that_python_gives_it():
    Path("s.py").write_text("import sys; print(__file__, sys.argv, sys.path[0], sys.modules['__main__'].__file__)")
    assert run(f"{PYTHON} -m w2vfast.gensim s.py x").out == run(f"{PYTHON} s.py x").out != ""
