"""Text as people type it, made comparable; and lists and counts for messages."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def fold(text: str) -> str:
    """Text without the differences of letter case and of how accents are encoded."""
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(4096)  # A column repeats few values, and each is looked at in several ways.
def plain(text: str) -> str:
    """The form in which values are compared: "Non-Glaucoma " is nonglaucoma, 01 and 1.0 are 1."""
    text = re.sub("[\u2010-\u2015\u2212]", "-", fold(text)).strip()
    if number := re.fullmatch(r"(-?)(\d+)([.,]0+)?", text):
        return number[1] + (number[2].lstrip("0") or "0")
    return re.sub(r"[\s_()]|(?<=[^\W\d])-(?=\w)", "", text)


def some(names: Iterable[object], most: int = 5) -> str:
    """A list short enough for one line of a message."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(text[:120] for text in texts[:most]) + rest


def quoted(choices: Iterable[str]) -> str:
    """All that a user may choose from, unless the sheet or folder is absurdly wide."""
    return some((f'"{choice}"' for choice in choices), most=500)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, half: int) -> str:
    """Both ends of a long text, since texts that start alike differ at the end."""
    return text if len(text) <= 2 * half + 1 else f"{text[:half]}…{text[-half:]}"
