"""Work that cannot fit in this machine's memory is refused before it starts."""

import psutil

from glaucolab._core.errors import UserError


def require_memory(needed: float, work: str, way_out: str) -> None:
    """`needed` is in bytes, and should err on the low side. `work` starts a sentence."""
    if needed > (total := psutil.virtual_memory().total):
        raise UserError(
            f"{work} needs at least {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{total / 1e9:,.1f} GB. {way_out}, or use a larger machine."
        )
