"""What callers give as documents, as lists of tokens."""

from collections.abc import Container, Iterable, Mapping, Set
from typing import Any

from w2vfast.errors import UsageError
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.text.tokens import plain, tokens_in


def listed_documents(documents: Any) -> Iterable[Any]:
    documents = plain(documents)
    if isinstance(documents, str | bytes) or hasattr(documents, "columns") or not isinstance(documents, Iterable):
        raise UsageError("give a list of documents, such as [text] or one column of a data frame")
    return documents


def tokens_of_document(document: Any, tokenizer: Tokenizer, words: Container[str]) -> list[str]:
    if not isinstance(document, str):
        if isinstance(document, bytes):
            raise UsageError("a document is a text or a list of tokens, not bytes; decode it")
        if isinstance(document, Mapping | Set):
            raise UsageError(f"a document is a text or a list of tokens, not a {type(document).__name__}")
        tokens = tokens_in(document)
        if len(tokens) != 1:
            return tokenizer.apply(tokens)
        (document,) = tokens
    is_one_item = (document.lower() if tokenizer.lowercase else document) in words  # it may hold spaces
    return tokenizer.apply([document] if is_one_item else document)
