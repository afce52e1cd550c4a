"""A token is signed only if its verifier will read what its author meant."""

import time
from datetime import datetime, timedelta, timezone

import jwt
import pytest

import ecsm
from ecsm import JwtSigner


@pytest.fixture(scope="module")
def key(client):
    return client.create_key(f"claims/{time.time_ns()}")


def claims_of(token, key):
    return jwt.decode(token.strip(), key.public_key.to_pem(), ["ES256"], {"verify_aud": False})


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_a_datetime_means_what_it_does_to_pyjwt(client, key, in_tokyo):
    soon = datetime.now(timezone.utc) + timedelta(minutes=15)
    for expiry in (soon, soon.replace(tzinfo=None), soon.astimezone()):
        token = JwtSigner(client, key.name).sign({"exp": expiry})
        assert claims_of(token, key)["exp"] == int(soon.timestamp())


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"exp": 1_900_000_000_000}, "exp is in milliseconds"),
        ({"nbf": 1.7e12}, "nbf is in milliseconds"),
        ({"iat": 1_700_000_000 * 10**9}, "iat is in milliseconds or a finer unit"),
        ({"exp": None}, "exp must be a number.*not null"),
        ({"exp": "2030-01-01T00:00:00Z"}, "exp must be a number.*not a string"),
        ({"exp": True}, "exp must be a number.*not true or false"),
        ({"exp": timedelta(hours=1)}, "exp must be a number.*not a timedelta"),
        ({"exp": float("nan")}, "exp must be a number.*not nan"),
        ({"score": float("nan")}, "not JSON"),
        ({"sub": 1234}, "sub must be a string, not a number"),
        ({"iss": ["a"]}, "iss must be a string, not a list"),
        ({"jti": datetime(2030, 1, 1)}, "jti must be a string, not a datetime"),
        ({"aud": ["a", 1]}, "aud must be a list of strings"),
        ({"aud": {}}, "aud must be a string or a list"),
        ({"name": b"Zo\xeb".decode(errors="surrogateescape")}, "not UTF-8"),
    ],
)
def test_a_wrong_claim_is_refused_by_name(client, key, claims, cause):
    with pytest.raises(ecsm.InvalidArgumentError, match=cause):
        JwtSigner(client, key.name).sign(claims)


def test_unusual_claims_that_are_right_are_signed(client, key):
    claims = {"exp": 253402300799, "nbf": 1.5, "aud": ["a", "b"], "sub": "Zoë 🙂", "ms": 10**13}
    assert claims_of(JwtSigner(client, key.name).sign(claims), key) == claims


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"sub": "Zoë"}'.encode("cp1252"), "claims is not UTF-8"),
        ('{"sub": "a"}'.encode("utf-16"), "claims is not UTF-8"),
        ('{"sub": "a"}'.encode("utf-16-le"), "claims is not UTF-8"),
        (b'{"sub": "a", "sub": "b"}', "claims has the member 'sub' twice"),
        (b'{"exp": 1900000000000}', "in claims, the claim exp is in milliseconds"),
        (b'{"exp": null}', "in claims, the claim exp must be a number"),
    ],
)
def test_a_file_of_wrong_claims_is_refused(run, key, tmp_path, content, cause):
    (tmp_path / "claims").write_bytes(content)
    assert cause in run("jwt claims -k", key.name, status=2).stderr


def test_a_file_of_claims_may_have_a_byte_order_mark(run, key, tmp_path):
    (tmp_path / "claims").write_text('{\r\n"sub": "Zoë"}\r\n', "utf-8-sig")
    assert claims_of(run("jwt claims -k", key.name).stdout, key)["sub"] == "Zoë"


def test_the_caller_may_set_kid_and_stay_with_a_version(run, client, name):
    first = client.create_key(name)
    client.rotate_key(name, promote=True)
    ref = ecsm.KeyRef(name, 1)
    for token in (
        JwtSigner(client, ref, kid="ABC123").sign({}),
        JwtSigner(client, ref).sign({}, {"alg": "ES256", "kid": "ABC123"}),
        run("jwt --kid ABC123 --key-version 1 -k", name).stdout,
    ):
        claims_of(token, first)
        assert jwt.get_unverified_header(token.strip())["kid"] == "ABC123"
