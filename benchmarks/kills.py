"""Kills a run at random moments, and checks that the same command then gives the bytes of an unbroken run."""

import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks import options
from benchmarks.measuring import W2VFAST, run_process

#: Each kind of moment, and the file whose appearance signals it.
_MOMENTS = {"any": None, "checkpoint write": "*checkpoint/.*.partial", "output write": ".out.vec.*.partial"}


class Outcome(NamedTuple):
    kills: Counter[str]  # by the kind of moment
    resumed: int  # the others came before the first save


def _is_being_written(directory: Path, pattern: str) -> bool:
    try:
        return any(path.stat().st_size for path in directory.glob(pattern))
    except FileNotFoundError:
        return False


def kill_and_resume(
    corpus: Path, flags: Sequence[str], kills: int, seed: int, directory: Path, names_checkpoint: bool = True
) -> Outcome:
    """Kill and resume a run, and raise AssertionError at a wrong or half-written result."""
    output = directory / "run/out.vec"
    work = directory / "run"
    rng = random.Random(seed)
    hits = Counter[str]()
    resumed = 0
    command = [*W2VFAST, "train", corpus, "-o", output, *flags]
    resumable = (
        [*command, "--checkpoint", work / "checkpoint", "--checkpoint-every", "0"] if names_checkpoint else command
    )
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
        resumed += b"resuming" in subprocess.run(resumable, capture_output=True, check=True).stderr
        assert output.read_bytes() == expected, f"after a kill ({moment}), the result differs"
        assert not list(work.rglob("*.partial")), f"a kill ({moment}) left a file behind"
        assert names_checkpoint or list(work.iterdir()) == [output], f"a kill ({moment}) left a checkpoint behind"
        hits[moment] += 1
        if hits.total() == kills:
            break
    return Outcome(hits, resumed)


@options.command
@options.corpus
@click.argument("flags", nargs=-1)
@click.option("--kills", default=50)
@click.option("--seed", default=1)
@click.option("--disk", type=options.EXISTING, help="Where the checkpoint and the output go, such as a small disk.")
@click.option("--checkpoint", "names_checkpoint", is_flag=True, help="Name a checkpoint, and save after every round.")
def main(
    corpus: Path, flags: tuple[str, ...], kills: int, seed: int, disk: Path | None, names_checkpoint: bool
) -> None:
    """Train on CORPUS with the FLAGS after `--`, which must make it repeatable (default: --threads 1)."""
    with tempfile.TemporaryDirectory(dir=disk) as directory:
        hits, resumed = kill_and_resume(
            corpus, flags or ("--threads", "1"), kills, seed, Path(directory), names_checkpoint
        )
    print(f"{hits.total()} kills, each followed by the same bytes: {dict(hits)}. {resumed} resumed from a checkpoint")


if __name__ == "__main__":
    main()
