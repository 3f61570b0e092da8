"""From a source's raw text to the tokens that are counted: the tokenizer, and then saved phrases."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from w2vfast.config import TextSettings
from w2vfast.corpus.decoding import Block
from w2vfast.corpus.joining import Joiner
from w2vfast.corpus.punctuation import only_words
from w2vfast.errors import UsageError
from w2vfast.system.threads import ThreadPool
from w2vfast.text.preparation import Phrases

Chosen = TypeVar("Chosen", bound=TextSettings)


def with_phrases_loaded(settings: Chosen) -> Chosen:
    """Phrases bring the case and the tokenizer that they were learnt with, unless others are given."""
    if settings.phrases is None:
        return settings
    phrases = Phrases.load(settings.phrases) if isinstance(settings.phrases, str | os.PathLike) else settings.phrases
    if not isinstance(phrases, Phrases):
        raise UsageError(f"--phrases must be a path or a w2vfast.Phrases, not {repr(phrases)[:60]}")
    lowercase = settings.given.get("lowercase", settings.lowercase or phrases.lowercase)
    tokenize = settings.given.get("tokenize", "words" if phrases.tokenize == "words" else settings.tokenize)
    return replace(settings, phrases=phrases, lowercase=lowercase, tokenize=tokenize)


def preparation_of(settings: TextSettings) -> Phrases:
    """Of settings whose phrases are loaded."""
    return replace(settings.phrases or Phrases(), lowercase=settings.lowercase, tokenize=settings.tokenize)


def prepared(blocks: Iterable[Block], settings: TextSettings, pool: ThreadPool) -> Iterable[Block]:
    preparation = preparation_of(settings)
    if preparation.tokenize == "words":
        blocks = only_words(blocks, pool)
    for phrases in preparation.passes:
        joiner = Joiner(blocks, preparation.connectors, settings.temp_dir, pool)
        joiner.take(phrases)
        blocks = joiner.joined()
    return blocks
