"""Calls any PKCS#11 module through ctypes, wrong calls included."""

import ctypes
import enum
from ctypes import POINTER, byref, c_char_p, c_ulong, c_void_p

# fmt: off
Code = enum.IntEnum("Code", {
    "OK": 0, "SLOT_ID_INVALID": 3, "GENERAL_ERROR": 5, "ARGUMENTS_BAD": 7,
    "ATTRIBUTE_SENSITIVE": 0x11, "ATTRIBUTE_TYPE_INVALID": 0x12, "ATTRIBUTE_VALUE_INVALID": 0x13,
    "ACTION_PROHIBITED": 0x1B, "DATA_LEN_RANGE": 0x21, "DEVICE_ERROR": 0x30,
    "FUNCTION_NOT_PARALLEL": 0x51, "KEY_HANDLE_INVALID": 0x60, "KEY_FUNCTION_NOT_PERMITTED": 0x68,
    "MECHANISM_INVALID": 0x70, "MECHANISM_PARAM_INVALID": 0x71, "OBJECT_HANDLE_INVALID": 0x82,
    "OPERATION_ACTIVE": 0x90, "OPERATION_NOT_INITIALIZED": 0x91, "PIN_INCORRECT": 0xA0,
    "SESSION_HANDLE_INVALID": 0xB3, "SESSION_PARALLEL_NOT_SUPPORTED": 0xB4,
    "SESSION_READ_ONLY": 0xB5, "SIGNATURE_INVALID": 0xC0, "SIGNATURE_LEN_RANGE": 0xC1,
    "TEMPLATE_INCOMPLETE": 0xD0, "TEMPLATE_INCONSISTENT": 0xD1, "USER_ALREADY_LOGGED_IN": 0x100,
    "USER_NOT_LOGGED_IN": 0x101, "USER_TYPE_INVALID": 0x103, "CURVE_NOT_SUPPORTED": 0x140,
    "BUFFER_TOO_SMALL": 0x150, "CRYPTOKI_NOT_INITIALIZED": 0x190,
    "CRYPTOKI_ALREADY_INITIALIZED": 0x191, "FUNCTION_REJECTED": 0x200,
})
ATTRIBUTES = {
    "kind": 0, "token": 1, "private": 2, "label": 3, "value": 0x11, "key_type": 0x100, "id": 0x102,
    "sensitive": 0x103, "sign": 0x108, "verify": 0x10A, "derive": 0x10C, "modulus": 0x120,
    "value_len": 0x161, "extractable": 0x162, "ec_params": 0x180, "ec_point": 0x181,
}
# fmt: on
CERTIFICATE, PUBLIC_KEY, PRIVATE_KEY, SECRET_KEY = 1, 2, 3, 4
GENERIC_SECRET = 0x10
EC_KEY_PAIR_GEN, ECDSA, ECDSA_SHA384, ECDH1_DERIVE = 0x1040, 0x1041, 0x1045, 0x1050
EDWARDS_KEY_PAIR_GEN, EDDSA = 0x1055, 0x1057
READ_ONLY, READ_WRITE = 4, 6
USER = 1
P256 = bytes.fromhex("06082a8648ce3d030107")


class Triple(ctypes.Structure):
    """CK_ATTRIBUTE and CK_MECHANISM have the same layout."""

    _fields_ = [("type", c_ulong), ("pointer", c_void_p), ("size", c_ulong)]

    def __init__(self, type, value=None):
        if isinstance(value, int):
            value = bytes([value]) if isinstance(value, bool) else bytes(c_ulong(value))
        if isinstance(value, bytes):
            value = ctypes.create_string_buffer(value, len(value))
        self.kept = value
        where = (None, 0) if value is None else (ctypes.addressof(value), ctypes.sizeof(value))
        super().__init__(type, *where)


class EcdhParameters(ctypes.Structure):
    _fields_ = [
        ("kdf", c_ulong),
        ("shared_size", c_ulong),
        ("shared", c_char_p),
        ("point_size", c_ulong),
        ("point", c_char_p),
    ]


def template(**attributes):
    """The array and its length, as two arguments."""
    triples = [Triple(ATTRIBUTES[name], value) for name, value in attributes.items()]
    array = (Triple * len(triples))(*triples)
    array.kept = triples
    return array, len(triples)


def mechanism(type, parameter=None):
    return POINTER(Triple)(Triple(type, parameter))


class Refusal(Exception):
    def __init__(self, code):
        super().__init__(code.name)


def require_ok(code):
    if code != Code.OK:
        raise Refusal(code)


class Module:
    """module.SignInit(...) calls C_SignInit, and returns its code."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))

    def __getattr__(self, name):
        function = getattr(self.library, f"C_{name}")
        function.restype = c_ulong
        return lambda *given: Code(function(*(c_ulong(a) if type(a) is int else a for a in given)))

    def slots(self):
        slots, size = (c_ulong * 16)(), c_ulong(16)
        require_ok(self.GetSlotList(1, slots, byref(size)))
        return slots[: size.value]

    def open(self, place=0, flags=READ_WRITE):
        handle = c_ulong()
        require_ok(self.OpenSession(self.slots()[place], flags, None, None, byref(handle)))
        return Session(self, handle.value)


class Session:
    """session.SignInit(...) fills in the handle. The other methods raise Refusal."""

    def __init__(self, module, handle):
        self.module, self.handle = module, handle

    def __getattr__(self, name):
        return lambda *given: getattr(self.module, name)(self.handle, *given)

    def log_in(self, pin):
        require_ok(self.Login(USER, pin.encode(), len(pin)))

    def find(self, **attributes):
        handles, size = (c_ulong * 1024)(), c_ulong()
        require_ok(self.FindObjectsInit(*template(**attributes)))
        require_ok(self.FindObjects(handles, len(handles), byref(size)))
        require_ok(self.FindObjectsFinal())
        return handles[: size.value]

    def key(self, label, kind=PRIVATE_KEY):
        (handle,) = self.find(kind=kind, label=label.encode())
        return handle

    def read(self, handle, name, room=4096):
        array, size = template(**{name: bytes(room)})
        require_ok(self.GetAttributeValue(handle, array, size))
        return ctypes.string_at(array[0].pointer, array[0].size)

    def sign(self, key, data, type=ECDSA):
        signature, size = ctypes.create_string_buffer(144), c_ulong(144)
        require_ok(self.SignInit(mechanism(type), key))
        require_ok(self.Sign(data, len(data), signature, byref(size)))
        return signature.raw[: size.value]

    def verify(self, key, data, signature, type=ECDSA):
        require_ok(self.VerifyInit(mechanism(type), key))
        require_ok(self.Verify(data, len(data), signature, len(signature)))

    def generate(self, label, type=EC_KEY_PAIR_GEN, curve=P256, **private):
        """Returns the public key and the private key."""
        pair, both = (c_ulong(), c_ulong()), {"token": True, "label": label.encode()}
        public = template(**both, **({"ec_params": curve} if curve else {}))
        secret = template(**both | {"sensitive": True} | private)
        require_ok(self.GenerateKeyPair(mechanism(type), *public, *secret, *map(byref, pair)))
        return [handle.value for handle in pair]

    def derive(self, key, point, kdf=1, **attributes):
        how = mechanism(ECDH1_DERIVE, EcdhParameters(kdf, 0, None, len(point), point))
        usual = {"kind": SECRET_KEY, "key_type": GENERIC_SECRET}
        usual |= {"sensitive": False, "extractable": True}
        handle = c_ulong()
        require_ok(self.DeriveKey(how, key, *template(**usual | attributes), byref(handle)))
        return handle.value
