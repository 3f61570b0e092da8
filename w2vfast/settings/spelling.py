"""What a user may have meant by a name that is no option's."""

import difflib
from collections.abc import Iterable

from w2vfast.errors import UsageError, dashed

#: What gensim's and fastText's options are called here. Their names are in lower case, without underscores.
_OTHER_NAMES = {
    "--dim": "vectorsize size",
    "--threads": "workers thread",
    "--model": "sg cbow",
    "--objective": "hs loss",
    "--learning-rate": "alpha lr startalpha",
    "--min-learning-rate": "minalpha endalpha",
    "--epochs": "iter epoch",
    "--window": "ws",
    "--negative": "neg",
    "--sample": "t",
    "--min-count": "mincount",
    "--noise-exponent": "nsexponent",
    "--fixed-window": "shrinkwindows",
    "--max-vocab": "maxfinalvocab maxvocabsize",
    "--init-from": "pretrainedvectors",
    "--metrics": "computeloss",
    "--min-n": "minn",
    "--max-n": "maxn",
    "--buckets": "bucket",
}


def our_flag(name: str) -> str | None:
    """Return our flag for an option of gensim or fastText, however it is spelt."""
    plain = name.lower().replace("_", "").replace("-", "")
    return next((ours for ours, others in _OTHER_NAMES.items() if plain in others.split()), None)


def refuse_unknown(given: Iterable[str], names: list[str], place: str = "") -> None:
    unknown = [name for name in given if name not in names]
    if not unknown:
        return
    message = f"{place}there is no option {unknown[0]!r}"
    ours = [name for name in names if dashed(name) == our_flag(unknown[0])]
    close = ours or difflib.get_close_matches(unknown[0], names, 1)
    if close:
        message += f"; did you mean {close[0]!r}?"
    raise UsageError(message)
