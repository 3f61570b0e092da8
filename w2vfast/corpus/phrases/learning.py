"""Learning phrases from a corpus, and writing it with them joined."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

from w2vfast.corpus.decoding import Block
from w2vfast.corpus.escapes import ESCAPE
from w2vfast.corpus.phrases.joining import Joiner
from w2vfast.corpus.preparing import preparation_of, prepared, with_phrases_loaded
from w2vfast.corpus.sources import Source
from w2vfast.errors import Error
from w2vfast.settings.declarations import PhraseSettings
from w2vfast.settings.keywords import PhraseKeywords
from w2vfast.system.files import PathLike
from w2vfast.system.outputs import check_outputs, write_compressed
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool
from w2vfast.text.connectors import read_connectors
from w2vfast.text.preparation import Phrases

log = logger(__name__)


def learn_phrases(corpus: Any, **settings: Unpack[PhraseKeywords]) -> Phrases:
    """Find collocations, such as "new york".

    Args:
        corpus: As for `train`.
        settings: The options of `w2vfast phrases --help`, as keywords: `tokenize="words", connectors="english"`.
            No file is written unless one is named.
    """
    source = Source(corpus)
    chosen = PhraseSettings.from_keywords(settings)
    check_outputs([chosen.output, chosen.save_phrases], [*source.paths, chosen.phrases, chosen.connectors])
    chosen = with_phrases_loaded(chosen).consistent()
    connectors = read_connectors(chosen.connectors, chosen.lowercase)
    if chosen.phrases and chosen.is_chosen("min_count"):
        log.warning("--min-count has no effect, since --phrases applies saved phrases and learns nothing")
    with ThreadPool(chosen.threads) as pool:
        blocks = prepared(source.blocks(chosen, pool), chosen, pool)
        phrases = preparation_of(chosen)
        passes = 0 if chosen.phrases else chosen.passes
        for _ in range(passes):
            joiner = Joiner(blocks, connectors, chosen.temp_dir, pool)
            joiner.learn(chosen.min_count, chosen.threshold)
            blocks = joiner.joined()
            found = joiner.phrases()
            if not found:
                break
            phrases = replace(phrases, connectors=connectors, passes=(*phrases.passes, found))
        if chosen.save_phrases:
            phrases.save(chosen.save_phrases)
        if chosen.output:
            _write(blocks, chosen.output)
    return phrases


def _write(blocks: Iterable[Block], path: PathLike) -> None:
    with write_compressed(path) as file:
        for block in blocks:
            if block.fault:
                raise Error(f"{block.source}: {block.fault}")
            if ESCAPE in block.text:
                raise Error(f"{path} cannot hold tokens with white space in them; use --save-phrases and --phrases")
            file.write(block.text)
