"""Decides whether a call that failed is made again, and after how long.

gRPC itself repeats a call whose connection failed. This is for the rest: refusals, the items of a
batch, and the calls that the service config leaves out, such as changes to keys.
"""

import random
import time

import grpc

from ecsm.errors import EcsmError, OverloadedError

_ATTEMPTS = 5
_FIRST_PAUSE, _GROWTH, _LONGEST_PAUSE = 0.05, 2.5, 1.0
# CANCELLED is how a server refuses the calls that are on the wire as it begins to stop.
_UNAVAILABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_random = random.SystemRandom()  # Leaves the sequence of a program's own seed alone.


def is_transient(error: EcsmError, *, unavailable_too: bool) -> bool:
    """`unavailable_too` is for a failure that gRPC has not already retried."""
    return (
        error.retry_after is not None
        or isinstance(error, OverloadedError)
        or (unavailable_too and error.code in _UNAVAILABLE)
    )


def pause_after(error: EcsmError, attempts: int, deadline: float) -> float | None:
    """Returns the seconds to wait after a transient failure, or None to give up now.

    A time that the server named is waited for however often it does so, while the deadline lasts.
    """
    left, growth = deadline - time.monotonic(), _GROWTH ** min(attempts - 1, 10)
    if error.retry_after is None:
        pause = min(_FIRST_PAUSE * growth, _LONGEST_PAUSE) * _random.uniform(0.8, 1.2)
        return pause if attempts < _ATTEMPTS and pause < left else None
    if error.retry_after >= left:
        return None
    # Callers that were refused together must not return together.
    spread = min(error.retry_after * growth / 4, _LONGEST_PAUSE, (left - error.retry_after) / 2)
    return error.retry_after + _random.uniform(0, spread)
