"""The rows of a long job, kept in the cache until it ends, so that a kill loses little."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from glaucolab._core.cache import UNFINISHED, ArrayCache, trim_cache

LONG = 1000  # images; fewer take under a minute

# Gives the JSON-like value under a key, and calls the function only if there is none yet.
Recall = Callable[[str, Callable[[], Any]], Any]


@contextmanager
def kept_until_done(kind: str, *identity: object) -> Iterator[Recall]:
    """What a block that was stopped had worked out is still there for the next, for a week."""
    trim_cache()
    kept = ArrayCache(UNFINISHED, kind, *identity)

    def recall(key: str, compute: Callable[[], Any]) -> Any:
        return json.loads(kept.recall(key, lambda: json.dumps(compute()).encode()).item())

    yield recall
    kept.discard()  # They are findings about patients.


def afresh(key: str, compute: Callable[[], Any]) -> Any:
    """The `Recall` that keeps nothing."""
    return compute()
