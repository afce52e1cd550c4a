"""Signs JSON Web Tokens with a stored key."""

import base64
import calendar
import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from ecsm.async_client import AsyncClient
from ecsm.client import Client
from ecsm.curves import Curve
from ecsm.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from ecsm.keys import KeyRef
from ecsm.results import Signature, StoredKey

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

_Client = TypeVar("_Client", Client, AsyncClient)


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
        if isinstance(value, float) and not math.isfinite(value):
            return f"must be a number of seconds since 1970, not {value}"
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


@dataclass
class _Primary:
    """The version that signs. Naming it in the call keeps `kid` right during a rotation."""

    ref: KeyRef
    header: dict[str, str]
    confirmed: float  # When it was last seen to be the primary.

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


class _Signer(Generic[_Client]):
    def __init__(
        self, client: _Client, name: str | KeyRef, *, refresh: float = 10, kid: str | None = None
    ) -> None:
        self._client: _Client = client
        self._key = KeyRef(name) if isinstance(name, str) else name
        self._refresh, self._kid = refresh, kid
        self._primary: _Primary | None = None

    def _key_to_ask_for(self, primary: _Primary) -> KeyRef:
        """A signature says which version made it. So to look for a promotion, it is enough to
        leave the version out: no caller has to fetch the key, and wait for the key store."""
        return primary.ref if time.monotonic() - primary.confirmed < self._refresh else self._key

    def _is_by(self, primary: _Primary, asked_for: KeyRef, signature: Signature) -> bool:
        if signature.key_version != primary.ref.version:
            return False
        if asked_for is self._key:
            primary.confirmed = time.monotonic()
        return True

    def _follow(self, key: StoredKey) -> _Primary:
        self._primary = primary = _Primary.of(key, self._key.version, self._kid)
        return primary


class JwtSigner(_Signer[Client]):
    """Signs with a stored key's primary version, and follows a promotion within `refresh` seconds.

    Given a `KeyRef`, it stays with that version. `kid` replaces the version's thumbprint, as does
    a `kid` in `headers`. The caller needs the permissions `get` and `sign`. A `datetime` in a claim
    becomes seconds, and is UTC if it has no time zone.
    """

    def sign(self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None = None) -> str:
        if primary := self._primary:
            data, key = primary.signing_input(claims, headers), self._key_to_ask_for(primary)
            with suppress(*_RETIRED):
                signature = self._client.sign(key, data, format="raw")
                if self._is_by(primary, key, signature):
                    return _token(data, signature)
        primary = self._follow(self._client.get_key(self._key.name))
        data = primary.signing_input(claims, headers)
        return _token(data, self._client.sign(primary.ref, data, format="raw"))


class AsyncJwtSigner(_Signer[AsyncClient]):
    """`JwtSigner` for asyncio."""

    async def sign(
        self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None = None
    ) -> str:
        if primary := self._primary:
            data, key = primary.signing_input(claims, headers), self._key_to_ask_for(primary)
            with suppress(*_RETIRED):
                signature = await self._client.sign(key, data, format="raw")
                if self._is_by(primary, key, signature):
                    return _token(data, signature)
        primary = self._follow(await self._client.get_key(self._key.name))
        data = primary.signing_input(claims, headers)
        return _token(data, await self._client.sign(primary.ref, data, format="raw"))
