"""The conformance suite's reference and constructed cases are held to other implementations."""

import subprocess
from itertools import product
from random import Random

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed, encode_dss_signature
from harness.oracle import PRIME_CURVES, hash_algorithm

import ecsm
from ecsm import Curve, Hash
from ecsm.conformance import scalars, suite, vectors
from ecsm.conformance.reference import ecdsa
from ecsm.conformance.reference.parameters import GROUPS
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1 import types_pb2

every_group = pytest.mark.parametrize("curve", GROUPS, ids=str)


@every_group
def test_parameters_agree_with_the_curve_table(curve):
    group = GROUPS[curve]
    assert group.n.bit_length() == curve.order_bits
    assert group.mul(group.n, group.g) is None


@every_group
def test_agrees_with_the_openssl_command(curve, tmp_path):
    group, random = GROUPS[curve], Random(1)
    d, peer_d = random.randrange(1, group.n), random.randrange(1, group.n)
    key = ecsm.PrivateKey.from_scalar(curve, group.scalar_to_bytes(d))
    peer = ecsm.PublicKey.from_point(curve, group.compress(group.base(peer_d)))
    (tmp_path / "key").write_text(key.to_pem())
    (tmp_path / "peer").write_text(peer.to_pem())
    digest = Hash.SHA512.new(b"text").digest()
    (tmp_path / "digest").write_bytes(digest)
    (tmp_path / "sig").write_bytes(ecdsa.sign(group, d, digest, peer_d).der())

    def pkeyutl(arguments):
        command = ["openssl", "pkeyutl", "-inkey", "key", *arguments.split()]
        return subprocess.check_output(command, cwd=tmp_path)

    assert pkeyutl("-derive -peerkey peer") == group.field_to_bytes(group.base(d * peer_d)[0])
    assert b"Verified" in pkeyutl("-verify -in digest -sigfile sig")


@pytest.mark.parametrize("curve", [Curve.B163, Curve.K163, Curve.K233], ids=str)
def test_the_subgroup_test_by_halving_agrees_with_multiplying_by_the_order(curve):
    group = GROUPS[curve]
    points = [group.add(group.g, t) for t in (None, *group.small_order_points())]
    assert len(points) == group.cofactor
    for point in points + [p for x in range(12) if (p := group.lift(x))]:
        assert group.in_subgroup(point) == (group.mul(group.n, point) is None)


@every_group
def test_the_eigenvalue_is_that_of_the_endomorphism(curve):
    group = GROUPS[curve]
    if curve is Curve.SECP256K1:
        x, y = group.base(group.eigenvalue())
        assert y == group.g[1] and x != group.g[0]
    elif str(curve).startswith("K-"):
        assert group.base(group.eigenvalue()) == tuple(map(group.field.square, group.g))
    else:
        assert group.eigenvalue() is None


@pytest.mark.parametrize("curve", [c for c in GROUPS if c is not Curve.SECP256K1], ids=str)
def test_agrees_with_the_published_vectors(curve, published):
    """Verification and ECDH are slow here, so it takes the first record with each outcome."""
    group, tried = GROUPS[curve], set()
    for vector in suite.usable(published, curve, legacy=True):
        digest = vector.hash and vector.hash.new(vector.message).digest()
        outcome = (vector.kind, vector.fields.get("result"))
        if vector.kind == "rfc6979":
            d = vector.number("d")
            k = ecdsa.rfc6979_nonce(group, d, digest, vector.hash)
            assert ecdsa.sign(group, d, digest, k).der() == vector.signature.der(), vector.source
        elif outcome in tried:
            continue
        elif vector.kind == "cdh":
            d = vector.number("diut")
            assert group.base(d) == vector.point("qiut")
            assert group.mul(d * group.cofactor, vector.point("qcavs"))[0] == vector.number("ziut")
        else:
            verdict = ecdsa.verify(group, vector.point("q"), digest, vector.signature)
            assert verdict == vector.valid, vector.source
        tried.add(outcome)
    assert len(tried) == 7


def openssl_verdict(curve, request):
    """Verifies with `cryptography`, which raises ValueError for a bad key."""
    key = ec.EllipticCurvePublicKey.from_encoded_point(
        PRIME_CURVES[curve], request.public_key.point
    )
    name = types_pb2.Hash.Name(request.hash).removeprefix("HASH_")
    algorithm = hash_algorithm(Hash[name] if request.hash else curve.default_hash)
    signature, width = request.signature, GROUPS[curve].scalar_bytes
    if request.format == types_pb2.SIGNATURE_FORMAT_RAW:
        if len(signature) != 2 * width:
            return False
        halves = (int.from_bytes(half, "big") for half in (signature[:width], signature[width:]))
        signature = encode_dss_signature(*halves)
    try:
        if request.digest:
            key.verify(signature, request.digest, ec.ECDSA(Prehashed(algorithm)))
        else:
            key.verify(signature, request.message, ec.ECDSA(algorithm))
    except InvalidSignature:
        return False
    return True


@pytest.mark.parametrize("curve", PRIME_CURVES, ids=str)
def test_cryptography_gives_the_verdicts_that_the_cases_expect(curve):
    cases = [case for case in suite.constructed_cases(curve, 1, True) if case.operation == "verify"]
    assert len(cases) > 400
    for case in cases:
        if case.request.require_low_s:
            continue
        try:
            result = pb.Result(
                verify={"valid": openssl_verdict(curve, case.request), "reason": "-"}
            )
        except ValueError:
            result = pb.Result(error={"code": 3, "message": "public_key"})
        assert case.judge(result) is None, case.name


def test_cryptography_gives_the_ed25519_verdicts_that_the_cases_expect():
    verdicts = []
    for case in suite.constructed_cases(Curve.ED25519, 1, True):
        if case.operation != "verify" or case.name.startswith(("a key ", "with a ")):
            continue  # OpenSSL takes any 32 bytes as a key.
        key = ed25519.Ed25519PublicKey.from_public_bytes(case.request.public_key.point)
        try:
            key.verify(case.request.signature, case.request.message)
            verdicts.append(True)
        except InvalidSignature:
            verdicts.append(False)
        assert case.judge(pb.Result(verify={"valid": verdicts[-1], "reason": "-"})) is None, (
            case.name
        )
    assert min(verdicts.count(True), verdicts.count(False)) > 30


def regular_digits(k, n, width):
    k = k if k % 2 else n - k
    positions = range(0, n.bit_length(), width)
    low = [(k >> i | 1) % (2 << width) - (1 << width) for i in positions[:-1]]
    return [*low, k >> positions[-1] | 1]


def booth_digits(k, n, width):
    windows = ((2 * k >> i) % (2 << width) for i in range(0, n.bit_length() + 1, width))
    return [(window + 1) // 2 - (window >> width << width) for window in windows]


@every_group
def test_the_scalars_hold_every_collision_of_a_last_addition(curve):
    """Searches far more scalars than the suite has, for those whose last addition is a doubling."""
    n = GROUPS[curve].n
    chosen = {
        *scalars.last_window_collisions(n).values(),
        *scalars.top_window_collisions(n).values(),
    }
    found = set()
    for recode, width in product((regular_digits, booth_digits), scalars.WIDTHS):
        top = width * (len(recode(1, n, width)) - 1)
        candidates = {*range(1, 600), *((2 * d << top) % n for d in range(1, 300))}
        for k in candidates | {n - k for k in candidates}:
            terms = [d << i * width for i, d in enumerate(recode(k, n, width))]
            assert sum(terms) in (k, n - k)
            if any((sum(terms) - 2 * last) % n == 0 for last in (terms[0], terms[-1])):
                found.add(k)
    assert found
    assert found <= chosen


RECORD = "Msg = 00\nQx = 1\nQy = 2\nR = 3\nS = 4\nResult = P (0 )\n"


def test_vector_files_are_read_as_people_save_them(tmp_path):
    text = f"\ufeffNotes, x = y\n\n[p256, sha256]\n{RECORD}{RECORD.lower()}".replace("\n", "\r\n")
    (tmp_path / "MINE.RSP").write_bytes(text.encode())
    loaded = vectors.load(tmp_path)
    assert [(v.curve, v.hash, v.valid) for v in loaded] == [(Curve.P256, Hash.SHA256, True)] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no test vectors"),
        ("[P-256,SHA-256]\n" + RECORD.replace("= 3", "= three"), "v.rsp:2"),
        ("[P-256,SHA-256]\n" + RECORD.replace("S = 4\n", ""), "fields"),
        ("[P-257,SHA-256]\n" + RECORD, "unknown curve"),
    ],
)
def test_a_bad_vector_file_is_named_not_passed_over(tmp_path, text, cause):
    (tmp_path / "v.rsp").write_text(text)
    with pytest.raises(ecsm.InvalidArgumentError, match=cause):
        vectors.load(tmp_path)
