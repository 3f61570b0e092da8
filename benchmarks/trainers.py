"""One training job as a command line of w2vfast and of each peer."""

import json
import sys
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
    learning_rate: float = 0.025
    threads: int = 2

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
            **{name: getattr(self, name) for name in ("window", "sample", "min_count", "epochs")},
        }

    def w2vfast(self, corpus: Path, output: Path) -> list[Any]:
        return [*W2VFAST, "train", corpus, "-o", output, *_flags("--", self._asdict())]

    def gensim(self, corpus: Path, output: Path) -> list[Any]:
        script = Path(__file__).with_name("gensim_train.py")
        return [sys.executable, "-P", script, corpus, output, json.dumps(self.gensim_keywords())]

    def c_tool(self, program: Path, corpus: Path, output: Path) -> list[Any]:
        values = {"train": corpus, "output": output, "binary": 1, "cbow": int(self.model == "cbow"), "hs": self._hs}
        values |= {"negative": 0 if self._hs else self.negative, "size": self.dim, "iter": self.epochs}
        values |= {name: getattr(self, name) for name in ("window", "sample", "min_count", "threads")}
        return [program, *_flags("-", values), "-alpha", self.learning_rate]

    def fasttext(self, program: Path, corpus: Path, output: Path) -> list[Any]:
        """It writes its vectors as text, with the suffix .vec."""
        values = {"input": corpus, "output": output.with_suffix(""), "maxn": 0, "loss": self.objective}
        values |= {"dim": self.dim, "ws": self.window, "neg": self.negative, "t": self.sample, "epoch": self.epochs}
        values |= {"minCount": self.min_count, "lr": self.learning_rate, "thread": self.threads, "verbose": 0}
        return [program, self.model, *_flags("-", values)]
