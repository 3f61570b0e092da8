"""Kills a checkpointed run at random moments, and checks that going on gives the bytes of an unbroken run."""

import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import click

from benchmarks import options
from benchmarks.measuring import W2VFAST, run_process

#: Each kind of moment, and the file whose appearance signals it.
_MOMENTS = {"any": None, "checkpoint write": "checkpoint/.*.partial", "output write": ".out.vec.*.partial"}


def _is_being_written(directory: Path, pattern: str) -> bool:
    try:
        return any(path.stat().st_size for path in directory.glob(pattern))
    except FileNotFoundError:
        return False


def kill_and_resume(corpus: Path, flags: Sequence[str], kills: int, seed: int, directory: Path) -> Counter[str]:
    """Returns how many kills hit each kind of moment. Raises AssertionError at a wrong or half-written result."""
    output = directory / "run/out.vec"
    work = directory / "run"
    rng = random.Random(seed)
    hits = Counter[str]()
    command = [*W2VFAST, "train", corpus, "-o", output, *flags]
    resumable = [*command, "--checkpoint", work / "checkpoint", "--checkpoint-every", "0"]
    work.mkdir()
    run_process(command)
    expected = output.read_bytes()
    output.unlink()
    duration = run_process(resumable).seconds
    for moment, pattern in islice(cycle(_MOMENTS.items()), 10 * kills):
        shutil.rmtree(work)
        work.mkdir()
        with subprocess.Popen(resumable, stderr=subprocess.DEVNULL) as process:
            time.sleep(rng.uniform(0, duration) if moment != "output write" else 0)
            while pattern and process.poll() is None and not _is_being_written(work, pattern):
                time.sleep(0.0005)
            process.kill()
        if process.returncode == 0:
            continue  # it finished first
        assert not output.exists() or output.read_bytes() == expected, f"a kill ({moment}) left a wrong output"
        output.unlink(missing_ok=True)  # replacing it would need room for two
        run_process(resumable)
        assert output.read_bytes() == expected, f"after a kill ({moment}), the result differs"
        assert not list(work.rglob("*.partial")), f"a kill ({moment}) left a file behind"
        hits[moment] += 1
        if hits.total() == kills:
            break
    return hits


@options.command
@options.corpus
@click.argument("flags", nargs=-1)
@click.option("--kills", default=50)
@click.option("--seed", default=1)
@click.option("--disk", type=options.EXISTING, help="Where the checkpoint and the output go, such as a small disk.")
def main(corpus: Path, flags: tuple[str, ...], kills: int, seed: int, disk: Path | None) -> None:
    """Train on CORPUS with the FLAGS after `--`, which must make it repeatable (default: --threads 1)."""
    with tempfile.TemporaryDirectory(dir=disk) as directory:
        hits = kill_and_resume(corpus, flags or ("--threads", "1"), kills, seed, Path(directory))
    print(f"{hits.total()} kills, each resumed to the same bytes: {dict(hits)}")


if __name__ == "__main__":
    main()
