"""Learning phrases from a corpus, and writing it with them joined."""

from collections.abc import Iterable
from dataclasses import replace

from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.encoded import encode
from w2vfast.corpus.escapes import ESCAPE
from w2vfast.corpus.phrases.joining import Joiner, with_line_ends
from w2vfast.corpus.preparing import tokenized, with_phrases
from w2vfast.corpus.reading import event_corpus, report_choices
from w2vfast.corpus.sources import Text
from w2vfast.errors import Error, flag
from w2vfast.settings.reading import MIN_COUNT
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, refuse_other_format
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool
from w2vfast.text.connectors import read_connectors
from w2vfast.text.tokenizer import Tokenizer

log = logger(__name__)


def run_phrases(text: Text, settings: Settings) -> Tokenizer:
    phrasing = settings.phrasing
    if settings.outputs.output:
        refuse_other_format(settings.outputs.output, [".txt"])
    connectors = read_connectors(phrasing.connectors, settings.text.lowercase)
    min_count = settings.vocabulary.min_count
    if settings.text.phrases and min_count is not None:
        log.warning("%s has no effect, since %s applies saved phrases", flag("min_count"), flag("phrases"))
    with ThreadPool(settings.job.threads) as pool:
        has_events = settings.table.group_by and settings.table.column
        lines = event_corpus(text, settings, pool).blocks() if has_events else text.blocks(settings, pool)
        corpus = tokenized(with_line_ends(lines), settings, pool)
        phrases = corpus.tokenizer
        if phrases.tokenize != "space" and settings.text.tokenize is None:
            report_choices({"tokenize": phrases.tokenize})
        blocks = with_phrases(corpus, settings, pool) if settings.text.phrases else iter(())
        for done in range(0 if settings.text.phrases else phrasing.passes):
            if done:
                corpus = encode(with_line_ends(blocks), settings.job.temp_dir, pool)
            joiner = Joiner(corpus, connectors, pool)
            joiner.learn(MIN_COUNT if min_count is None else min_count, phrasing.threshold)
            blocks = joiner.joined()
            found = joiner.phrases()
            if not found:
                break
            phrases = replace(phrases, connectors=connectors, passes=(*phrases.passes, found))
        if phrasing.save_phrases:
            phrases.save(phrasing.save_phrases)
        if settings.outputs.output:
            _write(blocks, settings.outputs.output)
    return phrases


def _write(blocks: Iterable[TextBlock], path: PathLike) -> None:
    with write_compressed(path) as file:
        for block in blocks:
            if block.fault:
                raise Error(f"{block.source}: {block.fault}")
            if ESCAPE in block.text:
                raise Error(
                    f"{path} cannot hold tokens with white space in them; "
                    f"use {flag('save_phrases')} and {flag('phrases')}"
                )
            file.write(block.text)
