"""The commands that write lists: `recommend` and `links`."""

from collections import deque
from collections.abc import Iterator

import click

import w2vfast
from w2vfast.cli.list_files import check_name, output_option, top_option, write_lists
from w2vfast.cli.options import INPUT, Command, load_mapped, options_of
from w2vfast.settings.commands import LINKS, RECOMMEND
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.inputs import numbered_lines

seen_option = click.option(
    "--allow-seen/--exclude-seen",
    default=None,
    help="Whether a history's own items may be listed.  [default: the model decides]",
)


def reading_for(items: "w2vfast.Vectors", given: Values) -> Settings:
    """Return settings that order a basket as in training. A model without a fitted score had the file's order."""
    from w2vfast.tables.ids import id_rules_of

    return resolve(given, inherited=id_rules_of(items.words)).replaced(ids="mix" in items.fitted)


def _names_in(path: str, model: "w2vfast.Vectors", settings: Settings) -> list[str]:
    """Read an id from each line. As in a table, 7.0 is 7."""
    from w2vfast.tables.ids import plain_id

    names = (line.strip() for _, line in numbered_lines(path, settings.text.encoding))
    return [name if name in model else plain_id(name) for name in names]


@click.command(cls=Command)
@click.argument("path", type=INPUT, metavar="MODEL")
@click.argument("corpus", type=INPUT, nargs=-1, required=True, metavar="HISTORIES...")
@output_option
@top_option
@seen_option
@click.option("--candidates", type=INPUT, metavar="FILE", help="Recommend only these items, one on each line.")
@click.option("--exclude", type=INPUT, metavar="FILE", help="Never recommend these items, one on each line.")
@click.option("--items", "table", type=INPUT, metavar="TABLE", help="Add these new items, by their attributes.")
@options_of(RECOMMEND)
def recommend(
    path: str,
    corpus: tuple[str, ...],
    output: str,
    top: int,
    allow_seen: bool | None,
    candidates: str | None,
    exclude: str | None,
    table: str | None,
    given: Values,
) -> None:
    """List the likeliest next items for each history.

    HISTORIES is a corpus in any form, with the oldest item of each line first. A row of the result has the group or
    the line's number, the rank, the item and its probability.

    \b
    Example:
      w2vfast recommend items.npz recent.csv --column item --group-by user --order-by time -o lists.parquet
    """
    from w2vfast.corpus.lines import labelled_lines
    from w2vfast.recommending.recommender import recommend_in_batches, with_items
    from w2vfast.recommending.rules import rules_of

    check_name(output)
    recommender = w2vfast.Recommender(load_mapped(path))
    settings = reading_for(recommender.items, given).replaced(session_gap=None)  # a user gets one list
    if table:
        recommender = with_items(recommender, table, settings)
    allowed, barred = (_names_in(file, recommender.items, settings) if file else None for file in (candidates, exclude))
    rules = rules_of(recommender.items, 0, allowed, barred)
    groups: deque[str] = deque()

    def histories() -> Iterator[list[str]]:
        for group, history in labelled_lines(corpus, settings):
            groups.append(group)
            yield history

    threads = settings.job.threads
    batches = recommend_in_batches(recommender, histories(), top, allow_seen, rules, threads, needs_known=True)
    names = "group" if settings.table.group_by else "line", "item"
    write_lists(output, names, iter(groups.popleft, None), batches, recommender.items.words)


@click.command(cls=Command)
@click.argument("path", type=INPUT, metavar="MODEL")
@click.argument("edges", type=INPUT, nargs=-1, required=True, metavar="EDGES...")
@output_option
@top_option
@click.option("--nodes", type=INPUT, metavar="FILE", help="List links only for these nodes, one on each line.")
@options_of(LINKS)
def links(path: str, edges: tuple[str, ...], output: str, top: int, nodes: str | None, given: Values) -> None:
    """List the likeliest new edges of each node.

    EDGES is the graph as it is, read as `graph` reads it. A row of the result has the source, the rank, the target
    and the score.

    \b
    Example:
      w2vfast links nodes.npz edges.txt --top 10 -o links.parquet
    """
    from w2vfast.graphs.links import predict_in_batches

    check_name(output)
    model = load_mapped(path)
    sources = list(map(model.index, _names_in(nodes, model, resolve(given)))) if nodes else range(len(model))
    predictor = w2vfast.LinkPredictor(model, edges, **given)
    owners = (model.words[row] for row in sources)
    write_lists(output, ("source", "target"), owners, predict_in_batches(predictor, sources, top), model.words)
