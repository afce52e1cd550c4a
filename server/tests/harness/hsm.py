"""A SoftHSM2 token that wraps master keys, and a search of files for those keys."""

import base64
import os
import re
import shutil
import struct
import subprocess

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from harness.pkcs11 import SOFTHSM, SYSTEM_PATH

PIN = "right pin 4711"
COUNT_LOW, FINAL_TRY, LOCKED = 0x10000, 0x20000, 0x40000
# How SoftHSM2 heads the token's flags in its file: the attribute, and "unsigned long".
FLAGS_HEAD = struct.pack(">2Q", 0x8000534B, 2)


def need_softhsm():
    tools = [shutil.which(tool, path=SYSTEM_PATH) for tool in ("softhsm2-util", "pkcs11-tool")]
    if not SOFTHSM.exists() or not all(tools):
        pytest.skip("`make deps-pkcs11` installs SoftHSM2 and pkcs11-tool")


class SoftToken:
    """The token `ecsm`, with the AES key `wrap`. The test knows that key, as nobody else would."""

    def __init__(self, folder):
        need_softhsm()
        self.folder = folder
        self.tokens = folder / "tokens"
        self.tokens.mkdir(parents=True)
        self.settings = folder / "softhsm2.conf"
        self.settings.write_text(f"directories.tokendir = {self.tokens}\nlog.level = ERROR\n")
        self.variables = {"SOFTHSM2_CONF": str(self.settings)}
        self.pin_file = folder / "pin"
        self.pin_file.write_text(PIN + "\n")
        self.add_token("ecsm")
        (self._state,) = self.tokens.glob("*/token.object")
        self.key = os.urandom(32)
        (folder / "aes").write_bytes(self.key)
        self.tool(f"--write-object={folder}/aes", "--type=secrkey", *self.aes("wrap"))

    @staticmethod
    def aes(label):
        return "--key-type=AES:32", f"--label={label}", "--sensitive", "--usage-decrypt"

    def _run(self, *command):
        variables = self.variables | {"PATH": SYSTEM_PATH}
        subprocess.run(command, env=variables, capture_output=True, check=True)

    def add_token(self, label):
        pins = f"--pin={PIN}", "--so-pin=officer"
        self._run("softhsm2-util", "--init-token", "--free", f"--label={label}", *pins)

    def tool(self, *words, token="ecsm"):
        login = f"--token-label={token}", "--login", f"--pin={PIN}"
        self._run("pkcs11-tool", f"--module={SOFTHSM}", *login, *words)

    def uri(self, path="token=ecsm;object=wrap", module=SOFTHSM):
        return f"pkcs11:{path}?module-path={module}&pin-source={self.pin_file}"

    def flag(self, *parts, **more):
        return f"--master_key_uri={self.uri(*parts, **more)}"

    def unplug(self):
        self.tokens.rename(self.folder / "away")

    def plug_in(self):
        (self.folder / "away").rename(self.tokens)

    @property
    def pin_flags(self):
        """A wrong PIN sets COUNT_LOW, and a right one clears it."""
        flags = self._state.read_bytes().split(FLAGS_HEAD)[1][:8]
        return int.from_bytes(flags, "big") & (COUNT_LOW | FINAL_TRY | LOCKED)

    @pin_flags.setter
    def pin_flags(self, wanted):
        before, after = self._state.read_bytes().split(FLAGS_HEAD)
        flags = int.from_bytes(after[:8], "big") ^ self.pin_flags | wanted
        self._state.write_bytes(before + FLAGS_HEAD + flags.to_bytes(8, "big") + after[8:])

    def master_keys(self, file):
        """Those that `wrap` has wrapped, opened by another implementation."""
        lines = re.findall(r"^wrapped:\w{16}:aes-gcm:(\S+)", file.read_text(), re.M)
        assert lines
        sealed = map(base64.b64decode, lines)
        return [AESGCM(self.key).decrypt(one[:12], one[12:], None) for one in sealed]


def spellings(key):
    """Each half of it: raw in both orders, in hexadecimal, and in base64 at each alignment."""
    for half in key[:16], key[16:]:
        forms = [half, half[::-1], half.hex().encode(), half.hex().upper().encode()]
        for encode in base64.b64encode, base64.urlsafe_b64encode:
            forms += [encode(half[shift:][:12]) for shift in range(3)]
        yield from forms
        yield from (form.hex().encode() for form in forms)  # As PostgreSQL dumps bytes.


def holds(data, keys):
    return any(spelling in data for key in keys for spelling in spellings(key))


def files_holding(folder, keys):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files
    return sorted(file.name for file in files if holds(file.read_bytes(), keys))
