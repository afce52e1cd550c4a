"""The command jwt."""

import time
from pathlib import Path
from typing import Any

import click

from ecsm import _text
from ecsm.cli import files
from ecsm.cli.durations import seconds_in
from ecsm.cli.options import INPUT, VERSION, common_options, connect
from ecsm.cli.output import show
from ecsm.errors import InvalidArgumentError
from ecsm.jwt import JwtSigner, check_claims
from ecsm.keys import KeyRef

stored_key_option = click.option(
    "-k", "--key", metavar="NAME", required=True, help="A key that the server holds."
)
version_option = click.option(
    "--key-version", type=VERSION, metavar="N", help="By default the primary."
)


def _seconds(duration: str) -> int:
    seconds = seconds_in(duration)
    if seconds is None:
        raise InvalidArgumentError(
            f"--expires-in {duration!r} is not like 90s, 15m, 12h, 7d or never"
        )
    return seconds


def _parse_claims(data: bytes) -> dict[str, Any]:
    claims = _text.parse_json(_text.decode(data))
    if not isinstance(claims, dict):
        raise _text.Unreadable('must hold one JSON object, like {"sub": "alice"}')
    return claims


@click.command()
@click.argument("claims_file", metavar="[CLAIMS]", type=INPUT, required=False)
@stored_key_option
@version_option
@click.option("--kid", help="The header kid; by default the key's thumbprint.")
@click.option("--issuer", help="The claim iss.")
@click.option("--subject", help="The claim sub.")
@click.option("--audience", multiple=True, help="The claim aud; may be repeated.")
@click.option(
    "--expires-in",
    metavar="TIME",
    help="Like 90s, 15m, 7d or never. By default the exp in CLAIMS, or 1h.",
)
@common_options
def jwt(
    claims_file: Path | None,
    key: str,
    key_version: int | None,
    kid: str | None,
    issuer: str | None,
    subject: str | None,
    audience: tuple[str, ...],
    expires_in: str | None,
) -> None:
    """Print a signed JSON Web Token.

    CLAIMS is a JSON file, or - for standard input. The options replace its claims, and iat is
    added if it has none.
    """
    now = int(time.time())
    claims: dict[str, Any] = {"iat": now, "exp": now + 3600}
    claims |= files.read(claims_file, _parse_claims) if claims_file else {}
    given = {"iss": issuer, "sub": subject, "aud": audience[0] if len(audience) == 1 else audience}
    claims |= {name: value for name, value in given.items() if value}
    if expires_in is not None and expires_in.lower() == "never":
        del claims["exp"]
    elif expires_in is not None:
        claims["exp"] = now + _seconds(expires_in)
    if claims_file:
        try:
            check_claims(claims)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"in {files.name_of(claims_file)}, {error}") from None
    token = JwtSigner(connect(), KeyRef(key, key_version or 0), kid=kid).sign(claims)
    show({"token": token, "claims": claims}, token)
