"""What is known about a folder's images before any of them is opened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from glaucolab.data.words import Meaning, counted, some
from glaucolab.errors import UserError


@dataclass(frozen=True)
class Facts:
    meaning: Meaning | None  # None where a sheet gives patients but no labels
    patient: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Labelling:
    facts: dict[Path, Facts] = field(default_factory=dict)
    excluded: dict[Path, str] = field(default_factory=dict)  # with the reason
    notes: list[str] = field(default_factory=list)


def unknown_labels(places: Mapping[str, Sequence[str]], remedy: str) -> UserError:
    """The error for values that are no known label; `places` says where each of them stands."""
    (value, (first, *_)), *others = places.items()
    subject = f'"{value[:80]}" is not a known label' if value else "the label is empty"
    count = sum(map(len, places.values()))
    values = some(f'"{other}"' if other else "empty" for other, _ in others)
    extent = f" ({counted(count, 'image')} in all{values and ', also '}{values})" * (count > 1)
    return UserError(
        f"{first}: {subject}{extent}. {remedy}, or list it under data.positive, data.negative or "
        f"data.ignore{'' if value else ', as in data.ignore=[empty]'}."
    )
