"""The chart of docs/performance.md, from the JSON that benchmarks.peers writes."""

import json
from pathlib import Path

import click

from benchmarks import options
from w2vfast.vectors.plot import picture

_NAMES = {"skipgram": "skip-gram", "cbow": "CBOW", "ns": "negative sampling", "hs": "hierarchical softmax"}


def draw_chart(results: Path, output: Path) -> None:
    record = json.loads(results.read_text())
    modes = list(dict.fromkeys(row["mode"] for row in record["results"]))
    with picture(output, (10, 2.1 * -(-len(modes) // 2) + 0.4)) as figure:
        for place, mode in enumerate(modes, 1):
            axes = figure.add_subplot(-(-len(modes) // 2), 2, place)
            rows = sorted((row for row in record["results"] if row["mode"] == mode), key=lambda row: -row["seconds"])
            colours = ["C1" if row["trainer"] == "w2vfast" else "0.65" for row in rows]
            bars = axes.barh([row["trainer"] for row in rows], [row["seconds"] for row in rows], color=colours)
            labels = [f"{row['seconds']:.0f} s" + f"  ({row['ratio']:.1f}×)" * (row["ratio"] != 1) for row in rows]
            axes.bar_label(bars, labels, padding=4)
            axes.set(title=", ".join(_NAMES.get(part, part) for part in mode.split("-")), xticks=[])
            axes.margins(x=0.35)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        job = "epochs {epochs}, dim {dim}, threads {threads}".format(**record["settings"])
        figure.supxlabel(f"Whole process on {record['corpus']}: {job}, {record['machine']['cpu']}", fontsize=10)


@options.command
@click.argument("results", type=options.EXISTING)
@click.argument("output", type=Path)
def main(results: Path, output: Path) -> None:
    """Draw RESULTS as a picture."""
    draw_chart(results, output)


if __name__ == "__main__":
    main()
