"""Loaded by every process under test: whatever reaches past loopback is stopped and noted."""

import os
import sys

LOOPBACK = {"127.0.0.1", "::1", "localhost", None}


def _guard(event, arguments):
    if event == "socket.getaddrinfo":
        place = arguments[0]
    elif event in ("socket.connect", "socket.sendto"):
        place = arguments[1][0] if isinstance(arguments[1], tuple) else arguments[1]
    else:
        return
    if place not in LOOPBACK:
        with open(os.path.join(os.environ["LAB"], "outgoing"), "a") as notes:  # noqa: PTH118, PTH123
            print(event, place, file=notes)
        raise PermissionError(f"{place} is not loopback")


sys.addaudithook(_guard)
