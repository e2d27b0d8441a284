"""Bytes to text."""

from pathlib import Path

import charset_normalizer

from axlebox.errors import InputError

# Offered all it knows, the library takes the lone ² or µ of a Western file for a letter of another script.
# GB 2312 is the everyday part of GBK. The rest of GBK would swallow "²]" and "µm" as Chinese characters.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252", "gb2312"]


def decode(data: bytes) -> charset_normalizer.CharsetMatch:
    """`str()` of the result is the text, and its `encoding` names the codec."""
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError("It is not text in UTF-8, UTF-16, Windows-1252 or GB 2312. Save it as UTF-8.")
    return match


def read_text(path: str | Path, *, limit_bytes: int) -> str:
    with Path(path).open("rb") as file:
        data = file.read(limit_bytes + 1)
    if len(data) > limit_bytes:
        raise InputError(f"It is larger than the limit of {limit_bytes >> 20} MB for such a file.")
    return str(decode(data))
