"""Stored keys that work as `cryptography` private keys, for CSRs, certificates and CRLs."""

from typing import Any, Generic, NoReturn, TypeVar, cast

from cryptography.hazmat.primitives.asymmetric import ec, ed25519, x25519
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed
from typing_extensions import Buffer, Self

from ecsm.client import Client
from ecsm.curves import Hash
from ecsm.errors import NotFoundError
from ecsm.keys import KeyRef, PublicKey

_Public = TypeVar("_Public")


class _Remote(Generic[_Public]):
    def __init__(self, client: Client, ref: KeyRef, public_key: _Public) -> None:
        self._client, self.ref, self._public_key = client, ref, public_key

    def public_key(self) -> _Public:
        return self._public_key

    def _stays(self) -> NoReturn:
        raise TypeError(f"the private half of {self.ref.name} never leaves the server")

    def private_numbers(self) -> NoReturn:
        self._stays()

    def private_bytes(self, encoding: Any, format: Any, encryption_algorithm: Any) -> NoReturn:
        self._stays()

    def private_bytes_raw(self) -> NoReturn:
        self._stays()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class RemoteEcKey(_Remote[ec.EllipticCurvePublicKey], ec.EllipticCurvePrivateKey):
    @property
    def curve(self) -> ec.EllipticCurve:
        return self._public_key.curve

    @property
    def key_size(self) -> int:
        return self._public_key.key_size

    def sign(self, data: Buffer, signature_algorithm: ec.EllipticCurveSignatureAlgorithm) -> bytes:
        algorithm = signature_algorithm.algorithm
        if isinstance(algorithm, Prehashed):
            # Prehashed has no public accessor, and its size alone would mistake SHA3 for SHA-2.
            hash, digest = Hash.parse(algorithm._algorithm.name), bytes(data)
        else:
            hash = Hash.parse(algorithm.name)
            digest = hash.new(bytes(data)).digest()
        deterministic = cast(ec.ECDSA, signature_algorithm).deterministic_signing
        return bytes(
            self._client.sign(
                self.ref, digest, prehashed=True, hash=hash, deterministic=deterministic
            )
        )

    def exchange(self, algorithm: ec.ECDH, peer_public_key: ec.EllipticCurvePublicKey) -> bytes:
        return bytes(self._client.ecdh(self.ref, PublicKey.from_cryptography(peer_public_key)))


class RemoteEd25519Key(_Remote[ed25519.Ed25519PublicKey], ed25519.Ed25519PrivateKey):
    def sign(self, data: Buffer) -> bytes:
        return bytes(self._client.sign(self.ref, bytes(data)))


class RemoteX25519Key(_Remote[x25519.X25519PublicKey], x25519.X25519PrivateKey):
    def exchange(self, peer_public_key: x25519.X25519PublicKey) -> bytes:
        return bytes(self._client.ecdh(self.ref, PublicKey.from_cryptography(peer_public_key)))


def remote_key(
    client: Client, name: str, version: int = 0
) -> RemoteEcKey | RemoteEd25519Key | RemoteX25519Key:
    """Returns a stored key as a `cryptography` private key.

    It stays with `version`, by default the present primary, so it always matches its public key.
    """
    key = client.get_key(name)
    ref = KeyRef(name, version or key.primary_version)
    if ref.version not in key.versions:
        raise NotFoundError(f"{name} has no version {version}")
    public_key = key.versions[ref.version].public_key.to_cryptography()
    if isinstance(public_key, ed25519.Ed25519PublicKey):
        return RemoteEd25519Key(client, ref, public_key)
    if isinstance(public_key, x25519.X25519PublicKey):
        return RemoteX25519Key(client, ref, public_key)
    return RemoteEcKey(client, ref, public_key)
