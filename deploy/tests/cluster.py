"""A real Kubernetes API server on loopback. It has no nodes, so it admits pods but runs none."""

import os
import secrets
import subprocess
from contextlib import contextmanager

import yaml
from programs import eventually, free_port, run, running


@contextmanager
def api_server(folder, algorithm="ES256"):
    """Yields the environment in which kubectl and helm talk to it. `algorithm` signs its tokens."""
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(), folder / "accounts.key"
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    if algorithm == "RS256":
        run("openssl", "genrsa", "-out", key, "2048")
    else:
        run("openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", key)
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    # Nothing of the user's own clusters or caches is in sight.
    env = {"PATH": os.environ["PATH"], "HOME": folder, "KUBECONFIG": folder / "kubeconfig"}

    def is_ready():
        command = ["kubectl", "get", "--raw=/readyz"]
        return subprocess.run(command, env=env, capture_output=True, check=False).returncode == 0

    with (
        running(
            folder / "etcd.log",
            "etcd",
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        ),
        running(
            folder / "apiserver.log",
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--cert-dir={folder}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--token-auth-file={folder}/tokens",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--service-account-issuer=https://127.0.0.1:{port}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
        ),
    ):
        eventually(is_ready, f"kube-apiserver, which logs to {folder}", seconds=180)
        yield env
