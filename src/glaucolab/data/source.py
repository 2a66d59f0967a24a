"""The `data.*` keys: where a data set is, and how to read it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass
class DataSource:
    """A key of type `Any` takes one value or a list, which OmegaConf has no other type for."""

    path: Any = None  # the image folder, or several
    labels: Any = None  # a label sheet, or one for each folder
    image_column: str | None = None
    label_column: str | None = None
    patient_column: str | None = None
    positive: Any = None  # label values and class folders that mean glaucoma
    negative: Any = None  # those that mean no glaucoma
    ignore: Any = None  # those whose images are left out
    include: Any = None  # globs that pick the images
    masks: str | None = None  # a folder, or a pattern with {stem}
    test_path: Any = None
    test_labels: Any = None
    split_column: str | None = None
    test_value: Any = None
    subgroups: Any = None
    on_error: str = "stop"  # or "skip", to go on without unreadable images


def listed(value: Any) -> list[str]:
    """A key's values as text, whether it was given none, one or a list."""
    if value is None:
        return []
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return ["" if item is None else str(item) for item in values]
