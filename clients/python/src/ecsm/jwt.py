"""Signs JSON Web Tokens with a stored key."""

import base64
import calendar
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ecsm.async_client import AsyncClient
from ecsm.client import Client
from ecsm.curves import Curve
from ecsm.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from ecsm.keys import KeyRef
from ecsm.results import StoredKey

ALGORITHMS = {
    Curve.P256: "ES256",
    Curve.P384: "ES384",
    Curve.P521: "ES512",
    Curve.SECP256K1: "ES256K",
    Curve.ED25519: "EdDSA",
}
# What signing with a version gives once that version has been retired.
_RETIRED = (FailedPreconditionError, NotFoundError)
# RFC 7519's claims, and OpenID Connect's time of login.
_TIMES, _STRINGS = ("exp", "nbf", "iat", "auth_time"), ("iss", "sub", "aud", "jti")
_LAST_SECOND = 253402300799  # Of the year 9999. As milliseconds, it passed in 1978.


def _base64url(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def _numeric_date(value: object) -> int:
    if not isinstance(value, datetime):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    # One with no time zone is UTC, as it is to PyJWT and as `utcnow` gives it.
    return calendar.timegm(value.utctimetuple())


def _type_of(value: object) -> str:
    names = {bool: "true or false", int: "a number", float: "a number", str: "a string"}
    names |= {type(None): "null", list: "a list", tuple: "a list", dict: "an object"}
    return names.get(type(value), f"a {type(value).__name__}")


def _fault_of(name: str, value: object) -> str | None:
    if name in _TIMES and not isinstance(value, datetime):
        if isinstance(value, bool) or not isinstance(value, int | float):
            return f"must be a number of seconds since 1970, not {_type_of(value)}"
        if value > _LAST_SECOND:
            return "is in milliseconds or a finer unit, since it is after 9999; give seconds"
    if name == "aud" and isinstance(value, list | tuple):
        if others := [item for item in value if not isinstance(item, str)]:
            return f"must be a list of strings, but it holds {_type_of(others[0])}"
    elif name in _STRINGS and not isinstance(value, str):
        return f"must be a string{' or a list of them' * (name == 'aud')}, not {_type_of(value)}"
    return None


def check_claims(claims: Mapping[str, Any]) -> None:
    """Refuses registered claims that a verifier would reject or misread."""
    if not isinstance(claims, Mapping):
        raise InvalidArgumentError(f"the claims must be a mapping, not {type(claims).__name__}")
    for name, value in claims.items():
        if fault := _fault_of(name, value):
            raise InvalidArgumentError(f"the claim {name} {fault}")


def _segment(fields: Mapping[str, Any]) -> bytes:
    try:
        text = json.dumps(
            dict(fields),
            separators=(",", ":"),
            ensure_ascii=False,
            allow_nan=False,
            default=_numeric_date,
        )
        return _base64url(text.encode())
    except UnicodeEncodeError:
        raise InvalidArgumentError("the token's fields hold text that is not UTF-8") from None
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"the token's fields are not JSON: {error}") from None


@dataclass(frozen=True)
class _Primary:
    """The version that signs. Naming it in the call keeps `kid` right during a rotation."""

    ref: KeyRef
    header: dict[str, str]
    fetched: float

    @classmethod
    def of(cls, key: StoredKey, version: int, kid: str | None) -> "_Primary":
        if key.purpose != "sign" or key.curve not in ALGORITHMS:
            raise InvalidArgumentError(
                f"{key.name} is a {key.curve} key for {key.purpose}; a JWT needs a signing key on "
                + ", ".join(map(str, ALGORITHMS))
            )
        version = version or key.primary_version
        if version not in key.versions:
            raise NotFoundError(f"{key.name} has no version {version}")
        header = {"alg": ALGORITHMS[key.curve], "kid": kid or key.versions[version].kid}
        return cls(KeyRef(key.name, version), header, time.monotonic())

    def is_fresh(self, seconds: float) -> bool:
        return time.monotonic() - self.fetched < seconds

    def signing_input(self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None) -> bytes:
        check_claims(claims)
        header = {"typ": "JWT", **self.header, **(headers or {})}
        if header["alg"] != self.header["alg"]:
            raise InvalidArgumentError(f"the header alg is {self.header['alg']} with this key")
        if not isinstance(header["kid"], str):
            raise InvalidArgumentError(
                f"the header kid must be a string, not {_type_of(header['kid'])}"
            )
        return _segment(header) + b"." + _segment(claims)


def _token(signing_input: bytes, signature: bytes) -> str:
    return (signing_input + b"." + _base64url(signature)).decode()


class JwtSigner:
    """Signs with a stored key's primary version, and follows a promotion within `refresh` seconds.

    Given a `KeyRef`, it stays with that version. `kid` replaces the version's thumbprint, as does
    a `kid` in `headers`. The caller needs the permissions `get` and `sign`. A `datetime` in a claim
    becomes seconds, and is UTC if it has no time zone.
    """

    def __init__(
        self, client: Client, name: str | KeyRef, *, refresh: float = 10, kid: str | None = None
    ) -> None:
        self._client, self._refresh, self._kid = client, refresh, kid
        self._key = KeyRef(name) if isinstance(name, str) else name
        self._primary: _Primary | None = None

    def sign(self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None = None) -> str:
        def with_version(primary: _Primary) -> str:
            data = primary.signing_input(claims, headers)
            return _token(data, self._client.sign(primary.ref, data, format="raw"))

        if self._primary and self._primary.is_fresh(self._refresh):
            with suppress(*_RETIRED):
                return with_version(self._primary)
        key = self._client.get_key(self._key.name)
        self._primary = _Primary.of(key, self._key.version, self._kid)
        return with_version(self._primary)


class AsyncJwtSigner:
    """`JwtSigner` for asyncio."""

    def __init__(
        self,
        client: AsyncClient,
        name: str | KeyRef,
        *,
        refresh: float = 10,
        kid: str | None = None,
    ) -> None:
        self._client, self._refresh, self._kid = client, refresh, kid
        self._key = KeyRef(name) if isinstance(name, str) else name
        self._primary: _Primary | None = None

    async def sign(
        self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None = None
    ) -> str:
        async def with_version(primary: _Primary) -> str:
            data = primary.signing_input(claims, headers)
            return _token(data, await self._client.sign(primary.ref, data, format="raw"))

        if self._primary and self._primary.is_fresh(self._refresh):
            with suppress(*_RETIRED):
                return await with_version(self._primary)
        key = await self._client.get_key(self._key.name)
        self._primary = _Primary.of(key, self._key.version, self._kid)
        return await with_version(self._primary)
