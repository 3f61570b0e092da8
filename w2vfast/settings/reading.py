"""The options that say how input becomes counted tokens."""

import math
from dataclasses import dataclass
from typing import Any

from w2vfast.errors import flag
from w2vfast.settings.option import Access, Inherited, Need, job_option, model_option, option, path_option
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8

ENCODING_ERRORS = ("strict", "replace")
TOKENIZERS = ("space", "words", "segment")
#: The present version of `--tokenize words`. text/words.py has all versions.
WORD_RULE = 3
MIN_COUNT = 5

_LEARNING = Need(
    lambda settings: settings.phrases is None,
    f"is for learning, but {flag('phrases')} applies saved phrases and learns nothing; leave one out",
    is_strict=True,
)
_SECONDS_IN = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def gap_in_seconds(gap: str) -> float:
    number = gap.lower().rstrip("msinhd")
    return float(number) * _SECONDS_IN[gap.lower()[len(number) :]]


def _gap(value: Any) -> float | str:
    """Parse a number, or a text with a unit."""
    value = f"{value.total_seconds()}s" if hasattr(value, "total_seconds") else str(value).strip()
    has_unit = value[-1:].isalpha()
    if not 0 <= (gap_in_seconds(value) if has_unit else float(value)) < math.inf:
        raise ValueError
    return value if has_unit else float(value)


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    encoding: str = job_option(UTF8, "Corpus", str, "Encoding of the text.", "NAME")
    encoding_errors: str = job_option("strict", "Corpus", ENCODING_ERRORS, "What to do with bytes that are not text.")
    lowercase: bool = model_option(False, "Corpus", bool, "Lower-case the text.", negatable=True)
    tokenize: str | None = model_option(
        None,
        "Corpus",
        TOKENIZERS,
        "Split at white space, into words, or also Chinese, Japanese and Thai.  [default: as the text needs]",
        needs=(
            Need(
                lambda settings: settings.tokenize == "space" or not settings.group_by,
                f"must be space with {flag('group_by')}, where each row is one token",
                is_strict=True,
            ),
        ),
    )
    raw: bool = model_option(
        False, "Corpus", bool, "Split texts into words, even if they look like tokens.", negatable=True
    )
    unit: str = option(
        "line",
        "Corpus",
        ("line", "paragraph", "file"),
        "What a document is in plain text. A paragraph ends at an empty line.",
    )
    phrases: Any = model_option(
        None,
        "Corpus",
        object,
        "Join the phrases saved in this file.",
        "PATH",
        fixed=False,
        annotation="PathLike | w2vfast.Phrases",
        access=Access.READ,
    )
    word_rule: int = model_option(
        WORD_RULE, "Corpus", int, "The version of --tokenize words. A model keeps its own.", "N", low=1, high=WORD_RULE
    )
    ids: bool = model_option(
        False,
        "Corpus",
        bool,
        "The tokens are ids, such as items. They are never cut, and those with one time have no order.",
        negatable=True,
    )
    check_input: bool | None = option(
        None,
        "Corpus",
        bool,
        "Refuse what looks like another kind of input, and drop padding.  [default: yes, unless --tokenize space]",
        negatable=True,
        inherited=Inherited.NEVER,
    )


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    column: str | None = option(None, "Table", str, "The corpus is a table; this column holds the text.", "NAME")
    group_by: str | list[str] | None = option(
        None,
        "Table",
        str,
        "Each row is one token, and a group's rows form a line. Repeat it for a key of several columns.",
        "NAME",
        repeatable=True,
    )
    order_by: str | list[str] | None = option(
        None,
        "Table",
        str,
        "Order a group's rows by this time or number. Repeat it for a key of several columns.",
        "NAME",
        repeatable=True,
    )
    time_format: str | None = option(
        None,
        "Table",
        str,
        "How the times of --order-by are spelt, as for strptime.",
        "FORMAT",
        needs=(Need(lambda settings: settings.order_by, f"has no effect without {flag('order_by')}"),),
    )
    session_gap: float | str | None = option(
        None,
        "Table",
        str,
        "A longer pause between two events starts a new line: 90s, 30m, 2h or 1d. A bare number has the column's unit.",
        "TIME",
        needs=(Need(lambda settings: settings.order_by, f"needs {flag('order_by')}", is_strict=True),),
        parse=_gap,
        annotation="float | str",
    )
    delimiter: str | None = option(
        None,
        "Table",
        str,
        'What lies between cells, or without --column between the items of a line; " " is any white space.',
        "TEXT",
    )
    header: bool | None = option(
        None,
        "Table",
        bool,
        "The first row has the columns' names.",
        needs=(
            Need(
                lambda settings: not (settings.header and settings.no_header),
                f"contradicts {flag('no_header')}",
                is_strict=True,
            ),
        ),
    )
    no_header: bool = option(False, "Table", bool, "The first row is data, and columns are given by number, from 1.")
    quotes: bool | None = option(None, "Table", bool, "Whether quotation marks enclose cells.", negatable=True)
    escape: str | None = option(
        None, "Table", ('"', "\\"), "What stands before a quotation mark inside a cell. Spark writes a backslash."
    )
    exact_ids: bool | None = option(
        None,
        "Table",
        bool,
        "Whether 7.0 is another id than 7.  [default: no, unless the model has such ids]",
        negatable=True,
    )
    missing: str | list[str] | None = option(
        None,
        "Table",
        str,
        "This cell means no value, besides NULL, NaN and the like. It may be repeated; '' keeps those as names.",
        "TEXT",
        repeatable=True,
        parse=str,
    )


@dataclass(frozen=True, kw_only=True)
class VocabularySettings:
    min_count: int | None = option(
        None,
        "Corpus",
        int,
        f"Leave out rarer words.  [default: {MIN_COUNT}, or less if that would drop most tokens]",
        "N",
        low=0,
        high=2**62,
    )
    max_vocab: int | None = option(None, "Corpus", int, "Keep only the N commonest words.", "N", low=1)
    read_vocab: PathLike | None = path_option(Access.READ, "Corpus", "Take the words and their counts from this file.")
    save_vocab: PathLike | None = path_option(
        Access.WRITE, "Output", "Write the words and their counts.", suffixes=(".txt",)
    )


@dataclass(frozen=True, kw_only=True)
class PhraseSettings:
    threshold: float = option(
        100.0, "Phrases", float, "Join pairs that score above this.", "X", low=0, needs=(_LEARNING,)
    )
    passes: int = option(
        1, "Phrases", int, "Each pass can double the length of a phrase.", "N", low=1, needs=(_LEARNING,)
    )
    connectors: PathLike | None = path_option(
        Access.READ,
        "Phrases",
        "Words that may stand inside a phrase, but not at its ends.",
        "english|FILE",
        needs=(_LEARNING,),
    )
    save_phrases: PathLike | None = path_option(
        Access.WRITE, "Output", "Write the phrases, for --phrases.", needs=(_LEARNING,), suffixes=(".json",)
    )
