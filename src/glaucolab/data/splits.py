"""A published split into training and test images, by folders or by a column."""

import re
import shlex
from collections.abc import Iterable, Sequence

from glaucolab.data.words import plain, quoted
from glaucolab.errors import UserError

SPLIT = "split"  # the column that folders such as train/ and test/ fill

_PART = re.compile(r"(train(ing)?|test(ing)?|val(id|idation)?)(set|data|images|\d+)?")


def split_folder(folders: Sequence[str]) -> str | None:
    """The innermost of these folders that is named as a part of a split."""
    return next((name for name in reversed(folders) if _PART.fullmatch(plain(name))), None)


def held_out_parts(values: Iterable[str]) -> list[str]:
    """The test parts, or else the validation parts, if these values make a split."""
    parts = {plain(value): value for value in sorted(set(values)) if _PART.fullmatch(plain(value))}

    def starting(prefix: str) -> list[str]:
        return [value for key, value in parts.items() if key.startswith(prefix)]

    return (starting("test") or starting("val")) if starting("train") else []


def pooled_split(subject: str, column: str, tests: list[str]) -> str:
    value = tests[0] if len(tests) == 1 else f"[{','.join(tests)}]"
    keys = shlex.join([f"data.split_column={column}", f"data.test_value={value}"])
    return f"{subject} is pooled. To honour it: {keys}"


def held_out_values(values: set[str], column: str, wanted: list[str]) -> list[str]:
    """Those of a column's values that `data.test_value` names, however it spells them."""
    keys = {plain(value) for value in wanted}
    if not keys or not keys < {plain(value) for value in values}:
        raise UserError(
            f'data.test_value must name some, but not all, of the values of "{column}": '
            f"{quoted(sorted(values))}."
        )
    return sorted(value for value in values if plain(value) in keys)
