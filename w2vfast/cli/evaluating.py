"""The `evaluate` command."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import click

import w2vfast
from w2vfast.cli.cells import show
from w2vfast.cli.list_files import top_option
from w2vfast.cli.options import INPUT, Command, options_of, vectors_argument
from w2vfast.cli.queries import json_option
from w2vfast.cli.recommending import reading_for, seen_option
from w2vfast.settings.commands import EVALUATE, LAYOUT, LINKS
from w2vfast.settings.settings import Values

_PARTS = {
    "repeats": "items that the user had",
    "unseen": "items that are new to the user",
    "new_users": "users without a history",
    "new_items": "among items that training never saw",
}
_METHODS = {"own_items": "own most frequent", "pairs": "counting pairs", "adamic_adar": "Adamic-Adar"}


def _next_items(
    items: "w2vfast.Vectors", history: str | None, later: str, top: int, allow_seen: bool | None, given: Values
) -> dict[str, Any]:
    from w2vfast.recommending.splits import histories_and_futures, without_last_baskets

    recommender = w2vfast.Recommender(items)
    settings = reading_for(items, given)
    pasts, futures = (
        histories_and_futures(history, later, settings) if history else without_last_baskets(later, settings)
    )
    return recommender.evaluate(pasts, top, allow_seen=allow_seen, later=futures)


def _list_lines(result: dict[str, Any]) -> Iterator[str]:
    if result["kind"] == "next":
        yield (
            f"{result['file']}: {result['sessions']:,} sessions, of which {result['unknown']:,} continue with unknown "
            f"items alone, and {result['seen']:,} with a seen one\n"
        )
    else:
        yield (
            f"{result['file']}: {result['nodes']:,} nodes; {result['unknown']:,} of their edges lead to an unknown "
            f"node, and {result['seen']:,} are in the history, and are left out\n"
        )

    def line(name: str, figures: dict[str, Any]) -> str:
        return (
            f"  {_METHODS.get(name, name):<18} hit rate at {result['top']} {figures['hit_rate']:>7.2%}  "
            f"NDCG {figures['ndcg']:.4f}  recall {figures['recall']:.4f}\n"
        )

    yield from itertools.starmap(line, {"model": result, **result["baselines"]}.items())
    if result["kind"] != "next":
        return
    yield f"the lists cover {result['coverage']:.1%} of the items\n"
    for name, title in _PARTS.items():
        part = result[name]
        if part["sessions"] and (name.startswith("new") or result["seen"]):
            yield f"{title}, in {part['sessions']:,} sessions:\n"
            yield from itertools.starmap(line, {"model": part, **part.get("baselines", {})}.items())


def _score_line(name: str, kind: str, result: dict[str, Any]) -> str:
    if result["score"] is None:
        score = "none"
    elif kind == "analogy":
        score = f"{result['score']:.1%}"
    else:
        score = f"{result['score']:.3f}"
    measure = "accuracy" if kind == "analogy" else "Spearman"
    share = result["answered"] / max(1, result["total"])
    return f"{name:<32} {measure} {score:>6}  {result['answered']:,} of {result['total']:,} answered ({share:.0%})\n"


@click.command(cls=Command)
@vectors_argument
@click.argument("files", type=INPUT, nargs=-1, metavar="[TESTSET]...")
@click.option(
    "--restrict",
    type=click.IntRange(0),
    default=30_000,
    show_default=True,
    metavar="N",
    help="Ask and answer analogies among the first N words; 0 for all.",
)
@click.option("--columns", metavar="A,B,SCORE", help="Columns of a similarity set, by name or by number from 1.")
@click.option("--history", type=INPUT, metavar="PATH", help="The events or the edges that lists are made from.")
@click.option(
    "--next",
    "sessions",
    type=INPUT,
    metavar="CORPUS",
    help="Later events. Without --history, the last basket of each of its sessions is held out.",
)
@click.option("--links", type=INPUT, metavar="EDGES", help="Later edges. It needs --history.")
@top_option
@seen_option
@json_option
@options_of(EVALUATE)
def evaluate(
    path: str,
    files: tuple[str, ...],
    restrict: int,
    columns: str | None,
    history: str | None,
    sessions: str | None,
    links: str | None,
    top: int,
    allow_seen: bool | None,
    as_json: bool,
    limit: int | None,
    given: Values,
    **reading: Any,
) -> None:
    """Score vectors on analogy and similarity sets, on next items, or on new edges.

    A TESTSET has four words a line, or two words and a score. Case is ignored. Items with an unknown word are left
    out, so compare scores only at like coverage.

    \b
    Example:
      w2vfast evaluate vectors.bin questions-words.txt ws353.txt
      w2vfast evaluate items.npz --history events.csv --next next-week.csv --column item --group-by user
      w2vfast evaluate nodes.npz --history edges.txt --links later-edges.txt
    """
    from w2vfast.vectors.evaluate import score
    from w2vfast.vectors.testsets import read_test_set

    if not (files or sessions or links):
        raise click.UsageError("Missing argument 'TESTSET...', or option '--next' or '--links'.")
    if links and not history:
        raise click.UsageError("--links needs --history, with the edges that the model was trained on.")
    if history and bool(sessions) == bool(links):
        raise click.UsageError("--history needs either --next or --links.")
    layout = {name: given.get(name) for name in LAYOUT}
    test_sets = [(file, read_test_set(file, columns, encoding=reading["encoding"], **layout)) for file in files]
    vectors = w2vfast.load(path, limit=limit, encoding=reading["encoding"], encoding_errors=reading["encoding_errors"])
    results = [{"file": file, **score(vectors, test_set, restrict or None)} for file, test_set in test_sets]
    given = {**given, **reading}
    if sessions:
        results.append({"file": sessions, **_next_items(vectors, history, sessions, top, allow_seen, given)})
    if links:
        predictor = w2vfast.LinkPredictor(vectors, history, **{name: given[name] for name in LINKS if name in given})
        results.append({"file": links, **predictor.evaluate(links, top)})
    if as_json:
        click.echo(json.dumps(results, indent=2))
        return
    for result in results:
        if result["kind"] in ("next", "links"):
            show("".join(_list_lines(result)))
            continue
        show(_score_line(result["file"], result["kind"], result))
        for section in result.get("sections", []):
            if section["section"]:
                show(_score_line(f"  {section['section']}", "analogy", section))
