"""Tokens that hold white space, such as the names of items, on their way through a tokenizer that splits at it.

Each such character becomes the byte 0xFF, which UTF-8 never has, and a sign for the character. In a str, NUL stands
for that byte: no text has it.
"""

import re

MAX_TOKEN_BYTES = 65_536
SPACES = "".join(chr(code) for code in range(0x3001) if chr(code).isspace())  # U+3000 is the last
SIGNS = {space: chr(ord("!") + number) for number, space in enumerate(SPACES)}
ESCAPE = b"\xff"
_ESCAPES = str.maketrans({space: "\0" + sign for space, sign in SIGNS.items()})
_SPACE_OF = {sign.encode(): space.encode() for space, sign in SIGNS.items()}
_ESCAPED = re.compile(b"\xff(.)")


def escape(token: str) -> str:
    return token.translate(_ESCAPES)


def to_bytes(token: str) -> bytes:
    if token.isalnum():
        return token.encode()
    return b"\0".join(escape(part).encode().replace(b"\0", ESCAPE) for part in token.split("\0"))


def from_lines(data: bytes) -> list[str]:
    """Return the tokens, of which each is followed by a line feed."""
    if ESCAPE not in data:
        return data.decode().split("\n")[:-1]
    return [_ESCAPED.sub(lambda found: _SPACE_OF[found[1]], line).decode() for line in data.split(b"\n")[:-1]]
