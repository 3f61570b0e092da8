"""An encoding that takes any bytes, and gives them back.

UTF-8 is read as usual. Each other byte stands as a character of a private-use plane.
"""

import codecs
from typing import Any

ANY_BYTES = "w2vfast_any_bytes"
_FIRST = 0x10FE00
_TO_SURROGATES = {_FIRST + byte: 0xDC00 + byte for byte in range(128, 256)}


def _stand_in(error: Any) -> tuple[str, int]:
    return "".join(chr(_FIRST + byte) for byte in error.object[error.start : error.end]), error.end


def _encode(text: str, errors: str = "strict") -> tuple[bytes, int]:
    return text.translate(_TO_SURROGATES).encode(errors="surrogateescape"), len(text)


def _decode(data: Any, errors: str = "strict") -> tuple[str, int]:
    return codecs.utf_8_decode(data, ANY_BYTES, True)


def _decoder(errors: str = "strict") -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-8-sig")(ANY_BYTES)


codecs.register_error(ANY_BYTES, _stand_in)
codecs.register({ANY_BYTES: codecs.CodecInfo(_encode, _decode, incrementaldecoder=_decoder, name=ANY_BYTES)}.get)
