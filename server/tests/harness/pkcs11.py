"""Our PKCS#11 module, SoftHSM2 as its peer, and nginx as its host."""

import os
import shutil
import signal
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .ecsmd import ECSMD
from .process import Process

MODULE = ECSMD.parents[1] / "lib/libecsm-pkcs11.so"
SOFTHSM = Path("/usr/lib/softhsm/libsofthsm2.so")
SOFTHSM_PIN = "123456"
NGINX = shutil.which("nginx")
# The module has to live in the system's programs, and not in conda's builds of them.
SYSTEM_PATH = "/usr/bin:/bin"

ENGINE = f"""\
openssl_conf = main
[main]
engines = engines
[engines]
pkcs11 = pkcs11
[pkcs11]
MODULE_PATH = {MODULE}
init = 1
"""


def new_softhsm(folder: Path) -> dict[str, str]:
    """Makes an empty token, and returns the variable that leads SoftHSM2 to it."""
    (folder / "tokens").mkdir()
    settings = folder / "softhsm2.conf"
    settings.write_text(f"directories.tokendir = {folder}/tokens\nlog.level = ERROR\n")
    variables = {"SOFTHSM2_CONF": str(settings)}
    command = ["softhsm2-util", "--init-token", "--free", "--label=peer"]
    command += [f"--pin={SOFTHSM_PIN}", f"--so-pin={SOFTHSM_PIN}"]
    subprocess.run(command, env=variables | {"PATH": SYSTEM_PATH}, capture_output=True, check=True)
    return variables


class Nginx(Process):
    """Answers TLS on a loopback port with the process id of the worker.

    Under root, the workers give up root unless they run `as_us`.
    """

    def __init__(
        self,
        folder: Path,
        certificate: Path,
        key: str,
        variables: Mapping[str, str],
        workers: int,
        as_us: bool = False,
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.workers = workers
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path temporary;" for kind in kinds)
        (folder / "engine.cnf").write_text(ENGINE)
        (folder / "nginx.conf").write_text(f"""
            daemon off; pid nginx.pid; error_log stderr notice; worker_processes {workers};
            events {{}}
            http {{
              access_log off; {temporary}
              server {{
                listen 127.0.0.1:{self.port} ssl reuseport;
                ssl_protocols TLSv1.2 TLSv1.3;
                ssl_certificate {certificate};
                ssl_certificate_key "{key}";
                return 200 $pid;
              }}
            }}""")
        command = [NGINX, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
        if as_us and os.getuid() == 0:
            command += ["-g", "user root;"]
        own = {"OPENSSL_CONF": str(folder / "engine.cnf")}
        super().__init__(command, folder / "nginx.log", {**own, **variables})
        self.wait_for_start(rf"(?s)(start worker process \d+.*?){{{workers}}}")

    def reload(self) -> None:
        """Returns once the old workers have gone."""
        gone = self.log.count("exited with code 0") + self.workers
        os.kill(self.process.pid, signal.SIGHUP)
        self.wait_for_log(rf"(?s)(exited with code 0.*?){{{gone}}}")
