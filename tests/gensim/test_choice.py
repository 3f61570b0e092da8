from pathlib import Path

import gensim.models
import pytest

from tests.support import PYTHON, planted_lines, run
from w2vfast.gensim import Word2Vec, choice

SMALL = {"vector_size": 16, "workers": 1, "min_count": 1, "sample": 0}


@pytest.mark.filterwarnings("error")
def test_a_small_job_gets_gensims_own_vectors():
    ours, theirs = (kind(planted_lines(9), **SMALL) for kind in (Word2Vec, gensim.models.Word2Vec))
    assert ours.wv.vectors.tobytes() == theirs.wv.vectors.tobytes()


def test_a_small_script_does_not_load_numba():
    Path("s.py").write_text(
        "import sys; from gensim.models import Word2Vec\n"
        "model = Word2Vec([['a', 'b']] * 9)\n"
        "for _ in range(50): model.train([['a', 'b']], total_examples=10**6, epochs=1)\n"
        "print('numba' in sys.modules)"
    )
    assert run(f"{PYTHON} -m w2vfast.gensim s.py").out == "False\n"


def test_a_large_job_and_many_middling_ones_are_ours():
    model = Word2Vec(planted_lines(9), **SMALL, sg=1)
    assert [choice.is_small(model, tokens) for tokens in (10, 50_000, 10**6)] == [True, True, False]
    model.train_count = 1000
    assert [choice.is_small(model, tokens) for tokens in (10, 50_000)] == [True, False]
