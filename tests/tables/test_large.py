import csv

import numpy as np

from w2vfast.corpus.text_columns import texts_in
from w2vfast.settings.resolving import resolve


def test_texts_of_several_paragraphs_in_a_file_beyond_the_readers_buffer():
    rng = np.random.default_rng(0)
    words = np.array(["alpha", "beta,", "gamma", "delta", "x", "y"])
    paragraphs = [" ".join(rng.choice(words, size)) for size in rng.integers(3, 140, 500)]
    texts = ["\n".join(paragraphs[at] for at in rng.integers(500, size=4)) for _ in range(40_000)]
    with open("a.csv", "w", newline="") as file:
        rows = [(number, text, 1) for number, text in enumerate(texts)]
        csv.writer(file, lineterminator="\n").writerows([("id", "text", "x"), *rows])
    assert list(texts_in(["a.csv"], resolve({"column": "text", "threads": 2}))) == texts
