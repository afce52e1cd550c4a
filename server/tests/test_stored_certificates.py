"""Certificates stay with the key version that they are for, wherever that goes."""

import ssl

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from harness.certificates import STRANGER, Party
from harness.http_api import b64
from harness.key_api import Api, admin, audit_lines, check_signature, refused
from harness.key_certificates import ROOT_DER, certify, chain_for, give
from harness.key_stores import delete
from harness.policy import EVERYTHING, as_, write_policy


def pem_of(chain):
    return "".join(map(ssl.DER_cert_to_PEM_cert, chain))


def chains(api, name):
    return {v.version: list(v.certificate_chain) for v in api.GetKey(name=name).key.versions}


@pytest.fixture
def api(server):
    return Api(server.channel)


@pytest.mark.parametrize("curve", ["P256", "P521", "SECP256K1", "ED25519", "X25519"])
def test_a_chain_is_kept_replaced_and_removed(api, name, curve):
    key = api.create(name, curve, "ECDH" if curve == "X25519" else "SIGN")
    give(api, name, key.versions[0])
    renewed = give(api, name, key.versions[0])
    assert chains(api, name) == {1: renewed}
    assert api.ListKeys(prefix=name).keys[0].versions[0].certificate_chain == renewed
    for _ in range(2):
        assert api.RemoveKeyCertificate(name=name).version == 1
        assert chains(api, name) == {1: []}


def test_each_version_keeps_its_own_through_rotation_and_deletion(api, name):
    first = give(api, name, api.create(name).versions[0])
    rotated = api.RotateKey(name=name).key.versions[1]
    assert chains(api, name) == {1: first, 2: []}
    second = give(api, name, rotated)
    api.PromoteKey(name=name)
    for version in (1, 0):
        delete(api, name, version)
        api.UndeleteKey(name=name, version=version)
        assert chains(api, name) == {1: first, 2: second}
    api.RemoveKeyCertificate(name=name)
    assert chains(api, name) == {1: first, 2: []}

    api.DeleteKey(name=name)
    api.create(name)
    assert chains(api, name) == {3: []}


def test_a_certificate_for_another_public_key_is_refused(api, name):
    kept = give(api, name, api.create(name).versions[0])
    api.RotateKey(name=name)
    for other in (STRANGER.key, rsa.generate_private_key(65537, 2048)):
        with refused("INVALID_ARGUMENT", "certificate_chain is for another public key"):
            api.SetKeyCertificate(name=name, certificate_chain=[certify(other.public_key())])
    with refused("INVALID_ARGUMENT", "of version 1, not of version 2"):
        api.SetKeyCertificate(name=name, version=2, certificate_chain=kept)
    with refused("NOT_FOUND", "no version 3"):
        api.SetKeyCertificate(name=name, version=3, certificate_chain=kept)
    with refused("NOT_FOUND", "no version 3"):
        api.RemoveKeyCertificate(name=name, version=3)
    with refused("NOT_FOUND", "does not exist"):
        api.SetKeyCertificate(name=name + "-absent", certificate_chain=kept)
    assert chains(api, name) == {1: kept, 2: []}


def test_a_bad_chain_is_refused_with_its_cause(api, name):
    version = api.create(name).versions[0]
    chain = chain_for(version)
    leaf, pem = chain[0], pem_of(chain)
    for cause, fields in [
        ("is empty", {}),
        ("both set", {"certificate_chain": chain, "pem": pem}),
        ("item 1", {"certificate_chain": [leaf[:-1]]}),
        ("item 1", {"certificate_chain": [leaf + ROOT_DER]}),
        ("item 2", {"certificate_chain": [leaf, b""]}),
        ("out of order", {"certificate_chain": chain[::-1]}),
        ("more than 10", {"certificate_chain": [leaf] + [ROOT_DER] * 10}),
        ("16 KiB", {"certificate_chain": chain_for(version, padding=16 << 10)}),
        ("128 KiB", {"pem": pem + " " * (128 << 10)}),
        ("a private key", {"pem": pem + Party("other").key_pem.decode()}),
        ("another kind of block", {"pem": version.public_key_pem}),
        ("cut short", {"pem": pem[:-40]}),
        ("not PEM", {"pem": b64(leaf)}),
    ]:
        with refused("INVALID_ARGUMENT", cause):
            api.SetKeyCertificate(name=name, **fields)
    assert chains(api, name) == {1: []}


def test_pem_is_read_as_people_save_it(api, name):
    chain = chain_for(api.create(name).versions[0])
    saved = "\ufeffsubject=CN = leaf\n\n" + pem_of(chain) + "\n"
    api.SetKeyCertificate(name=name, pem=saved.replace("\n", "\r\n"))
    assert chains(api, name) == {1: chain}


def test_a_key_holds_64_kib_of_certificates(api, name):
    api.create(name)
    for _ in range(4):
        versions = api.RotateKey(name=name).key.versions
    for version in [*versions[:4], versions[0]]:  # A renewal needs no more room.
        give(api, name, version, padding=15_000)
    with refused("FAILED_PRECONDITION", "64 KiB"):
        give(api, name, versions[4], padding=15_000)
    api.RemoveKeyCertificate(name=name, version=2)
    give(api, name, versions[4], padding=15_000)
    check_signature(versions[0].public_key_pem, api.sign(name).signature)


def test_a_page_of_keys_with_large_chains_fits_a_clients_default_limit(start_server):
    api = Api(start_server().channel)
    owner = Party("owner")
    chain = [certify(owner.key.public_key(), padding=16_000)]
    names = [f"{number:03}" for number in range(270)]  # Over 4 MiB together.
    key = {"private_key": {"pem": owner.key_pem}, "purpose": "KEY_PURPOSE_SIGN"}
    for name in names:
        api.ImportKey(name=name, **key)
        api.SetKeyCertificate(name=name, certificate_chain=chain)
    pages = [api.ListKeys(page_size=1000)]
    while pages[-1].next_page_token:
        pages.append(api.ListKeys(page_size=1000, page_token=pages[-1].next_page_token))
    assert [key.name for page in pages for key in page.keys] == names


def test_it_needs_its_own_permission_and_is_recorded_once(start_server, tmp_path):
    others = ["create", "import", "get", "list", "rotate", "publish", "delete", "sign"]
    identities = {
        "admin": EVERYTHING,
        "renewer": {"grants": {"keys": "web", "operations": "set_certificate"}},
        "user": {"grants": {"keys": "*", "operations": others}},
    }
    log = tmp_path / "audit"
    server = start_server(write_policy(tmp_path / "policy", identities), f"--audit_file={log}")
    admin_api, renewer, user = (as_(server, name) for name in identities)
    version = admin_api.create("web").versions[0]
    chain = chain_for(version)
    for caller, name in ((user, "web"), (renewer, "other")):
        with refused("PERMISSION_DENIED", "set_certificate"):
            caller.SetKeyCertificate(name=name, certificate_chain=chain)
        with refused("PERMISSION_DENIED", "set_certificate"):
            caller.RemoveKeyCertificate(name=name)

    renewer.SetKeyCertificate(name="web", certificate_chain=chain, request_id="once")
    renewer.RemoveKeyCertificate(name="web")
    renewer.SetKeyCertificate(name="web", certificate_chain=chain, request_id="once")
    assert chains(user, "web") == {1: []}
    with refused("INVALID_ARGUMENT", "request_id"):
        renewer.SetKeyCertificate(
            name="web", certificate_chain=chain_for(version), request_id="once"
        )

    steps = ["set_certificate", "remove_certificate"]
    changes = admin_api.GetKeyHistory(name="web").changes[1:]
    assert [(c.operation, c.version, c.identity) for c in changes] == [
        (step, 1, "renewer") for step in steps
    ]
    lines = [line for line in audit_lines(log.read_text()) if line["event"] == "change"]
    assert [line["operation"] for line in lines][1:3] == steps


def test_certificates_outlast_a_restart_a_backup_and_a_new_master_key(start_server, tmp_path):
    server = start_server()
    api, there = Api(server.channel), f"--data_dir={server.data_dir}"
    kept = {1: give(api, "web", api.create("web").versions[0], padding=300)}
    admin("backup", tmp_path / "backup", there)
    master_key = f"--master_key_file={server.data_dir}/master.key"
    admin("restore", tmp_path / "backup", f"--data_dir={tmp_path}/copy", master_key)
    assert chains(Api(start_server(master_key, data_dir=tmp_path / "copy").channel), "web") == kept

    delete(api, "web")
    api.PurgeKey(name="web")
    admin("restore", tmp_path / "backup", "--key=web", there)
    assert server.stop() == 0
    admin("add-master-key", there)
    admin("rotate-master-key", there)
    assert chains(Api(start_server(data_dir=server.data_dir).channel), "web") == kept


def test_a_replica_has_the_certificate_once_it_is_acknowledged(start_server, postgres_flags):
    one, other = (Api(start_server(*postgres_flags).channel) for _ in range(2))
    version = one.create("web").versions[0]
    other.sign("web")  # Now it is in that server's cache.
    chain = give(one, "web", version, padding=15_000)
    assert chains(other, "web") == {1: chain}


def test_the_json_api_sets_it_and_vault_clients_read_it(http_api):
    name = "certified"
    chain = chain_for(Api(http_api.server.channel).create(name).versions[0])
    encoded = list(map(b64, chain))
    for fields in ({"pem": pem_of(chain)}, {"certificateChain": encoded}):
        assert http_api.rpc("KeyService/RemoveKeyCertificate", {"name": name})[0] == 200
        status, answer = http_api.rpc("KeyService/SetKeyCertificate", {"name": name, **fields})
        assert (status, answer["key"]["versions"][0]["certificateChain"]) == (200, encoded)
    _, read = http_api.call("GET", f"transit/keys/{name}")
    assert read["data"]["keys"]["1"]["certificate_chain"] == pem_of(chain)
