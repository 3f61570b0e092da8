"""What callers give as documents, as lists of tokens."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence, Set
from typing import Any

from w2vfast.errors import Error, UsageError
from w2vfast.formats.model import TrainedModel
from w2vfast.system.files import DATA_SUFFIXES, suffix_of
from w2vfast.text.raw import has_unspaced_script, unsegmented_pieces
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.text.tokens import is_one_column, only_column, plain, tokens_in

_COMMON_WORDS = 200


def listed_documents(documents: Any) -> Iterable[Any]:
    documents = only_column(documents) if is_one_column(documents) else plain(documents)
    if isinstance(documents, str | bytes) or hasattr(documents, "columns") or not isinstance(documents, Iterable):
        raise UsageError("give a list of documents, such as [text] or one column of a data frame")
    return documents


def _names_a_file(name: Any) -> bool:
    return isinstance(name, str) and "." in name[-9:] and os.path.isfile(name) and suffix_of(name) in DATA_SUFFIXES


def refuse_file_names(documents: Any) -> None:
    """Refuse what `train` would take for files. To read them would let any user of a server read its files."""
    if isinstance(documents, Sequence) and documents and all(map(_names_a_file, documents)):
        raise UsageError(
            f"{documents[0]!r} names a file, and embed takes the texts themselves; "
            "give [Path(name).read_text() for name in names], or use the command `w2vfast embed`"
        )


def is_foreign(model: TrainedModel) -> bool:
    """Return whether the model does not say how its text was split, as a .vec file does not."""
    return "preset" not in (model.settings or {}) and model.tokenizer.does_nothing


class DocumentTokenizer:
    """Splits documents as a model's corpus was split."""

    def __init__(self, model: TrainedModel, words: Container[str]) -> None:
        self._model = model
        self._tokenizer = model.tokenizer
        self._words = words

    def _knows_unspaced_words(self) -> bool:
        return has_unspaced_script(self._model.words[:_COMMON_WORDS])

    def _as_words(self, piece: str) -> list[str]:
        """Split a piece that is no word, and lower the case of those parts that are words only then."""
        is_unspaced = has_unspaced_script([piece]) and self._knows_unspaced_words()
        parts = Tokenizer(tokenize="segment" if is_unspaced else "words").apply(piece)
        lowered = Tokenizer(lowercase=True).apply(parts)
        return [
            low if part not in self._words and low in self._words else part
            for part, low in zip(parts, lowered, strict=True)
        ]

    def _of_text(self, text: str) -> list[str]:
        tokenizer = self._tokenizer
        if tokenizer.cased(text) in self._words:  # it may be one item with spaces
            return [tokenizer.cased(text)]
        tokens = tokenizer.apply(text)
        if is_foreign(self._model):
            return [word for token in tokens for word in ([token] if token in self._words else self._as_words(token))]
        if tokenizer.tokenize != "segment" and not text.isascii():
            self._refuse_unsegmented(tokens)
        return tokens

    def _refuse_unsegmented(self, tokens: list[str]) -> None:
        if all(map(self._words.__contains__, tokens)) or (self._model.settings or {}).get("ids"):
            return
        sizes = {token: times * len(token) for token, times in Counter(tokens).items()}
        long = [piece for piece in unsegmented_pieces(sizes) if piece not in self._words]
        if 2 * sum(map(sizes.__getitem__, long)) > sum(sizes.values()) and self._knows_unspaced_words():
            raise Error(
                f"the text is unsegmented, as in {long[0][:20]!r}, and the model's corpus had spaces between its "
                "words; segment it as that was, or train on the raw text"
            )

    def __call__(self, document: Any) -> list[str]:
        if isinstance(document, str):
            return self._of_text(document)
        if isinstance(document, bytes):
            raise UsageError("a document is a text or a list of tokens, not bytes; decode it")
        if isinstance(document, Mapping | Set):
            raise UsageError(f"a document is a text or a list of tokens, not a {type(document).__name__}")
        tokens = tokens_in(document)
        tokenizer = self._tokenizer
        if len(tokens) == 1 and " " in tokens[0]:
            return self._of_text(tokens[0])
        if tokenizer.tokenize != "segment":
            return tokenizer.apply(tokens)
        words = ([token] if token in self._words else tokenizer.words_by_line(token).split() for token in tokens)
        return tokenizer.with_phrases([word for some in words for word in some])
