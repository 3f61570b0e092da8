"""Jobs so small that starting and compiling take most of their time, as whole processes."""

import itertools
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click

from benchmarks import options
from benchmarks.measuring import median_seconds, run_process
from benchmarks.reporting import Table
from benchmarks.trainers import Job
from w2vfast.compiler.target import LANES

_SCRIPT = """
import sys
from gensim.models import Word2Vec
sentences = [[f"w{(3 * line + place) % 12}" for place in range(5)] for line in range(9)]
model = Word2Vec(sentences, min_count=1)
for call in range(int(sys.argv[1])):
    model.train([sentences[call % 9]], total_examples=1, epochs=1)
"""


def _with_empty_cache(command: Sequence[object], directory: Path) -> None:
    """Run with an empty cache. Later processes keep the cache that this one fills."""
    os.environ["W2VFAST_CACHE_DIR"] = tempfile.mkdtemp(dir=directory)
    run_process(command)


@options.command
@options.corpus
@options.threads
@click.option("--tokens", default=20_000, help="From the start of CORPUS.")
@click.option("--earlier", metavar="PROGRAM", help="Another version of w2vfast, for the first job.")
@click.option("--repeats", default=5)
def main(corpus: Path, threads: int, tokens: int, earlier: str | None, repeats: int) -> None:
    """Time w2vfast and gensim in turn. Seconds are medians."""
    table = Table()

    def compare(job: str, ours: Callable[[], object], **peers: Callable[[], object]) -> None:
        seconds = median_seconds([ours, *peers.values()], repeats)
        table.add({"job": job, **dict(zip(["w2vfast", *peers], seconds, strict=True))})

    with tempfile.TemporaryDirectory() as name, corpus.open(encoding="utf-8") as file:
        directory = Path(name)
        text = directory / "corpus.txt"
        words = itertools.chain.from_iterable(map(str.split, file))
        text.write_text(" ".join(itertools.islice(words, tokens)), encoding="utf-8")
        output = directory / "vectors.bin"
        job = Job(threads=threads)

        def cold(command: Sequence[object]) -> Callable[[], None]:
            return partial(_with_empty_cache, command, directory)

        gensim = partial(run_process, job.gensim(text, output))
        older = {"earlier": cold(job.w2vfast(text, output, [earlier]))} if earlier else {}
        ours = cold(job.w2vfast(text, output))
        compare("nothing compiled", ours, gensim=gensim, **older)

        ours()
        dims = itertools.count(job.dim + LANES, LANES)  # nearer dims would be padded to one width
        compare("a new dim", lambda: run_process(job._replace(dim=next(dims)).w2vfast(text, output)), gensim=gensim)

        script = directory / "script.py"
        script.write_text(_SCRIPT)
        for calls in 0, 1000:
            patched = cold([sys.executable, "-m", "w2vfast.gensim", script, calls])
            plain = partial(run_process, [sys.executable, script, calls])
            compare(f"9 sentences, then {calls} calls of train", patched, gensim=plain)


if __name__ == "__main__":
    main()
