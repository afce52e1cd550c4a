"""The ECSM_* variables, which stand in for the arguments that a client is not given."""

import math
import os

from ecsm.errors import InvalidArgumentError
from ecsm.tls import Tls

DEFAULT_TARGET = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 30.0


def _variable(name: str) -> str | None:
    return os.environ.get(f"ECSM_{name}") or None


def _flag(name: str) -> bool:
    value = (_variable(name) or "").strip().lower()
    if value in ("1", "true", "t", "yes", "y", "on"):
        return True
    if value in ("0", "false", "f", "no", "n", "off", ""):
        return False
    raise InvalidArgumentError(f"ECSM_{name} must be true or false")


def target() -> str:
    return _variable("TARGET") or DEFAULT_TARGET


def tls() -> Tls | bool:
    files = Tls(*map(_variable, ("CA_FILE", "CLIENT_CERT", "CLIENT_KEY", "SERVER_NAME")))
    return files if files != Tls() else _flag("TLS")


def insecure() -> bool:
    return _flag("INSECURE")


def token() -> str:
    return _variable("TOKEN") or ""


def token_file() -> str | None:
    return _variable("TOKEN_FILE")


def timeout() -> float:
    try:
        seconds = float(_variable("TIMEOUT") or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86400:
        raise InvalidArgumentError("ECSM_TIMEOUT must be a number of seconds, 86400 at most")
    return seconds
