"""One training job as a command line of w2vfast and of each peer."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import W2VFAST


def _flags(dashes: str, values: dict[str, Any]) -> list[Any]:
    return [part for name, value in values.items() for part in (dashes + name.replace("_", "-"), value)]


class Job(NamedTuple):
    model: str = "skipgram"
    objective: str = "ns"
    dim: int = 100
    window: int = 5
    negative: int = 5
    sample: float = 1e-3
    min_count: int = 5
    epochs: int = 5
    learning_rate: float | None = 0.025
    threads: int = 2
    seed: int = 1
    subwords: bool = False  # with fastText's noise distribution, and its file format

    @property
    def _hs(self) -> int:
        return int(self.objective == "hs")

    def gensim_keywords(self) -> dict[str, Any]:
        return {
            "sg": int(self.model == "skipgram"),
            "hs": self._hs,
            "negative": 0 if self._hs else self.negative,
            "vector_size": self.dim,
            "alpha": self.learning_rate,
            "workers": self.threads,
            **{name: getattr(self, name) for name in ("window", "sample", "min_count", "epochs", "seed")},
            **({"bucket": 2_000_000, "ns_exponent": 0.5} if self.subwords else {}),
        }

    def w2vfast(self, corpus: Path, output: Path, command: Sequence[Any] = W2VFAST) -> list[Any]:
        values = {name: value for name, value in self._asdict().items() if name != "subwords" and value is not None}
        subwords = ["--subwords", "--noise-exponent", 0.5, "--format", "fasttext"] * self.subwords
        return [*command, "train", corpus, "-o", output, *_flags("--", values), *subwords]

    def gensim(self, corpus: Path, output: Path, form: str = "file", patched: bool = False) -> list[Any]:
        python = [sys.executable, "-P", *["-m", "w2vfast.gensim"] * patched]
        script = Path(__file__).with_name("gensim_train.py")
        return [*python, script, form, corpus, output, json.dumps(self.gensim_keywords())]

    def c_tool(self, program: Path, corpus: Path, output: Path) -> list[Any]:
        values = {"train": corpus, "output": output, "binary": 1, "cbow": int(self.model == "cbow"), "hs": self._hs}
        values |= {"negative": 0 if self._hs else self.negative, "size": self.dim, "iter": self.epochs}
        values |= {name: getattr(self, name) for name in ("window", "sample", "min_count", "threads")}
        return [program, *_flags("-", values), "-alpha", self.learning_rate]

    def fasttext(self, program: Path, corpus: Path, output: Path) -> list[Any]:
        """Return fastText's command. It writes its model, and its vectors as text beside it."""
        values = {"input": corpus, "output": output.with_suffix(""), "loss": self.objective}
        values |= {"maxn": 6 * self.subwords, "seed": self.seed}
        values |= {"dim": self.dim, "ws": self.window, "neg": self.negative, "t": self.sample, "epoch": self.epochs}
        values |= {"minCount": self.min_count, "lr": self.learning_rate, "thread": self.threads, "verbose": 0}
        return [program, self.model, *_flags("-", values)]
