"""The steps from a document to its tokens: lower-casing, tokenizing, and joining phrases."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, flag
from w2vfast.settings.reading import TOKENIZERS, WORD_RULE
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import Reader
from w2vfast.system.outputs import write_compressed
from w2vfast.text.words import lower_case, normalised, segmented, words_by_line

#: Versions differ only in the rule for words and for the case, so a file's version is the number of its rule.
FORMAT_VERSION = WORD_RULE
_KIND = "w2vfast phrases"
#: Two words, and any connectors between them.
Phrase = tuple[str, ...]


def _strings(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) and value for value in values):
        raise ValueError("words must be strings")
    "".join(values).encode()
    return tuple(values)


@dataclass(frozen=True)
class Tokenizer:
    """How a text becomes tokens: its case, the rule that splits it, and any phrases that have been learnt."""

    lowercase: bool = False
    tokenize: str = "space"
    connectors: frozenset[str] = field(default=frozenset(), repr=False)
    passes: tuple[frozenset[Phrase], ...] = field(default=(), repr=False)
    word_rule: int = field(default=WORD_RULE, repr=False)

    def __post_init__(self) -> None:
        if self.tokenize == "space":  # the rules differ only in İ then, and equal tokenizers must compare equal
            object.__setattr__(self, "word_rule", max(self.word_rule, 2) if self.lowercase else WORD_RULE)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. Those of the first releases name no rule."""
        vars(self).update({"word_rule": 1} | state)
        self.__post_init__()

    @property
    def does_nothing(self) -> bool:
        return self.tokenize == "space" and not self.lowercase and not self.passes

    def cased(self, text: str) -> str:
        return lower_case(text, self.word_rule) if self.lowercase else text

    def words_by_line(self, text: str, is_segmented: bool = False) -> str:
        """Return the text with only its words, and white space between them."""
        if self.tokenize == "space":
            return self.cased(text)
        text = normalised(text, self.word_rule)
        if self.tokenize == "segment" and not is_segmented:
            text = segmented(text)
        return words_by_line(self.cased(text), self.word_rule)

    def apply(self, tokens: str | Iterable[str | int]) -> list[str]:
        """Return a text or a list of tokens, as training would see it: `["new", "york"]` becomes `["new_york"]`."""
        if isinstance(tokens, str):
            pieces = self.words_by_line(tokens).split()
        elif self.tokenize != "space":
            pieces = self.words_by_line(" ".join(map(str, tokens))).split()
        else:
            pieces = [self.cased(str(token)) for token in tokens] if self.lowercase else list(map(str, tokens))
        return self.with_phrases(pieces)

    def with_phrases(self, pieces: list[str]) -> list[str]:
        """Join the phrases among tokens that need nothing else."""
        for phrases in self.passes:
            pieces = self._joined(pieces, phrases)
        return pieces

    def _joined(self, tokens: list[str], phrases: frozenset[Phrase]) -> list[str]:
        """Join phrases from the left, without overlap."""
        result: list[str] = []
        start = None  # in the result, of the last word that may begin a phrase
        for token in tokens:
            if token in self.connectors:
                result.append(token)
            elif start is not None and (phrase := (*result[start:], token)) in phrases:
                result[start:] = ["_".join(phrase)]
                start = None
            else:
                start = len(result)
                result.append(token)
        return result

    def _to_json(self) -> bytes:
        version = self.word_rule if self.tokenize != "space" or (self.lowercase and self.word_rule >= 3) else 1
        content = {"kind": _KIND, "version": version, "lowercase": self.lowercase, "tokenize": self.tokenize}
        content |= {"connectors": sorted(self.connectors), "passes": list(map(sorted, self.passes))}
        return json.dumps(content, ensure_ascii=False).encode() + b"\n"

    @classmethod
    def _from_json(cls, data: bytes, name: PathLike) -> Self:
        try:
            content = json.loads(data)
            if content["kind"] == _KIND and content["version"] > FORMAT_VERSION:
                raise Error(f"the phrases in {name} have format version {content['version']}; upgrade w2vfast")
            if content["kind"] != _KIND or content["tokenize"] not in TOKENIZERS:
                raise ValueError
            passes = tuple(frozenset(map(_strings, phrases)) for phrases in content["passes"])
            connectors = frozenset(_strings(content["connectors"]))
            return cls(bool(content["lowercase"]), content["tokenize"], connectors, passes, int(content["version"]))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise Error(f"{name} is damaged, or holds no phrases as {flag('save_phrases')} writes them") from None

    def save(self, path: PathLike) -> None:
        """Write them as JSON, atomically."""
        with write_compressed(path) as file:
            file.write(self._to_json())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` or `w2vfast phrases --save-phrases` wrote."""
        with Reader(path) as reader:
            start = reader.peek(64)  # a corpus given by mistake is not read whole
            return cls._from_json(reader.read() if b"{" in start else start, reader.name)


#: The name under which the manual shows a tokenizer.
Phrases = Tokenizer


def tokenizer_array(tokenizer: Tokenizer) -> Array:
    """Return the bytes that npz files, encoded corpora and checkpoints store."""
    return np.frombuffer(tokenizer._to_json(), np.uint8)


def tokenizer_in(arrays: Mapping[str, Array], name: PathLike) -> Tokenizer:
    """Read it from the arrays of such a store. Without one, the text was taken as it was."""
    if "preparation" not in arrays:
        return Tokenizer()
    return Tokenizer._from_json(arrays["preparation"].tobytes(), name)
