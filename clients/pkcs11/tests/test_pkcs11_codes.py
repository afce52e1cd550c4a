"""The same calls, right and wrong, go to SoftHSM2 and to us."""

from ctypes import byref, c_ulong, create_string_buffer

import cryptoki as ck
import pytest
from cryptoki import Code, Module, Refusal, mechanism, template

from harness.http_api import HTTP_FLAG, HttpApi
from harness.pkcs11 import MODULE, SOFTHSM, SOFTHSM_PIN, new_softhsm
from harness.policy import EVERYTHING, token_of, write_policy

DIGEST = bytes(range(32))

# Our code where SoftHSM2 2.6 has another. PKCS#11 2.40 lists each for its function.
DIFFERENCES = {
    "log out first": Code.USER_NOT_LOGGED_IN,  # OK.
    "sign with no key": Code.KEY_HANDLE_INVALID,  # OBJECT_HANDLE_INVALID.
    "sign after that": Code.USER_NOT_LOGGED_IN,  # OBJECT_HANDLE_INVALID.
    "derive from a point off the curve": Code.MECHANISM_PARAM_INVALID,  # GENERAL_ERROR.
}


def outcome(call, *arguments, **named):
    try:
        call(*arguments, **named)
    except Refusal as refusal:
        return Code[str(refusal)]
    return Code.OK


def library_calls(module):
    size, room = c_ulong(0), create_string_buffer(1024)
    yield "before initializing", module.GetSlotList(1, None, byref(size))
    yield "finalize first", module.Finalize(None)
    yield "initialize", module.Initialize(None)
    yield "initialize twice", module.Initialize(None)
    yield "finalize with an argument", module.Finalize(room)
    yield "info to nowhere", module.GetInfo(None)
    yield "short slot list", module.GetSlotList(1, room, byref(c_ulong(0)))
    yield "slot list without a size", module.GetSlotList(1, None, None)
    slot = module.slots()[0]
    yield "unknown slot", module.GetSlotInfo(99, room)
    yield "unknown token", module.GetTokenInfo(99, room)
    yield "short mechanism list", module.GetMechanismList(slot, room, byref(c_ulong(1)))
    yield "unknown mechanism", module.GetMechanismInfo(slot, 0x7FFF, room)
    yield "known mechanism", module.GetMechanismInfo(slot, ck.ECDSA, room)
    yield "parallel session", module.OpenSession(slot, 0, None, None, byref(size))
    yield "session on an unknown slot", module.OpenSession(99, 4, None, None, byref(size))
    yield "unknown session", module.CloseSession(1 << 40)


def login_calls(session, pin):
    yield "generate without a login", outcome(session.generate, "early")
    yield "log out first", session.Logout()
    yield "wrong PIN", outcome(session.log_in, "654321")
    yield "unknown user", session.Login(7, pin.encode(), len(pin))
    yield "log in", outcome(session.log_in, pin)
    yield "log in twice", outcome(session.log_in, pin)


def object_calls(session, public, private):
    yield "find without a search", session.FindObjects(byref(c_ulong()), 1, byref(c_ulong()))
    yield "end no search", session.FindObjectsFinal()
    yield "search", session.FindObjectsInit(*template())
    yield "search twice", session.FindObjectsInit(*template())
    yield "end the search", session.FindObjectsFinal()
    yield "private value", outcome(session.read, private, "value")
    yield "attribute of another type of key", outcome(session.read, public, "modulus")
    yield "short attribute", outcome(session.read, public, "ec_point", room=8)
    yield "attribute of no object", outcome(session.read, 1 << 40, "label")
    yield "destroy no object", session.DestroyObject(1 << 40)
    yield "generate without a curve", outcome(session.generate, "a", curve=None)
    yield "generate by a signing mechanism", outcome(session.generate, "a", type=ck.ECDSA)
    reader = session.module.open(flags=ck.READ_ONLY)
    yield "generate in a read-only session", outcome(reader.generate, "a")
    yield "close", reader.CloseSession()
    yield "closed session", reader.FindObjectsInit(*template())


def signing_calls(session, public, private):
    room, ecdsa = create_string_buffer(64), mechanism(ck.ECDSA)
    yield "sign without beginning", session.Sign(DIGEST, 32, room, byref(c_ulong(64)))
    yield "sign with no key", session.SignInit(ecdsa, 1 << 40)
    yield "sign with a public key", session.SignInit(ecdsa, public)
    yield "sign with no mechanism", session.SignInit(None, private)
    yield "sign with an unknown mechanism", session.SignInit(mechanism(0x7FFF), private)
    yield "begin", session.SignInit(ecdsa, private)
    yield "begin twice", session.SignInit(ecdsa, private)
    size = c_ulong(0)
    yield "ask for the size", (session.Sign(DIGEST, 32, None, byref(size)), size.value)
    size = c_ulong(63)
    yield "short buffer", (session.Sign(DIGEST, 32, room, byref(size)), size.value)
    yield "sign after the short buffer", session.Sign(DIGEST, 32, room, byref(size))
    yield "sign again", session.Sign(DIGEST, 32, room, byref(size))
    yield "verify", outcome(session.verify, public, DIGEST, room.raw)
    yield "verify another digest", outcome(session.verify, public, DIGEST[::-1], room.raw)
    yield "verify a short signature", outcome(session.verify, public, DIGEST, room.raw[1:])
    yield "verify without beginning", session.Verify(DIGEST, 32, room, 64)


def deriving_calls(session, signer):
    public, private = session.generate("agree", derive=True, sign=False)
    point = session.read(public, "ec_point")[2:]
    yield "sign with an ECDH key", session.SignInit(mechanism(ck.ECDSA), private)
    yield "derive with a signing key", outcome(session.derive, signer, point)
    yield "derive with an unknown KDF", outcome(session.derive, private, point, kdf=99)
    yield "derive from a point off the curve", outcome(session.derive, private, point[:-2] + b"ab")
    secret = session.derive(private, point)
    yield "length of the secret", len(session.read(secret, "value"))
    yield "destroy the secret", session.DestroyObject(secret)
    yield "stale handle", outcome(session.read, secret, "value")
    hidden = session.derive(private, point, sensitive=True)
    yield "sensitive secret", outcome(session.read, hidden, "value")


def all_calls(module, pin):
    yield from library_calls(module)
    session = module.open()
    yield from login_calls(session, pin)
    public, private = session.generate("sign", sign=True, derive=False)
    yield from object_calls(session, public, private)
    yield from signing_calls(session, public, private)
    yield from deriving_calls(session, private)
    yield "log out", session.Logout()
    yield "private keys after that", session.find(kind=ck.PRIVATE_KEY)
    yield "sign after that", session.SignInit(mechanism(ck.ECDSA), private)
    yield "finalize", module.Finalize(None)
    yield "session after that", session.CloseSession()


def test_the_codes_are_softhsms_or_allowed(start_server, configure, monkeypatch, tmp_path):
    if not SOFTHSM.exists():
        pytest.skip("`make deps-pkcs11` installs SoftHSM2")
    for name, value in new_softhsm(tmp_path).items():
        monkeypatch.setenv(name, value)
    theirs = dict(all_calls(Module(SOFTHSM), SOFTHSM_PIN))
    api = HttpApi(start_server(HTTP_FLAG, write_policy(tmp_path / "policy", {"me": EVERYTHING})))
    configure(url=api.url, login_required="true")
    ours = dict(all_calls(Module(MODULE), token_of("me")))
    differing = {call: code for call, code in ours.items() if code != theirs[call]}
    assert differing.items() <= DIFFERENCES.items(), {call: theirs[call] for call in differing}
