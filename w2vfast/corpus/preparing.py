"""From a source's raw text to the tokens that are counted: the tokenizer, and then saved phrases."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from w2vfast.corpus.decoding import Block
from w2vfast.corpus.phrases.joining import Joiner
from w2vfast.corpus.punctuation import only_words
from w2vfast.errors import UsageError
from w2vfast.settings.declarations import WORD_RULE, TextSettings
from w2vfast.settings.layers import Layer, Origin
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
    brought: dict[str, object] = {}
    if phrases.lowercase:
        brought["lowercase"] = True
    if phrases.tokenize != "space":
        brought["tokenize"] = phrases.tokenize
        brought["word_rule"] = phrases.word_rule
    loaded = Layer(settings.origin("phrases"), {"phrases": phrases})
    return settings.with_layers(loaded, Layer(Origin.PHRASES, brought))


def preparation_of(settings: TextSettings) -> Phrases:
    """Of settings whose phrases are loaded."""
    rule = settings.word_rule if settings.tokenize == "words" else WORD_RULE
    phrases = settings.phrases or Phrases()
    return replace(phrases, lowercase=settings.lowercase, tokenize=settings.tokenize, word_rule=rule)


def prepared(blocks: Iterable[Block], settings: TextSettings, pool: ThreadPool) -> Iterable[Block]:
    preparation = preparation_of(settings)
    if preparation.tokenize == "words":
        blocks = only_words(blocks, preparation.word_rule, pool)
    for phrases in preparation.passes:
        joiner = Joiner(blocks, preparation.connectors, settings.temp_dir, pool)
        joiner.take(phrases)
        blocks = joiner.joined()
    return blocks
