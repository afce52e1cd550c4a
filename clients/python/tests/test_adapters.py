"""JWTs, `cryptography` keys and key derivation, checked by PyJWT and `cryptography`."""

import asyncio
import json
from datetime import datetime, timedelta, timezone
from hashlib import sha256

import jwt
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, x25519
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from harness.oracle import local_key
from proxy import Proxy

import ecsm
from ecsm import Curve, JwtSigner, PublicKey

ALGORITHMS = {
    "ES256": Curve.P256,
    "ES384": Curve.P384,
    "ES512": Curve.P521,
    "ES256K": Curve.SECP256K1,
    "EdDSA": Curve.ED25519,
}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_pyjwt_accepts_tokens_through_the_jwks_across_a_rotation(
    server, client, offered, name, algorithm
):
    offered(ALGORITHMS[algorithm])

    def jwks():
        return jwt.PyJWKSet.from_dict(json.loads(server.http_get(f"/v1/keys/{name}/jwks.json")))

    def subject(token, keys):
        return jwt.decode(token, keys[jwt.get_unverified_header(token)["kid"]], [algorithm])["sub"]

    client.create_key(name, ALGORITHMS[algorithm], publish=True)
    signer = JwtSigner(client, name, refresh=0)
    before = signer.sign({"sub": "before", "exp": datetime.now(timezone.utc) + timedelta(hours=1)})
    first_keys = jwks()
    client.rotate_key(name)
    assert subject(signer.sign({"sub": "staged"}), first_keys) == "staged"

    staged_keys = jwks()
    client.promote_key(name)
    after = signer.sign({"sub": "äfter"})
    assert (subject(before, staged_keys), subject(after, staged_keys)) == ("before", "äfter")
    client.disable_key(name, 1)
    assert subject(after, jwks()) == "äfter"
    with pytest.raises(KeyError):
        subject(before, jwks())


def test_a_signer_with_a_stale_version_keeps_kid_right_and_moves_on_when_it_is_retired(
    server, client, name
):
    client.create_key(name)

    def version_of(token):
        kid = jwt.get_unverified_header(token)["kid"]
        (version,) = (v for v in client.get_key(name).versions.values() if v.kid == kid)
        assert jwt.decode(token, version.public_key.to_pem(), ["ES256"]) == {}
        return version.version

    async def work():
        async with ecsm.AsyncClient(server.target) as other:
            signers = (
                JwtSigner(client, name, refresh=3600),
                ecsm.AsyncJwtSigner(other, name, refresh=3600),
            )

            async def versions():
                return {version_of(signers[0].sign({})), version_of(await signers[1].sign({}))}

            assert await versions() == {1}
            client.rotate_key(name, promote=True)
            assert await versions() == {1}
            client.disable_key(name, 1)
            assert await versions() == {2}

    asyncio.run(work())


def test_a_signer_fetches_its_key_again_only_after_a_promotion(server, client, name):
    client.create_key(name)

    async def kids(signer, count):
        tokens = await asyncio.gather(*(signer.sign({}) for _ in range(count)))
        return {jwt.get_unverified_header(token)["kid"] for token in tokens}

    with Proxy(server.channel) as proxy:
        signer = ecsm.AsyncJwtSigner(ecsm.AsyncClient(proxy.target), name, refresh=0)
        assert asyncio.run(kids(signer, 1)) == asyncio.run(kids(signer, 20))
        assert proxy.calls["GetKey"] == 1
        promoted = client.rotate_key(name, promote=True).versions[2]
        assert asyncio.run(kids(signer, 20)) == {promoted.kid}


def test_headers_may_be_added_but_alg_is_the_keys(client, name):
    client.create_key(name)
    signer = JwtSigner(client, name)
    assert jwt.get_unverified_header(signer.sign({}, {"typ": "at+jwt"}))["typ"] == "at+jwt"
    with pytest.raises(ecsm.InvalidArgumentError, match="alg"):
        signer.sign({}, {"alg": "none"})


@pytest.mark.parametrize("curve", [Curve.P256, Curve.P521, Curve.ED25519], ids=str)
def test_a_stored_key_signs_a_certificate_the_usual_way(client, offered, name, curve):
    offered(curve)
    client.create_key(name, curve)
    key = ecsm.remote_key(client, name)
    client.rotate_key(name, promote=True)  # The adapter must stay with the version it began with.
    subject, now = x509.Name.from_rfc4514_string("CN=test"), datetime.now(timezone.utc)
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), 1, now, now + timedelta(1)
    )
    certificate = builder.sign(key, None if curve is Curve.ED25519 else hashes.SHA384())
    certificate.verify_directly_issued_by(certificate)
    with pytest.raises(TypeError, match="never leaves"):
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )


def test_a_stored_key_signs_large_prehashed_and_deterministic_input(client, name):
    private_key, _ = client.generate_key("P-256")
    client.import_key(name, private_key)
    key, message = ecsm.remote_key(client, name), bytes(3 * 2**20)
    algorithm = ec.ECDSA(hashes.SHA256(), deterministic_signing=True)
    expected = local_key(private_key).sign(message, algorithm)
    assert key.sign(message, algorithm) == expected
    assert (
        key.sign(sha256(message).digest(), ec.ECDSA(Prehashed(hashes.SHA256()), True)) == expected
    )
    with pytest.raises(ValueError, match="unknown hash"):
        key.sign(bytes(32), ec.ECDSA(Prehashed(hashes.SHA3_256())))


@pytest.mark.parametrize("curve", [Curve.P384, Curve.X25519], ids=str)
def test_both_sides_derive_the_same_key(client, offered, name, curve):
    offered(curve)
    client.create_key(name, curve, purpose="ecdh")
    ours = ecsm.remote_key(client, name)
    if curve is Curve.X25519:
        theirs, how = x25519.X25519PrivateKey.generate(), ()
    else:
        theirs, how = ec.generate_private_key(ec.SECP384R1()), (ec.ECDH(),)
    secret = theirs.exchange(*how, ours.public_key())
    assert ours.exchange(*how, theirs.public_key()) == secret
    peer = PublicKey.from_cryptography(theirs.public_key())
    derived = ecsm.derive_key(client, name, peer, info=b"use", length=48, salt=b"salt")
    assert derived == HKDF(hashes.SHA256(), 48, b"salt", b"use").derive(secret)
