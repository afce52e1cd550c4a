"""Runs a PostgreSQL for tests. It listens on a socket in its own folder, and on no TCP port."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

# PostgreSQL refuses to run as root.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


class Postgres:
    def __init__(self):
        if not shutil.which("initdb"):
            pytest.skip("PostgreSQL's initdb is not on PATH")
        self.folder = Path(tempfile.mkdtemp(prefix="ecsm-pg-"))
        if os.geteuid() == 0:
            os.chown(self.folder, 65534, 65534)
        self.numbers = itertools.count(1)
        self.running = False
        self._run("initdb", "-D", "data", "-U", "ecsm", "-A", "trust", "--no-sync")
        self.start()

    def start(self):
        if not self.running:
            options = f"-h '' -k {self.folder} -c fsync=off"
            self._run("pg_ctl", "-D", "data", "-w", "-l", "log", "-o", options, "start")
        self.running = True

    def stop(self):
        if self.running:
            self._run("pg_ctl", "-D", "data", "-w", "-m", "fast", "stop")
        self.running = False

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        """Returns the URL of an empty database."""
        name = f"test{next(self.numbers)}"
        self._run("psql", self._url("postgres"), "-Xqc", f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://ecsm@/{database}?host={self.folder}"

    def _run(self, *command):
        user = AS_NOBODY if os.geteuid() == 0 else []
        subprocess.run([*user, *command], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
