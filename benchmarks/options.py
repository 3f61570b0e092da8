"""Arguments that several benchmarks take."""

from pathlib import Path

import click

from w2vfast.system.resources import usable_cpus

MODES = "skipgram-ns", "cbow-ns", "skipgram-hs", "cbow-hs"
EXISTING = click.Path(exists=True, path_type=Path)

command = click.command(context_settings={"show_default": True})
corpus = click.argument("corpus", type=EXISTING)
threads = click.option("--threads", default=usable_cpus())
modes = click.option("--mode", "modes", multiple=True, default=MODES, help="MODEL-OBJECTIVE; may be repeated.")
test_sets = click.option("--test-set", "test_sets", multiple=True, type=EXISTING, help="May be repeated.")


def mode_settings(mode: str) -> dict[str, str]:
    return dict(zip(("model", "objective"), mode.split("-"), strict=True))
