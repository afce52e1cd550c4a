"""The AWS KMS dialect, with boto3, cosign and Foundry's cast."""

import hashlib
import os

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness.http_api import (
    HTTP_FLAG,
    HttpApi,
    b64,
    check_with_cryptography,
    cosign_signs_and_verifies,
    kms_client,
    need_module,
    run_stock,
)
from harness.key_api import MESSAGE, Api

SHA_256 = {"Message": MESSAGE, "SigningAlgorithm": "ECDSA_SHA_256"}


@pytest.fixture(scope="module")
def kms(http_api):
    return kms_client(http_api)


@pytest.fixture(scope="module")
def api(http_api):
    return Api(http_api.server.channel)


@pytest.mark.parametrize(
    ("curve", "spec", "algorithm", "hash"),
    [
        ("P256", "ECC_NIST_P256", "ECDSA_SHA_256", hashes.SHA256),
        ("P384", "ECC_NIST_P384", "ECDSA_SHA_384", hashes.SHA384),
        ("P521", "ECC_NIST_P521", "ECDSA_SHA_512", hashes.SHA512),
        ("SECP256K1", "ECC_SECG_P256K1", "ECDSA_SHA_256", hashes.SHA256),
        ("ED25519", "ECC_NIST_EDWARDS25519", "ED25519_SHA_512", None),
    ],
)
def test_boto3_signs_and_verifies(kms, api, name, curve, spec, algorithm, hash):
    pem = api.create(name, curve).public_key_pem
    public = kms.get_public_key(KeyId=f"alias/{name}")
    assert (public["KeySpec"], public["SigningAlgorithms"]) == (spec, [algorithm])
    asked = {"KeyId": f"alias/{name}", "SigningAlgorithm": algorithm}
    inputs = [{"Message": MESSAGE}]
    if hash:
        inputs.append(
            {"Message": hashlib.new(hash.name, MESSAGE).digest(), "MessageType": "DIGEST"}
        )
    for given in inputs:
        signed = kms.sign(**asked, **given)
        assert signed["KeyId"] == public["KeyId"]
        for key in (public["PublicKey"], pem):
            check_with_cryptography(key, signed["Signature"], hash)
        assert kms.verify(**asked, **given, Signature=signed["Signature"])["SignatureValid"]
        with pytest.raises(kms.exceptions.KMSInvalidSignatureException):
            kms.verify(**asked, Message=b"other", Signature=signed["Signature"])


def test_boto3_derives_a_secret(kms, api, name):
    api.create(name, "P384", "ECDH")
    public = kms.get_public_key(KeyId=f"alias/{name}")
    assert (public["KeyUsage"], public["KeyAgreementAlgorithms"]) == ("KEY_AGREEMENT", ["ECDH"])
    own = ec.generate_private_key(ec.SECP384R1())
    spki = own.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    asked = {"KeyId": f"alias/{name}", "KeyAgreementAlgorithm": "ECDH", "PublicKey": spki}
    expected = own.exchange(ec.ECDH(), serialization.load_der_public_key(public["PublicKey"]))
    assert kms.derive_shared_secret(**asked)["SharedSecret"] == expected
    with pytest.raises(kms.exceptions.UnsupportedOperationException):
        kms.derive_shared_secret(**asked, Recipient={"AttestationDocument": b"x"})
    with pytest.raises(kms.exceptions.ClientError, match=r"ValidationException.* PublicKey "):
        kms.derive_shared_secret(**asked | {"PublicKey": spki[:-1] + bytes([spki[-1] ^ 1])})
    with pytest.raises(kms.exceptions.InvalidKeyUsageException):
        kms.sign(KeyId=f"alias/{name}", Message=MESSAGE, SigningAlgorithm="ECDSA_SHA_384")


def test_an_alias_follows_the_primary_and_an_id_stays_with_its_version(kms, api, name):
    first_pem, alias = api.create(name).public_key_pem, f"alias/{name}"
    first = kms.describe_key(KeyId=alias)["KeyMetadata"]
    old = kms.sign(KeyId=alias, **SHA_256)["Signature"]
    second_pem = api.RotateKey(name=name, promote=True).key.public_key_pem
    check_with_cryptography(second_pem, kms.sign(KeyId=alias, **SHA_256)["Signature"])
    with pytest.raises(kms.exceptions.KMSInvalidSignatureException):
        kms.verify(KeyId=alias, Signature=old, **SHA_256)
    for key_id in (first["KeyId"], first["Arn"], f"{alias}@1"):
        assert kms.describe_key(KeyId=key_id)["KeyMetadata"] == first
        check_with_cryptography(first_pem, kms.sign(KeyId=key_id, **SHA_256)["Signature"])
        assert kms.verify(KeyId=key_id, Signature=old, **SHA_256)["KeyId"] == first["Arn"]
    assert kms.list_aliases(KeyId=first["KeyId"])["Aliases"] == []
    (entry,) = kms.list_aliases(KeyId=alias)["Aliases"]
    assert kms.describe_key(KeyId=entry["AliasArn"])["KeyMetadata"]["KeyId"] == entry["TargetKeyId"]

    for disabled, key_id in [({"version": 1}, first["KeyId"]), ({}, alias)]:
        api.DisableKey(name=name, **disabled)
        assert kms.describe_key(KeyId=key_id)["KeyMetadata"]["KeyState"] == "Disabled"
        for call, more in [(kms.sign, SHA_256), (kms.get_public_key, {})]:
            with pytest.raises(kms.exceptions.DisabledException):
                call(KeyId=key_id, **more)


def test_lists_come_whole_in_pages_of_any_size(start_server):
    own = HttpApi(start_server(HTTP_FLAG))
    kms, api = kms_client(own), Api(own.server.channel)
    for name, curve, rotations in [("a", "P256", 2), ("b", "K283", 0), ("c/d", "P384", 1)]:
        api.create(name, curve)
        for _ in range(rotations):
            api.RotateKey(name=name)
    for action, member, field, expected in [
        ("list_keys", "Keys", "KeyId", ["a@1", "a@2", "a@3", "c+d@1", "c+d@2"]),
        ("list_aliases", "Aliases", "AliasName", ["alias/a", "alias/c/d"]),
    ]:
        for size in (1, 2, 3, 100):
            pages = list(kms.get_paginator(action).paginate(PaginationConfig={"PageSize": size}))
            assert max(len(page[member]) for page in pages) <= size
            assert [entry[field] for page in pages for entry in page[member]] == expected


GOOD = {"KeyId": "alias/aws-errors", "Message": b64(MESSAGE), "SigningAlgorithm": "ECDSA_SHA_256"}


@pytest.fixture(scope="module")
def error_keys(api):
    api.create("aws-errors")
    api.create("aws-koblitz", "K283")


@pytest.mark.parametrize(
    ("action", "body", "error", "part"),
    [
        ("Sign", GOOD | {"KeyId": "alias/none"}, "NotFound", "none"),
        ("Sign", GOOD | {"KeyId": "aws-errors@7"}, "NotFound", "version 7"),
        ("DescribeKey", {"KeyId": "aws-errors@7"}, "NotFound", "version 7"),
        ("Sign", GOOD | {"KeyId": "aws-errors"}, "NotFound", "alias/NAME"),
        ("Sign", GOOD | {"SigningAlgorithm": "ECDSA_SHA_384"}, "InvalidKeyUsage", "ECDSA_SHA_256"),
        ("Sign", GOOD | {"SigningAlgorithm": "RSASSA_PSS_SHA_256"}, "Validation", "no RSA"),
        (
            "Sign",
            GOOD | {"SigningAlgorithm": "ED25519_PH_SHA_512"},
            "UnsupportedOperation",
            "whole",
        ),
        ("Sign", GOOD | {"MessageType": "DIGEST"}, "Validation", "Message, as a DIGEST"),
        ("Sign", GOOD | {"MessageType": "digest"}, "Validation", "RAW or DIGEST"),
        ("Sign", GOOD | {"Message": "!"}, "Validation", "Message is not base64"),
        ("Sign", GOOD | {"Message": "not yet encoded"}, "Validation", "Message is not base64"),
        ("Sign", GOOD | {"Message": None}, "Validation", "Message is required"),
        ("Sign", GOOD | {"DryRun": True}, "DryRunOperation", "DryRun"),
        ("Sign", GOOD | {"KeyId": "alias/aws-koblitz"}, "UnsupportedOperation", "K-283"),
        ("Sign", b"{", "Serialization", "not valid JSON"),
        ("Sign", b'{"a":' * 100_000, "Serialization", "nested"),
        ("Sign", b" " * (5 << 20), "Validation", "limit"),
        ("ListKeys", {"Limit": 0}, "Validation", "Limit"),
        ("ListKeys", {"Marker": "?"}, "InvalidMarker", "Marker"),
        ("Encrypt", {}, "UnsupportedOperation", "DeriveSharedSecret"),
        ("CreateKey", {}, "UnsupportedOperation", "ecsm keys create"),
    ],
    ids=range(21),
)
def test_errors_have_amazons_names_and_our_causes(http_api, error_keys, action, body, error, part):
    status, answer = http_api.kms(action, body)
    assert status == (413 if part == "limit" else 400)
    assert answer["__type"] == f"{error}Exception"
    assert part in answer["message"]


def test_cosign_signs_and_verifies_a_file(http_api, api, name, tmp_path):
    pem = api.create(name).public_key_pem
    cosign_signs_and_verifies(tmp_path, http_api.aws_variables(), f"awskms:///alias/{name}", pem)
    api.RotateKey(name=name, promote=True)
    cosign_signs_and_verifies(tmp_path, http_api.aws_variables(), f"awskms:///alias/{name}@1", pem)


def test_cast_signs_with_a_secp256k1_key(http_api, api, name, tmp_path):
    coincurve = need_module("coincurve")
    point = api.create(name, "SECP256K1").public_key.point
    variables = http_api.aws_variables() | {"AWS_KMS_KEY_ID": f"alias/{name}"}
    digest = os.urandom(32)
    words = ["wallet", "sign", "--aws", "--no-hash", f"0x{digest.hex()}"]
    printed = run_stock(tmp_path, variables, "cast", *words)
    signature = bytes.fromhex(printed.strip().removeprefix("0x"))
    recoverable = signature[:64] + bytes([signature[64] - 27])
    signer = coincurve.PublicKey.from_signature_and_message(recoverable, digest, hasher=None)
    assert signer.format(compressed=False) == point
