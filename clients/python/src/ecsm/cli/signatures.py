"""Reads a signature, however it is spelled."""

import re
from typing import Any, Literal, NamedTuple

from ecsm import _other_formats, _text, der
from ecsm._text import Unreadable
from ecsm.curves import Curve

Format = Literal["der", "raw"]

_LONGEST = 155  # DER with r and s of 72 bytes, and a line end.
_NOT_ONE = "is not a signature; it must hold only its bytes, base64 or hex, or JSON with those"
# In what `ecsm sign --json` and grpcurl print, then the commands of AWS, Azure and Vault.
_MEMBERS = ("signature", "Signature", "result", "value", "data")
_RAW_SIZES = {2 * ((curve.order_bits + 7) // 8) for curve in Curve}
# Bare, as Ethereum and Bitcoin's messages write them, and with EIP-155's first chain ids.
_RECOVERY_IDS = {*range(4), *range(27, 43)}


class Reading(NamedTuple):
    signature: bytes
    format: Format | None


def _member(value: Any) -> str:
    while isinstance(value, dict):
        value = next((value[name] for name in _MEMBERS if value.get(name)), None)
    if not isinstance(value, str):
        raise Unreadable(_NOT_ONE)
    return value


def _from_text(data: bytes) -> bytes:
    blocks = _text.pem_blocks(data)
    if len(blocks) == 1 and blocks[0].label.endswith("SIGNATURE"):
        data = blocks[0].body
    text = _text.decode(data).strip()
    if text.startswith(("{", '"')):
        text = _member(_text.parse_json(text))
    # `openssl dgst -hex` puts "ALGORITHM(file)= " first, and Vault its name and the key's version.
    text = re.sub(r"^vault:v\d+:", "", text.rpartition(")= ")[2])
    decoded = _text.from_hex_or_base64(text)
    if decoded is None:
        raise Unreadable(_NOT_ONE)
    return decoded


def decode(data: bytes) -> bytes:
    """Returns the bytes of the signature in a file. No real signature's bytes are all text.

    Calling the wrong file an invalid signature would send its owner after a forger.
    """
    _other_formats.refuse_if_known(data)
    if not _text.is_binary(data):
        data = _from_text(data)
        if re.fullmatch(rb"[\s!-~]{56,}", data):  # As when a signature's text is put in a Secret.
            data = _from_text(data)
        _other_formats.refuse_if_known(data)
        # Most text passes for base64, as do base58 and a signature with a word after it.
        cut_short = data[:1] == bytes([der.SEQUENCE]) and not der.outline(data)[0]
        if not readings(data) and not cut_short:
            raise Unreadable(_NOT_ONE)
    if len(data) > _LONGEST or der.outline(data)[0][:1] == [der.SEQUENCE]:
        raise Unreadable(_NOT_ONE)
    return data


def readings(signature: bytes) -> list[Reading]:
    """Returns what the bytes may stand for, the likeliest first. Each is only another way to
    write r and s, so to try them all accepts nothing that the key did not sign."""
    found = []
    tags, rest = der.outline(signature)
    if tags == [der.INTEGER, der.INTEGER] and rest in (b"", b"\n", b"\r\n"):
        # One raw signature in 2^40 is also DER. That is too rare to read every file twice for.
        return [Reading(signature.removesuffix(rest), "der")]
    ends = [end for end in (b"", b"\n", b"\r\n") if signature.endswith(end)]
    for bare in (signature.removesuffix(end) for end in ends):
        if len(bare) in _RAW_SIZES:
            found.append(Reading(bare, "raw"))
        elif len(bare) - 1 in _RAW_SIZES:
            if bare[-1] in _RECOVERY_IDS:
                found.append(Reading(bare[:-1], "raw"))
            if bare[0] in _RECOVERY_IDS:
                found.append(Reading(bare[1:], "raw"))
    return list(dict.fromkeys(found))
