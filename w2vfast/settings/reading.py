"""The options that say how input becomes counted tokens."""

from dataclasses import dataclass
from typing import Any

from w2vfast.errors import flag
from w2vfast.settings.option import Access, Need, job_option, model_option, option, path_option
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8

ENCODING_ERRORS = ("strict", "replace")
TOKENIZERS = ("space", "words")
#: The present version of `--tokenize words`. text/characters.py has all versions.
WORD_RULE = 2
MIN_COUNT = 5

_LEARNING = Need(
    lambda settings: settings.phrases is None,
    f"is for learning, but {flag('phrases')} applies saved phrases and learns nothing; leave one out",
    is_strict=True,
)
_TABLE = Need(lambda settings: settings.column, f"has no effect without {flag('column')}")


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    encoding: str = job_option(UTF8, "Corpus", str, "Encoding of the text.", "NAME")
    encoding_errors: str = job_option("strict", "Corpus", ENCODING_ERRORS, "What to do with bytes that are not text.")
    lowercase: bool = model_option(False, "Corpus", bool, "Lower-case the text.", negatable=True)
    tokenize: str | None = model_option(
        None,
        "Corpus",
        TOKENIZERS,
        "Split at white space, or keep only runs of letters and digits.  [default: words for raw text, else space]",
        needs=(
            Need(
                lambda settings: settings.tokenize == "space" or not settings.group_by,
                f"words cannot be used with {flag('group_by')}, where each row is one token",
                is_strict=True,
            ),
        ),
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
    #: Models and runs keep the version of `--tokenize words` that they began with.
    word_rule: int = WORD_RULE
    #: The tokens are taken as they are, whatever they look like: the user has said so, or the run has begun with them.
    verbatim: bool = False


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
    order_by: str | None = option(None, "Table", str, "Order a group's rows by this time or number.", "NAME")
    time_format: str | None = option(
        None,
        "Table",
        str,
        "How the times of --order-by are spelt, as for strptime.",
        "FORMAT",
        needs=(Need(lambda settings: settings.order_by, f"has no effect without {flag('order_by')}"),),
    )
    session_gap: float | None = option(
        None,
        "Table",
        float,
        "A longer pause between two events starts a new line.",
        "SECONDS",
        low=0,
        needs=(Need(lambda settings: settings.order_by, f"needs {flag('order_by')}", is_strict=True),),
    )
    no_header: bool = option(False, "Table", bool, "The first row is data, and columns are given by number, from 1.")
    missing: str | list[str] | None = option(
        None, "Table", str, "This cell means no value. It may be repeated.", "TEXT", needs=(_TABLE,), repeatable=True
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
