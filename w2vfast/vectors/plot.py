"""Pictures: a map of words, or the curves of training runs."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from w2vfast.arrays import unit
from w2vfast.errors import Error, UsageError, flag, missing_extra
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import Reader, numbered_lines
from w2vfast.system.outputs import write_atomically
from w2vfast.system.progress import logger
from w2vfast.vectors.vectors import Vectors

log = logger(__name__)
MAX_LABELS = 2000
_COMMONEST = 100
_PLACED_LABELS = 200
_GAP = 4  # points from a dot to its label
_WIDE_FONTS = "Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "WenQuanYi Zen Hei", "Arial Unicode MS"


@contextmanager
def picture(path: PathLike, size: tuple[float, float]) -> Iterator[Any]:
    """Yield a matplotlib figure, and save it in the format that the suffix names."""
    try:
        import matplotlib
        from matplotlib import figure, font_manager
    except ImportError:
        raise missing_extra("plot", "plot") from None
    fonts = ["sans-serif", *(name for name in _WIDE_FONTS if name in font_manager.get_font_names())]
    style: Any = {"font.family": fonts, "text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        drawing = figure.Figure(size, dpi=120, layout="constrained")
        kind = Path(path).suffix[1:].lower()
        if kind == "pgf" or kind not in drawing.canvas.get_supported_filetypes():  # pgf would run the words through TeX
            raise UsageError(f"{path} must end in the suffix of a picture format, such as .png, .svg or .pdf")
        yield drawing
        with write_atomically(path) as file:
            drawing.savefig(file, format=kind)
    if kind != "svg" and any("missing from font" in str(warning.message) for warning in caught):
        log.warning(
            "no installed font has all the characters. Write an .svg, which uses the viewer's fonts, or install "
            "Noto Sans CJK (apt install fonts-noto-cjk) and delete matplotlib's font cache"
        )


def _label(text: str) -> str:
    """Escape control characters, which would make an SVG file invalid."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text[:60])


def _place_labels(axes: Any, labels: list[Any]) -> None:
    """Move each label to the nearest place beside its dot that the frame, the dots and earlier labels leave free."""
    axes.figure.draw_without_rendering()
    labels = labels[:_PLACED_LABELS]
    per_point = axes.figure.dpi / 72
    dots = axes.transData.transform([label.xy for label in labels])
    taken = np.hstack([dots - per_point, dots + per_point])  # boxes: left, bottom, right, top
    for label in labels:
        box = label.get_window_extent()
        sides = 0, -box.width - 2 * _GAP * per_point
        moves = [(dx, sign * step * box.height / 3) for step in range(16) for sign in (1, -1) for dx in sides]
        for dx, dy in moves:
            moved = box.translated(dx, dy)
            covers = (taken[:, :2] < moved.max).all(axis=1) & (taken[:, 2:] > moved.min).all(axis=1)
            if axes.bbox.contains(*moved.min) and axes.bbox.contains(*moved.max) and not covers.any():
                label.xyann = (_GAP + dx / per_point, dy / per_point)
                box = moved
                break
        taken = np.vstack([taken, box.extents])


def plot_words(vectors: Vectors, words: Sequence[str], top: int, path: PathLike) -> None:
    """Plot words and their neighbours on the two principal components. Without words, plot the commonest ones."""
    if len(words) * (1 + top) > MAX_LABELS:
        raise UsageError(f"a map holds at most {MAX_LABELS:,} words; give fewer, or lower {flag('top')}")
    groups = {word: group for group, word in enumerate(words)} or dict.fromkeys(
        (word for word in vectors.words[:_COMMONEST] if vectors[word].any()), 0
    )
    if top:
        for group, word in enumerate(words):
            for neighbour, _ in vectors.similar(word, top):
                groups.setdefault(neighbour, group)
    if not groups:
        raise Error("there are no vectors to plot")
    units = unit(np.array([vectors[word] for word in groups]))
    directions, spreads, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    points = np.pad(directions * spreads, ((0, 0), (0, 1)))[:, :2]
    with picture(path, (9, 6)) as figure:
        axes = figure.subplots()
        labels = []
        axes.scatter(*points.T, s=12, c=[f"C{group}" for group in groups.values()])
        axes.set(xticks=[], yticks=[], xlabel="first principal component", ylabel="second principal component")
        axes.margins(0.1)
        for (word, group), point in zip(groups.items(), points, strict=True):
            style = {"color": f"C{group}", "weight": "bold" if word in words else "normal", "va": "center"}
            labels.append(axes.annotate(_label(word), point, (_GAP, 0), textcoords="offset points", **style))
        _place_labels(axes, labels)


def is_metrics(path: PathLike) -> bool:
    with Reader(path) as reader:
        return reader.peek(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b'{"')


def _read_epochs(path: PathLike) -> list[dict[str, float]]:
    epochs = []
    for number, line in numbered_lines(path):
        try:
            if (record := json.loads(line))["event"] == "epoch":
                curves = {name: float(record[name]) for name in ("loss", "valid_loss") if record.get(name) is not None}
                epochs.append({name: float(record[name]) for name in ("epoch", "learning_rate")} | curves)
        except (ValueError, KeyError, TypeError):
            raise Error(f"{path}, line {number}: this is not a record that {flag('metrics')} writes") from None
    if not epochs:
        raise Error(f"{path} has no finished epoch yet")
    return epochs


def plot_curves(metrics: Sequence[PathLike], path: PathLike) -> None:
    runs = {str(file): _read_epochs(file) for file in metrics}
    with picture(path, (10, 4)) as figure:
        losses, rates = figure.subplots(1, 2)
        legend: dict[str, Any] = {}
        for number, (name, epochs) in enumerate(runs.items()):
            for axes, curve, style in (
                (losses, "loss", "o-"),
                (losses, "valid_loss", "s--"),
                (rates, "learning_rate", "o-"),
            ):
                if points := [(epoch["epoch"], epoch[curve]) for epoch in epochs if curve in epoch]:
                    (line,) = axes.plot(*zip(*points, strict=True), style, color=f"C{number}", markersize=4)
                    legend.setdefault(f"{_label(name)} (held out)" if curve == "valid_loss" else _label(name), line)
        for axes, quantity in (losses, "loss (nats per predicted word)"), (rates, "learning rate at the epoch's end"):
            axes.set(xlabel="epoch", ylabel=quantity)
            axes.xaxis.get_major_locator().set_params(integer=True)
        # Set afterwards, because matplotlib may hide a label that starts with an underscore.
        for text, name in zip(losses.legend(legend.values(), ["run"] * len(legend)).get_texts(), legend, strict=True):
            text.set_text(name)
