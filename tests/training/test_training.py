from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import w2vfast
from tests.support import (
    COMMAND,
    FLAGS,
    MODES,
    epoch_records,
    planted_lines,
    purity,
    read_records,
    run,
    same,
    train,
    write_lines,
)
from w2vfast.settings.hyperparameters import RequestedHyperparameters
from w2vfast.training.defaults import resolved


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(("model", "objective"), MODES)
def test_planted_groups_are_found(model, objective, threads):
    assert purity(train(planted_lines(5000), model=model, objective=objective, threads=threads)) == 1


def test_the_end_of_a_long_line_is_trained():
    line = [f"w{n % 50}" for n in range(20_000)] + ["p", "q"] * 50
    untrained = train([line], learning_rate=1e-20)
    assert np.linalg.norm(train([line])["p"] - untrained["p"]) > 0.1


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_each_token_is_visited_once_an_epoch(threads):
    lines = [list("abcdefg")] * 5001 + [[letter * 30 for letter in "abcdefg"]] * 5002
    assert [record["tokens"] for record in epoch_records(lines, threads=threads, epochs=2)] == [70_021] * 2


def test_windows_stop_at_line_and_file_ends():
    """If none crosses, each word has one possible neighbour, and the loss can reach zero."""
    lines = write_lines("lines.txt", [["a", "b"], ["c", "d"]] * 3000)
    for n in range(600):
        Path(f"{n}.part").write_text("c d" if n % 2 else "a b", "utf-8", newline="")
    for corpus in lines, sorted(Path().glob("*.part"), key=lambda path: int(path.stem)):
        assert epoch_records(corpus, objective="softmax", learning_rate=0.2)[-1]["loss"] < 0.01


def test_loss_is_a_mean_whatever_the_threads():
    lines = planted_lines(20_000)
    one, four = (epoch_records(lines, threads=threads, objective="softmax", epochs=2)[-1] for threads in (1, 4))
    assert one["loss"] == pytest.approx(np.log(6), rel=0.02)
    assert four["loss"] == pytest.approx(np.log(6), rel=0.02)


@pytest.mark.parametrize("threads", [1, 3])
def test_one_schedule_for_the_run(corpus, threads):
    records = epoch_records(corpus, epochs=3, threads=threads, learning_rate=0.04, min_learning_rate=0.01)
    assert [record["learning_rate"] for record in records] == pytest.approx([0.03, 0.02, 0.01])


def test_the_rate_falls_within_an_epoch():
    """Each pair occurs once, so how far its output row moves from zero tells the rate at which it was trained."""
    lines = np.arange(8000).reshape(-1, 2)
    first = train(lines, learning_rate=1e-20, epochs=1).matrix
    outputs = train(lines, learning_rate=0.01, epochs=1, negative=1, export="output", precision="float32").matrix
    rates = 2 * np.einsum("ij,ij->i", outputs[1::2], first[::2]) / np.square(first[::2]).sum(axis=1)
    assert np.median(rates.reshape(4, -1), axis=1) == pytest.approx([0.00875, 0.00625, 0.00375, 0.00125], rel=0.05)


def test_one_thread_and_one_seed_give_the_same_bytes():
    write_lines("ties.txt", [list("qwertyuiop")] * 20)
    for name, seed in ("1", 1), ("2", 1), ("3", 2):
        run(f"{COMMAND} train ties.txt {FLAGS} --seed {seed} -o {name}", PYTHONHASHSEED=name)
    assert Path("1").read_bytes() == Path("2").read_bytes() != Path("3").read_bytes()
    assert w2vfast.load("1").words == list("qwertyuiop")


@pytest.mark.parametrize("words", [30, 100_000])  # one thread fills the first 32,768 rows
def test_initial_vectors_do_not_depend_on_threads(words):
    one, five = (train([range(words)], epochs=1, threads=threads, learning_rate=1e-30) for threads in (1, 5))
    assert same(one, five)
    assert 0.9 / 16 < np.abs(one.matrix).max() <= 1 / 16
    assert len(np.unique(one.matrix, axis=0)) == words


@pytest.mark.parametrize("objective", ["ns", "hs", "nce", "softmax"])
def test_divergence_stops_the_run(cli, corpus, objective):
    ended = cli(f"train corpus.txt {FLAGS} --objective {objective} --learning-rate 1e6 --epochs 1000000")
    assert ended.failed_with("diverged", "lower --learning-rate")
    assert not Path("corpus.vec").exists()


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("objective", ["ns", "hs", "nce", "softmax"])
def test_five_words_on_32_threads_stay_finite(objective, deterministic):
    lines = np.random.default_rng(1).integers(5, size=(400, 1000))
    vectors = train(lines, model="cbow", objective=objective, window=50, threads=32, deterministic=deterministic)
    assert np.abs(vectors.matrix).max() < 100


def test_a_big_window_does_not_overshoot():
    assert purity(train(planted_lines(100, 300), window=50, negative=25)) == 1


def test_a_given_sample_that_drops_most_tokens_is_warned_of(cli):
    np.savetxt("walks.txt", np.random.default_rng(1).integers(34, size=(340, 40)), "%d")
    assert "--sample 0.001 drops 78% of the tokens" in cli("train walks.txt --dim 16 --sample 1e-3 -q").err


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", "", "empty"),
        (" \n\n", "", "empty"),
        ("a b c\n", "--min-count 5", "--min-count 5"),
        ("a a a a a a\n", "", "at least two"),
        ("a\nb\n" * 9, "", "no line has two words"),
        ("a b\n" * 9, "--max-vocab 1", "--max-vocab"),
        ("a b\n" * 9, "--sample 1e-12", "--sample"),
    ],
)
def test_nothing_to_learn_is_an_error(cli, text, flags, cause):
    Path("corpus.txt").write_text(text, "utf-8", newline="")
    assert cli(f"train corpus.txt {FLAGS} {flags}".strip()).failed_with(cause)
    assert not Path("corpus.vec").exists()


def test_no_word_is_invented_or_special():
    assert train([["a", "</s>", "b"]]).words == ["a", "</s>", "b"]
    assert train([[0, 1, 2]]).words == ["0", "1", "2"]


@pytest.mark.parametrize("objective", ["ns", "hs", "nce"])
def test_counts_are_64_bit(corpus, objective):
    counts = {word: 5_000_000_000 * count for word, count in Counter(corpus.read_text("utf-8").split()).most_common()}
    Path("vocab").write_text("".join(f"{word} {count}\n" for word, count in counts.items()), "utf-8", newline="")
    assert purity(train(corpus, read_vocab="vocab", save_vocab="again", objective=objective)) == 1
    assert Path("again").read_text("utf-8") == Path("vocab").read_text("utf-8")


def test_exclude_window_ends_on_a_tiny_vocabulary():
    assert np.isfinite(train([["a", "b"]] * 100, exclude_window=True).matrix).all()


def test_exports(corpus):
    inputs, outputs = train(corpus, save_output="out.bin"), train(corpus, export="output")
    assert same(w2vfast.load("out.bin"), outputs)
    assert not same(inputs, outputs)
    np.testing.assert_array_equal(train(corpus, export="average").matrix, (inputs.matrix + outputs.matrix) / 2)


def test_held_out_loss_uses_fixed_draws_and_leaves_training_alone(corpus):
    valid = write_lines("valid.txt", planted_lines(300, seed=2))
    losses = [record["valid_loss"] for record in epoch_records(corpus, valid=valid, learning_rate=0.003)]
    assert losses == sorted(losses, reverse=True)
    untrained = [record["valid_loss"] for record in epoch_records(corpus, valid=valid, learning_rate=1e-30)]
    assert len(set(untrained)) == 1
    assert untrained[0] > losses[0]
    assert same(train(corpus, valid=valid), train(corpus))


def test_metrics(corpus):
    train(corpus, metrics="metrics", epochs=2, valid=corpus)
    start, *epochs, end = read_records("metrics")
    expected = {"event": "start", "version": w2vfast.__version__, "vocab_size": 30, "tokens": 18_000, "dim": 16}
    assert start.items() >= expected.items()
    assert [set(epoch) for epoch in epochs] == [
        {"event", "epoch", "tokens", "loss", "learning_rate", "seconds", "valid_loss"}
    ] * 2
    assert set(end["seconds"]) == {"read", "prepare", "train", "write"}
    assert end["words_per_second"] == pytest.approx(36_000 / sum(epoch["seconds"] for epoch in epochs))


def test_on_epoch_gets_vectors_to_keep_and_the_library_is_silent(corpus, capfd):
    kept = []
    final = train(corpus, epochs=2, on_epoch=lambda _, vectors: kept.append(vectors))
    assert [same(vectors, final) for vectors in kept] == [False, True]
    assert capfd.readouterr() == ("", "")
    train(corpus, progress=True)
    assert "epoch 5/5" in capfd.readouterr().err


def test_slow_softmax_is_warned_of(caplog):
    train(np.arange(2000).reshape(-1, 2), objective="softmax", epochs=1)
    assert "softmax scores all 2,000 words" in caplog.text


def test_the_default_rate_follows_the_job():
    def rate(occurrences, **settings):
        counts = np.array(occurrences)
        corpus = SimpleNamespace(occurrences=counts, tokens=counts.sum())
        asked = RequestedHyperparameters(**{"epochs": 5, "sample": 0, "weight_decay": 0} | settings)
        return resolved(asked, corpus, is_new=False).learning_rate

    text, graph = [9000, 40, 15, 7, 5], [900, 300, 260, 200, 100]
    assert rate(text) == rate(text, epochs=1) == 0.055
    assert (rate(text, epochs=20), rate(text, epochs=100)) == (0.018, 0.005)
    assert (rate(graph, window=10, epochs=1), rate(graph, window=10)) == (0.036, 0.022)
    assert rate(text, epochs=100, min_learning_rate=0.01) == 0.01


def test_the_chosen_rate_is_printed(cli, corpus):
    assert "--learning-rate 0.022," in cli(f"train {corpus} {FLAGS}").err


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("settings", [{"negative": 200}, {"window": 100}, {"window": 40, "negative": 40}])
def test_a_few_words_with_many_pairs_do_not_overshoot(model, settings):
    lines = planted_lines(150, 150, groups="abc", size=4)
    vectors = train(lines, model=model, epochs=1, learning_rate=0.025, **settings)
    assert (purity(vectors), np.abs(vectors.matrix).max() < 5) == (1, True)
