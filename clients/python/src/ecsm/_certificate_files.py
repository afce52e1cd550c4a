"""Finds certificates, and requests for them, in files as people have them."""

import base64
import binascii

from ecsm import _other_formats, _text, der
from ecsm._text import Unreadable

# What is signed, the algorithm and the signature. No form of a private key has this outline.
_SIGNED = [der.SEQUENCE, der.SEQUENCE, der.BIT_STRING]


def _is_signed(data: bytes) -> bool:
    return der.outline(data) == (_SIGNED, b"")


def _find(data: bytes, label: str) -> list[bytes]:
    if _is_signed(data):
        return [data]
    what, found = label.lower(), []
    for block in _text.pem_blocks(data):
        if block.label.endswith(label):
            try:
                found.append(base64.b64decode(block.without_trust().body))
            except binascii.Error:
                found.append(b"")
    if not all(map(_is_signed, found)):
        raise Unreadable(f"holds a damaged {what}")
    if found:
        return found
    _other_formats.refuse_if_known(data)
    if not _text.is_binary(data):
        unwrapped = _text.from_hex_or_base64(_text.decode(data))
        if unwrapped and _is_signed(unwrapped):
            return [unwrapped]
    raise Unreadable(f"holds no {what}, as PEM or DER")


def certificates_in(data: bytes) -> list[bytes]:
    """Returns at least one, as DER. Other PEM blocks, such as a private key, are passed over."""
    return _find(data, "CERTIFICATE")


def request_in(data: bytes) -> bytes:
    request, *others = _find(data, "CERTIFICATE REQUEST")
    if others:
        raise Unreadable("holds more than one certificate request; keep one")
    return request
