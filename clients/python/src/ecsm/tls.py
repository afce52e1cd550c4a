"""The files that a client's TLS is made of."""

import ssl
from dataclasses import dataclass

import grpc
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ecsm import _text, der
from ecsm._text import FilePath, PemBlock, Unreadable
from ecsm.errors import InvalidArgumentError


def _blocks(path: FilePath, label_of_der: str) -> list[PemBlock]:
    data = _text.read_file(path)
    if der.outline(data)[0]:
        data = _text.pem(label_of_der, data).encode()
    blocks = _text.pem_blocks(data)
    if not blocks and not _text.is_binary(data):
        _text.decode(data)  # The encoding may be the cause.
    return blocks


def _certificates(path: FilePath) -> bytes:
    """Returns the file's certificates as tidy PEM. gRPC reads less than OpenSSL does."""
    with _text.called(path):
        blocks = [b for b in _blocks(path, "CERTIFICATE") if b.label.endswith("CERTIFICATE")]
        try:
            # gRPC would report a bad one only as a channel that never connects.
            plain = b"".join(bytes(block.without_trust()) for block in blocks).decode()
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=plain)
        except (ValueError, TypeError, ssl.SSLError):
            raise Unreadable("holds no PEM certificate, or a damaged one") from None
    return b"".join(map(bytes, blocks))


def _private_key(path: FilePath, certificates: bytes, cert_file: FilePath) -> bytes:
    from cryptography import x509  # It is slow to load, and only mutual TLS needs it.

    with _text.called(path):
        blocks = _blocks(path, "PRIVATE KEY")
        key = b"".join(bytes(block) for block in blocks if block.label.endswith("PRIVATE KEY"))
        try:
            public_key = load_pem_private_key(key, None).public_key()
            matches = public_key == x509.load_pem_x509_certificate(certificates).public_key()
        except TypeError:
            raise Unreadable("is encrypted; TLS needs an unencrypted private key") from None
        except (ValueError, UnsupportedAlgorithm):
            raise Unreadable("holds no PEM private key that TLS can use") from None
        if not matches:
            raise Unreadable(f"is not the private key of the first certificate in {cert_file}")
    return key


@dataclass(frozen=True)
class Tls:
    """PEM files for TLS. With no `ca_file`, gRPC's default roots are trusted."""

    ca_file: FilePath | None = None
    cert_file: FilePath | None = None  # With `key_file`, for mutual TLS.
    key_file: FilePath | None = None
    server_name: str | None = None  # What the certificate names, if not the target's host.

    def credentials(self) -> grpc.ChannelCredentials:
        roots = None if self.ca_file is None else _certificates(self.ca_file)
        if self.cert_file is None and self.key_file is None:
            return grpc.ssl_channel_credentials(roots)
        if self.cert_file is None or self.key_file is None:
            raise InvalidArgumentError("mutual TLS needs both a certificate and its private key")
        chain = _certificates(self.cert_file)
        key = _private_key(self.key_file, chain, self.cert_file)
        return grpc.ssl_channel_credentials(roots, key, chain)
