"""What the words that people type in cells and folder names mean."""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum

from glaucolab.data.source import DataSource, listed
from glaucolab.errors import UserError

EMPTY = "empty"  # how a key names a cell with nothing in it

# Answers mean glaucoma only under a heading that asks about it; diagnoses do anywhere.
_ANSWERS = {
    **dict.fromkeys(["1", "yes", "y", "true", "positive", "pos", "+", "present"], 1),
    **dict.fromkeys(["0", "no", "n", "false", "negative", "neg", "absent"], 0),
}
_DISEASE = r"(referable|early|advanced)?(glaucoma|glaucomatous|gon)"
_GLAUCOMA = re.compile(rf"{_DISEASE}(\+|positive|pos|yes|present)?|rg|poag")
_NO_GLAUCOMA = re.compile(
    rf"(no|non|not|without){_DISEASE}|{_DISEASE}(-|negative|neg|no|absent|free)"
    r"|nrg|(normal|healthy)(controls?)?|controls?"
)
_NO_PATIENT = re.compile(r"|-|\?|na|nan|null|none|unknown|anon(ymous|ymi[sz]ed)?")


class Meaning(Enum):
    NORMAL = 0
    GLAUCOMA = 1
    IGNORED = 2


def fold(text: str) -> str:
    """Text without the differences of letter case and of how accents are encoded."""
    return unicodedata.normalize("NFKC", text).casefold()


def plain(text: str) -> str:
    """The form in which values are compared: "Non-Glaucoma " is nonglaucoma, 01 and 1.0 are 1."""
    text = re.sub("[\u2010-\u2015\u2212]", "-", fold(text)).strip()
    if number := re.fullmatch(r"(-?)(\d+)([.,]0+)?", text):
        return number[1] + (number[2].lstrip("0") or "0")
    return re.sub(r"[\s_()]|(?<=[^\W\d])-(?=\w)", "", text)


def patient_key(text: str) -> str | None:
    """One spelling of a patient's ID, or None where a placeholder stands for it."""
    key = plain(text)
    return None if _NO_PATIENT.fullmatch(key.replace("/", "").lstrip("#")) else key


def diagnosis(text: str) -> Meaning | None:
    """The meaning of a word that names a class outright, as "yes" and "1" do not."""
    word = re.sub("(images|eyes|cases)$", "", plain(text))
    if _GLAUCOMA.fullmatch(word):
        return Meaning.GLAUCOMA
    return Meaning.NORMAL if _NO_GLAUCOMA.fullmatch(word) else None


class Vocabulary:
    """The common label values, overruled by those that the user lists."""

    def __init__(self, source: DataSource) -> None:
        self._listed: dict[str, Meaning] = {}
        for values, meaning in (
            (source.positive, Meaning.GLAUCOMA),
            (source.negative, Meaning.NORMAL),
            (source.ignore, Meaning.IGNORED),
        ):
            for value in listed(values):
                if self._listed.setdefault(plain(value) or EMPTY, meaning) is not meaning:
                    raise UserError(
                        f'"{value}" is under more than one of data.positive, data.negative and '
                        "data.ignore. Keep it under one."
                    )

    def outright(self, text: str) -> Meaning | None:
        """The meaning of a listed value or a diagnosis."""
        return self._listed.get(plain(text) or EMPTY) or diagnosis(text)

    def meaning(self, text: str) -> Meaning | None:
        answer = _ANSWERS.get(plain(text))
        return self.outright(text) or (None if answer is None else Meaning(answer))


def some(names: Iterable[object], most: int = 5) -> str:
    """A list short enough for one line of a message."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(text[:120] for text in texts[:most]) + rest


def quoted(choices: Iterable[str]) -> str:
    return some((f'"{choice}"' for choice in choices), most=20)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
