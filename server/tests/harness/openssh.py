"""OpenSSH's own programs, kept apart from the user's keys, agent and settings."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.ecsmd import PATIENCE_SECONDS


def need_program(name):
    return shutil.which(name) or pytest.skip(f"`make deps-pkcs11` installs {name}")


def run_program(folder, program, *words, env=None, stdin=""):
    return subprocess.run(
        [need_program(program), *map(str, words)],
        cwd=folder,
        env={"HOME": str(folder), "PATH": os.environ["PATH"]} | (env or {}),
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


class Sshd:
    """Each login starts an sshd of its own on a pipe, so nothing listens on a port."""

    def __init__(self, folder):
        self.folder = folder
        self.authorized_keys, self.authorities = folder / "authorized", folder / "authorities"
        self.authorized_keys.touch()
        self.authorities.touch()
        assert run_program(folder, "ssh-keygen", "-ted25519", "-N", "", "-fhost").returncode == 0
        (folder / "known").write_text("test " + (folder / "host.pub").read_text())
        (folder / "config").write_text(
            f"HostKey {folder}/host\n"
            f"AuthorizedKeysFile {self.authorized_keys}\n"
            f"TrustedUserCAKeys {self.authorities}\n"
            "AuthenticationMethods publickey\n"
            "StrictModes no\n"
            "Subsystem sftp internal-sftp\n"  # It needs no shell.
        )
        self._command = f"{shutil.copy(need_program('sshd'), folder)} -i -e -f {folder}/config"
        # As root, sshd would need an account and a folder that only its installation makes.
        account = pwd.getpwnam("daemon") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self.user = account.pw_name
        if os.getuid() == 0:
            for path in (folder, *folder.iterdir()):
                os.chown(path, account.pw_uid, account.pw_gid)
            ids = f"--reuid={account.pw_uid} --regid={account.pw_gid} --clear-groups"
            self._command = f"setpriv {ids} {self._command}"

    def log_in(self, *options, env=None):
        """Whether a session can read a file. `options` are as in ssh_config; `log` says why not."""
        options = [
            *options,
            f"ProxyCommand={self._command}",
            f"UserKnownHostsFile={self.folder}/known",
            "GlobalKnownHostsFile=none",
            "IdentityFile=none",
        ]
        words = ["-Fnone", "-b-", *(f"-o{option}" for option in options), f"{self.user}@test"]
        done = run_program(self.folder, "sftp", *words, env=env, stdin=f"ls {self.folder}/known")
        self.log = done.stdout
        assert done.returncode == 0 or "Permission denied (publickey)" in self.log, self.log
        return done.returncode == 0


@contextmanager
def own_sshd():
    with tempfile.TemporaryDirectory() as folder:  # pytest's are closed to other users.
        yield Sshd(Path(folder))
