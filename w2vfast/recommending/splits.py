"""Logs that a recommender is tested on: for each user, the items before, and the items that came later."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from w2vfast.corpus.events import event_lines
from w2vfast.corpus.lines import labelled_lines
from w2vfast.corpus.sources import text_of
from w2vfast.errors import Error, flag
from w2vfast.settings.settings import Settings

Lines = list[list[str]]
#: Without times, only a run of this many items shows that two logs have the same events.
_TELLING_RUN = 3


class _User(NamedTuple):
    items: list[str]
    times: Sequence[Any] = ()  # if the log has any


def _users(corpus: Any, settings: Settings) -> Iterator[tuple[str, _User]]:
    if settings.table.group_by and settings.table.column and settings.table.order_by:
        lines = event_lines(text_of(corpus).tables(), settings, with_times=True)
        yield from ((label, _User(items, times)) for label, items, times in lines)
    else:
        yield from ((label, _User(items)) for label, items in labelled_lines(corpus, settings))


def without_last_baskets(corpus: Any, settings: Settings) -> tuple[Lines, Lines]:
    pasts = []
    futures = []
    for _, user in _users(corpus, settings):
        first = user.times.index(user.times[-1]) if user.times else -1
        pasts.append(user.items[:first])
        futures.append(user.items[first:])
    if not any(pasts) and any(len(basket) > 1 for basket in futures):
        raise Error(f"each group of {corpus} is one basket, with one time; name the users with {flag('group_by')}")
    return pasts, futures


def _overlaps(past: _User, future: _User) -> bool:
    if past.times and future.times:
        return bool(future.times[0] <= past.times[-1])  # the rest of a basket would be too easy to predict
    shorter = min(len(past.items), len(future.items))
    is_repeated = future.items[:shorter] == past.items[-shorter:] and len(set(future.items[:shorter])) >= _TELLING_RUN
    return is_repeated or past.items == future.items


def histories_and_futures(history: Any, later: Any, settings: Settings) -> tuple[Lines, Lines]:
    """Match the users of two logs by their group, or else by their line.

    One who is in only one of them has an empty list for the other.
    """
    settings = settings.replaced(session_gap=None)
    pasts = dict(_users(history, settings))
    futures = dict(_users(later, settings))
    if not settings.table.group_by and len(pasts) != len(futures):
        raise Error(
            f"{history} has {len(pasts):,} lines, and {later} has {len(futures):,}; each line of the second must "
            f"continue that of the first, unless {flag('group_by')} names the users"
        )
    tested = [label for label, user in futures.items() if user.items and label in pasts and pasts[label].items]
    if not tested:
        raise Error(f"{later} shares no user with {history}; spell them alike, or leave out {flag('history')}")
    overlapping = [label for label in tested if _overlaps(pasts[label], futures[label])]
    is_timed = bool(settings.table.order_by)
    if len(overlapping) > (0 if is_timed else len(tested) / 2):
        raise Error(
            f"{later} overlaps the history: {len(overlapping):,} of its users, such as {overlapping[0]!r}, have events "
            f"that are in {history}, or no later than their last one there; split the log at one time"
        )
    labels = pasts | futures
    nobody = _User([])
    return [pasts.get(label, nobody).items for label in labels], [futures.get(label, nobody).items for label in labels]
