"""The names in a certificate, as people type them."""

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress

from cryptography import x509

from ecsm.errors import InvalidArgumentError

_HOST = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*", re.ASCII)
_PREFIXES = {
    x509.DNSName: "DNS",
    x509.IPAddress: "IP",
    x509.RFC822Name: "email",
    x509.UniformResourceIdentifier: "URI",
}


def _subject(text: str) -> x509.Name:
    if "=" not in text:
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
    if text.startswith("/"):
        parts = [part.replace("\\/", "/") for part in re.split(r"(?<!\\)/", text) if part][::-1]
        parts = [re.sub(r'(?<!\\)([,+;<>"])', r"\\\1", part) for part in parts]
    else:
        parts = re.split(r"(?<!\\),", text)
    pairs = (part.partition("=") for part in parts)
    tidy = ",".join(f"{name.strip().upper()}={value.strip()}" for name, _, value in pairs)
    return x509.Name.from_rfc4514_string(tidy, {"EMAILADDRESS": x509.NameOID.EMAIL_ADDRESS})


def parse_subject(text: str) -> x509.Name:
    """Reads OpenSSL's `/O=Example/CN=host`, RFC 4514's `CN=host,O=Example`, or a common name."""
    try:
        return _subject(text)
    except ValueError as error:
        cause = str(error) or "it is not like CN=example.org,O=Example"
        raise InvalidArgumentError(f"--subject: {cause}") from None


def _host(text: str) -> x509.GeneralName | None:
    with suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(text))
    return x509.DNSName(text) if _HOST.fullmatch(text) else None


def _by_its_look(text: str) -> x509.GeneralName:
    if host := _host(text):
        return host
    if re.fullmatch(r"(localhost|[\w*-]+\.[\w.-]+|\[.*\]):\d+", text):
        raise ValueError(f"{text!r} has a port, which a certificate does not name; leave it out")
    if ":" in text:
        return x509.UniformResourceIdentifier(text)
    if "@" in text:
        return x509.RFC822Name(text)
    raise ValueError(f"{text!r} is not an ASCII host name, IP address, e-mail address or URI")


def _alternative_name(text: str) -> x509.GeneralName:
    """The kind may come first, as OpenSSL writes it."""
    text = text.strip()
    for kind, prefix in _PREFIXES.items():
        if text.lower().startswith(f"{prefix.lower()}:"):
            rest = text[len(prefix) + 1 :]
            if not isinstance(name := _by_its_look(rest), kind):
                raise ValueError(f"{rest!r} is not of the kind {prefix}")
            return name
    return _by_its_look(text)


def parse_alternative_names(options: Iterable[str]) -> list[x509.GeneralName]:
    try:
        return [_alternative_name(name) for given in options for name in given.split(",")]
    except ValueError as error:
        raise InvalidArgumentError(f"--san: {error}") from None


def hosts_in(subject: x509.Name) -> list[x509.GeneralName]:
    """The common names that are host names or addresses. TLS clients no longer look there."""
    common_names = subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return [host for name in common_names if (host := _host(str(name.value)))]


def is_plain(name: x509.GeneralName) -> bool:
    """Whether --san could have given it, so that a person who is shown it sees all of it."""
    if isinstance(name, x509.DNSName):
        return bool(_HOST.fullmatch(name.value))
    if isinstance(name, x509.IPAddress):
        return isinstance(name.value, ipaddress.IPv4Address | ipaddress.IPv6Address)
    return type(name) in _PREFIXES and bool(re.fullmatch("[!-~]+", name.value))


def spelled(name: x509.GeneralName) -> str:
    return f"{_PREFIXES.get(type(name), type(name).__name__)}:{name.value}"
