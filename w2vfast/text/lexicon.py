"""The words of a model."""

from dataclasses import dataclass, field

from w2vfast.arrays import Array
from w2vfast.text.preparation import Phrases


@dataclass(eq=False)
class Lexicon:
    """Words, how often each occurred if that is known, and how a text is turned into such words."""

    words: list[str]
    counts: Array | None = field(default=None, kw_only=True)
    preparation: Phrases = field(default=Phrases(), kw_only=True)
