"""Bytes to text, and names and paths as people spell them."""

import functools
import logging
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from axlebox.errors import InputError
from axlebox.io import limits

# Offered all it knows, the library takes the lone ² or µ of a Western file for a letter of another script.
# GB 2312 is the everyday part of GBK. The rest of GBK, and Big5, would swallow "²]" and "µm" as Chinese
# characters. So whichever of these is chosen, every ASCII letter and digit stays what it is.
_CODE_PAGES = {"cp1252": "Western (Windows-1252)", "gb2312": "simplified Chinese (GB 2312)"}
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", *_CODE_PAGES]
_BEYOND_UNIT_SIGNS = re.compile(r"[^\x00-\x7f²µ°\xa0]")
_WAY_OUT = 'save it as UTF-8 (in Excel, "CSV UTF-8")'


class Decoded(NamedTuple):
    text: str
    encoding: str

    @property
    def spelling_doubt(self) -> str | None:
        """A file does not say which code page it is in, so the user has to judge its letters."""
        if self.encoding not in _CODE_PAGES or not _BEYOND_UNIT_SIGNS.search(self.text):
            return None
        return f"It was read as {_CODE_PAGES[self.encoding]} text. If names look garbled, {_WAY_OUT}."


def decode(data: bytes) -> Decoded:
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError(f"It is not in UTF-8, UTF-16, Windows-1252 or GB 2312. If it is text, {_WAY_OUT}.")
    return Decoded(str(match), match.encoding)


def decode_file(path: str | Path, *, limit_bytes: int) -> Decoded:
    with Path(path).open("rb") as file:
        data = file.read(limit_bytes + 1)
    if len(data) > limit_bytes:
        raise InputError(f"It is larger than the limit of {limit_bytes >> 20} MB for such a file.")
    return decode(data)


def listed_path(table: str | Path, cell: str) -> Path:
    """The file that a table's cell names. It counts from the table's folder, with either kind of slash."""
    return Path(table).parent / cell.replace("\\", "/")


def read_text(path: str | Path, *, limit_bytes: int) -> str:
    """Read a file that a person typed, and log a warning if its names may be garbled.

    Parameters
    ----------
    limit_bytes
        A larger file is refused.
    """
    decoded = decode_file(path, limit_bytes=limit_bytes)
    if doubt := decoded.spelling_doubt:
        logging.getLogger("axlebox").warning("%s: %s", path, doubt)
    return decoded.text


@functools.lru_cache(maxsize=limits.COLUMNS)
def plain_name(name: str) -> str:
    """Without letter case, spaces and punctuation, for comparing what people typed.

    >>> plain_name("Odometer [km]")
    'odometerkm'
    """
    return re.sub(r"[\W_]", "", name).lower()
