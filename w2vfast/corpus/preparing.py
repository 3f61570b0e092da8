"""From a source's raw text to the tokens that are counted: the tokenizer, and then saved phrases."""

import os
from collections.abc import Iterable
from dataclasses import replace

from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.inspection import is_raw, refuse_unsegmented, with_sample
from w2vfast.corpus.phrases.joining import Joiner
from w2vfast.corpus.punctuation import only_words
from w2vfast.errors import UsageError, flag
from w2vfast.settings.reading import WORD_RULE, TextSettings
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.threads import ThreadPool
from w2vfast.text.preparation import Phrases


def resolve_with_phrases(given: Values, **others: Values) -> Settings:
    """Resolve the settings, and load any phrases. They bring the case and the tokenizer that they were learnt with."""
    if "phrases" not in given:
        return resolve(given, **others)
    phrases = Phrases.load(given["phrases"]) if isinstance(given["phrases"], str | os.PathLike) else given["phrases"]
    if not isinstance(phrases, Phrases):
        raise UsageError(f"{flag('phrases')} must be a path or a w2vfast.Phrases, not {repr(phrases)[:60]}")
    brought: dict[str, object] = {"tokenize": phrases.tokenize, "word_rule": phrases.word_rule}
    if phrases.lowercase:
        brought["lowercase"] = True
    return resolve({**given, "phrases": phrases}, of_phrases=brought, **others)


def preparation_of(text: TextSettings) -> Phrases:
    rule = text.word_rule if text.tokenize == "words" else WORD_RULE
    return replace(
        text.phrases or Phrases(), lowercase=text.lowercase, tokenize=text.tokenize or "space", word_rule=rule
    )


def prepared(blocks: Iterable[TextBlock], settings: Settings, pool: ThreadPool) -> tuple[Iterable[TextBlock], Phrases]:
    """Return the blocks with white space between their tokens, and how that was done. Raw text is split into words."""
    text = settings.text
    if not text.verbatim:
        sample, blocks = with_sample(blocks)
        refuse_unsegmented(sample)
        if text.tokenize is None and is_raw(sample):
            text = replace(text, tokenize="words")
    preparation = preparation_of(text)
    if preparation.tokenize == "words":
        blocks = only_words(blocks, preparation.word_rule, pool)
    for phrases in preparation.passes:
        joiner = Joiner(blocks, preparation.connectors, settings.job.temp_dir, pool)
        joiner.take(phrases)
        blocks = joiner.joined()
    return blocks, preparation
