"""A published split into training and test images."""

import re
import shlex
from collections.abc import Iterable

from glaucolab.data.words import plain, quoted
from glaucolab.errors import UserError

_PART = re.compile(r"(train|test|val)(ing|id|idation)?(set|data|images|labels|\d+)?")


def split_part(text: str) -> str | None:
    """The part of a split that a name such as "Test Set" stands for: train, test or val."""
    part = _PART.fullmatch(plain(text))
    return part[1] if part else None


def pooling_note(values: Iterable[str]) -> str | None:
    """If these values make a split: the keys that hold out its test, or else its validation."""
    spellings = {plain(value): value for value in sorted(set(values))}.values()
    train, test, val = (
        [value for value in spellings if split_part(value) == part]
        for part in ("train", "test", "val")
    )
    if not (train and (held := test or val)):
        return None
    value = held[0] if len(held) == 1 else f"[{','.join(held)}]"
    keys = shlex.join(["data.split_column=split", f"data.test_value={value}"])
    return f"The split is pooled. To honour it: {keys}"


def held_out_values(values: set[str], column: str, wanted: list[str]) -> list[str]:
    """Those of a column's values that `data.test_value` names, however it spells them."""
    keys = {plain(value) for value in wanted}
    if not keys or not keys < {plain(value) for value in values}:
        raise UserError(
            f'data.test_value must name some, but not all, of the values of "{column}": '
            f"{quoted(sorted(values))}."
        )
    return sorted(value for value in values if plain(value) in keys)
