"""From a source's raw text to the tokens that are counted: the tokenizer, and then saved phrases."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.inspection import is_raw, refuse_unsegmented, with_sample
from w2vfast.corpus.phrases.joining import Joiner
from w2vfast.corpus.punctuation import only_words
from w2vfast.errors import UsageError, flag
from w2vfast.settings.reading import WORD_RULE, TextSettings
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokenizer import Tokenizer


def resolve_with_phrases(given: Values, **others: Any) -> Settings:
    """Resolve the settings, and load any phrases. They bring the case and the tokenizer that they were learnt with."""
    if "phrases" not in given:
        return resolve(given, **others)
    phrases = Tokenizer.load(given["phrases"]) if isinstance(given["phrases"], str | os.PathLike) else given["phrases"]
    if not isinstance(phrases, Tokenizer):
        raise UsageError(f"{flag('phrases')} must be a path or a w2vfast.Phrases, not {repr(phrases)[:60]}")
    brought: dict[str, object] = {"tokenize": phrases.tokenize, "word_rule": phrases.word_rule}
    if phrases.lowercase:
        brought["lowercase"] = True
    return resolve({**given, "phrases": phrases}, of_phrases=brought, **others)


def tokenizer_of(text: TextSettings) -> Tokenizer:
    rule = text.word_rule if text.tokenize == "words" else WORD_RULE
    return replace(
        text.phrases or Tokenizer(), lowercase=text.lowercase, tokenize=text.tokenize or "space", word_rule=rule
    )


def prepared(
    blocks: Iterable[TextBlock], settings: Settings, pool: ThreadPool
) -> tuple[Iterable[TextBlock], Tokenizer]:
    """Return the blocks with white space between their tokens, and how that was done. Raw text is split into words."""
    text = settings.text
    if text.check_input or text.tokenize is None:
        sample, blocks = with_sample(blocks)
        if text.check_input:
            refuse_unsegmented(sample)
        if text.tokenize is None and is_raw(sample):
            text = replace(text, tokenize="words")
    tokenizer = tokenizer_of(text)
    if tokenizer.tokenize == "words":
        blocks = only_words(blocks, tokenizer.word_rule, pool)
    for phrases in tokenizer.passes:
        joiner = Joiner(blocks, tokenizer.connectors, settings.job.temp_dir, pool)
        joiner.take(phrases)
        blocks = joiner.joined()
    return blocks, tokenizer
