"""Names the files that people take for a key or a signature, and that are not read here."""

import re

from ecsm import der
from ecsm._text import Unreadable

_TO_PKCS12 = "convert it with `keytool -importkeystore -deststoretype PKCS12`"
_SIGNED_DATA = der.element(der.OID, bytes.fromhex("2a864886f70d010702"))
# Packets of version 4. So much is matched that no raw key or signature will be taken for one:
# a signature's type, algorithms and first subpacket; a key's algorithm and curve or size.
_PGP_SIGNATURE = rb"\A[\x88\x89\xc2]..?\x04[\x00\x01][\x01\x11\x13\x16][\x08-\x0b]\x00.[\x05\x16]"
_PGP_KEY = (
    rb"\A[\x94\x95\x98\x99]..?\x04...."
    rb"([\x13\x16](\x05\x2b\x81|\x08\x2a\x86|\x09\x2b\x06)|\x01[\x08\x0c\x10]\x00[\x80-\xff].{250})"
)
_FORMATS = [
    (re.compile(pattern, re.S), what)
    for pattern, what in {
        rb"\A\xfe\xed\xfe\xed\0\0": f"a Java key store (JKS); {_TO_PKCS12}",
        rb"\A\xce\xce\xce\xce\0\0": f"a Java key store (JCEKS); {_TO_PKCS12}",
        rb"\A(PK\x03\x04.\0|\x1f\x8b\x08[\0\x08]....[\0\2\4][\0\3\xff])": "an archive; unpack it",
        rb"-----BEGIN PGP ": "in OpenPGP's format; use gpg",
        _PGP_SIGNATURE: "an OpenPGP signature; use gpg",
        _PGP_KEY: "an OpenPGP key; use gpg",
        rb"-----BEGIN SSH SIGNATURE": "an SSH signature; check it with `ssh-keygen -Y verify`",
        rb"---- BEGIN SSH2 ": "in the SSH2 format of RFC 4716; convert it with `ssh-keygen -i`",
        rb"PuTTY-User-Key-File": "a PuTTY key; convert it with `puttygen -O private-openssh`",
        rb"AGE-SECRET-KEY-1|\bage1[a-z0-9]{58}\b": "an age key; use age",
        rb"\Auntrusted comment:": "in the format of minisign or signify; use that program",
        rb"-----BEGIN (PKCS7|CMS)-|\A\x30.{1,4}"
        + re.escape(_SIGNED_DATA): "PKCS#7 or CMS; use `openssl cms` or `openssl pkcs7`",
        rb"-----BEGIN ENCRYPTED (COSIGN|SIGSTORE)": "a cosign key; use cosign",
        rb"\A\s*eyJ[\w-]+\.[\w-]*\.[\w-]+\s*\Z": "a JSON Web Token; check it with a JWT library",
        rb'"kdfparams"\s*:': "an Ethereum keystore; export the key as hex, and give its curve",
    }.items()
]


def refuse_if_known(data: bytes) -> None:
    for pattern, what in _FORMATS:
        if pattern.search(data):
            raise Unreadable(f"is {what}")
