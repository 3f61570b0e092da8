"""Run gensim's own tests on w2vfast's engine, and list those in which gensim's engine ran instead.

python scripts/gensim_tests.py gensim.test.test_word2vec gensim.test.test_fasttext [PYTEST OPTIONS]
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from gensim.models import Word2Vec

import w2vfast.gensim
from w2vfast.gensim import choice


class Watch:
    """gensim's engine calls `_log_epoch_progress` in every epoch, and w2vfast's never does."""

    def __init__(self) -> None:
        self.tests: set[str] = set()

    @pytest.fixture(autouse=True)
    def watch(self, request: Any, monkeypatch: Any, tmp_path: Path) -> Iterator[None]:
        monkeypatch.chdir(tmp_path)  # some tests write where they run
        original = Word2Vec._log_epoch_progress

        def noted(*arguments: Any, **keywords: Any) -> Any:
            self.tests.add(request.node.name)
            return original(*arguments, **keywords)

        monkeypatch.setattr(Word2Vec, "_log_epoch_progress", noted)
        yield


if __name__ == "__main__":
    w2vfast.gensim.patch()
    choice.SMALL_CORPUS_TOKENS = 0  # the tests' jobs are small, and would all be left to gensim
    choice.is_small = lambda model, tokens: False
    watch = Watch()
    status = pytest.main(["-q", "-c", os.devnull, "-p", "no:cacheprovider", "--pyargs", *sys.argv[1:]], [watch])
    print(f"Tests in which training was left to gensim: {len(watch.tests)}", *sorted(watch.tests))
    sys.exit(status)
