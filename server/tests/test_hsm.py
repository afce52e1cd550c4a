"""Master keys that a PKCS#11 token wraps, on SoftHSM2."""

import base64
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.ecsmd import ECSMD, ROOT, StartError
from harness.hsm import (
    COUNT_LOW,
    FINAL_TRY,
    LOCKED,
    PIN,
    SoftToken,
    files_holding,
    holds,
    need_softhsm,
)
from harness.key_api import Api, admin, check_signature, seconds_until
from harness.key_stores import dump_of, serving
from harness.memory import Secrets
from harness.pkcs11 import SOFTHSM, SYSTEM_PATH

UNIT = (ROOT / "deploy/systemd/ecsmd.service").read_text()
PIN_REFUSED = int(re.search(r"^RestartPreventExitStatus=(\d+)", UNIT, re.M)[1])
WRONG_PIN = "wrong pin 0815"


@pytest.fixture
def token(tmp_path_factory, monkeypatch):
    made = SoftToken(tmp_path_factory.mktemp("hsm"))
    monkeypatch.setenv("SOFTHSM2_CONF", str(made.settings))
    return made


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def wrapped(token, data):
    """The flags of an embedded store whose master key has never been in the clear."""
    flags = [f"--data_dir={data}", token.flag()]
    admin("init-master-key", *flags)
    return flags


@pytest.fixture(params=["embedded", "postgres"])
def store(request, data):
    """The flags of a store of each kind. Its master key file is still to be made, in `data`."""
    data.mkdir()
    if request.param == "embedded":
        return [f"--data_dir={data}"]
    url = request.getfixturevalue("postgres").new_database()
    return [f"--database_url={url}", f"--master_key_file={data}/master.key"]


def signs(server, name="a"):
    api = Api(server.channel)
    check_signature(api.GetKey(name=name).key.public_key_pem, api.sign(name).signature)
    return True


def replace(file, text):
    file.with_suffix(".new").write_text(text)
    file.with_suffix(".new").replace(file)


def rotate(*flags):
    """Again, if a busy machine has not let every server see the new key in time."""

    def done():
        command = [ECSMD.with_name("ecsm-admin"), "rotate-master-key", *flags]
        run = subprocess.run(command, capture_output=True, text=True)
        assert run.returncode == 0 or "has not reached" in run.stderr, run.stderr
        return run.returncode == 0

    seconds_until(done)


def drop_old_keys(file):
    replace(file, file.read_text().splitlines()[-1] + "\n")


def refusal(start_server, *flags, status=1):
    """The one line of a server that does not start."""
    with pytest.raises(StartError) as caught:
        start_server(*flags)
    (line,) = caught.value.log.splitlines()
    assert caught.value.returncode == status, line
    assert PIN not in line and WRONG_PIN not in line
    return line


def test_replicas_rotate_back_up_and_restore_and_no_file_holds_a_master_key(
    start_server, token, store, data, tmp_path
):
    flags, file = [*store, token.flag()], data / "master.key"
    admin("init-master-key", *flags)
    replicas = [start_server(*flags) for _ in range(2)]
    Api(replicas[0].channel).create("a")
    admin("backup", data / "before.backup", *flags)
    admin("add-master-key", *flags)
    rotate(*flags)
    keys = token.master_keys(file)
    assert len(set(keys)) == 2
    shutil.copy(file, data / "both.key")
    drop_old_keys(file)
    Api(replicas[1].channel).create("b")
    replicas.append(start_server(*flags))
    assert all(signs(server, name) for server in replicas for name in "ab")
    assert admin("check-store", *flags) == "checked 2 keys\n"
    assert "not opened" not in admin("backup", data / "after.backup", *flags)

    for backup, names in ("before", "a"), ("after", "ab"):
        copy = [f"--data_dir={data / backup}", f"--master_key_file={data}/both.key"]
        assert "needs --master_key_uri" in admin(
            "restore", f"{data / backup}.backup", *copy, status=1
        )
        admin("restore", f"{data / backup}.backup", *copy, token.flag())
        restored = start_server(*copy, token.flag())
        assert all(signs(restored, name) for name in names)
    api = Api(replicas[0].channel)
    api.DisableKey(name="b")
    api.DeleteKey(name="b")
    admin("restore", data / "after.backup", "--key=b", *flags)
    assert signs(replicas[1], "b")

    (data / "logs").write_text("".join(server.log for server in replicas))
    if "database_url" in store[0]:
        (data / "dump").write_text(dump_of(store))
    assert files_holding(data, keys) == []
    assert PIN not in (data / "logs").read_text()
    admin("unwrap-master-key", *flags)
    assert files_holding(data, keys) == ["master.key"]


def test_the_search_finds_a_key_in_every_encoding(tmp_path):
    key = os.urandom(32)
    forms = [key, key[::-1], key.hex().encode(), key.hex().upper().encode()]
    for encode in base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes:
        forms += [encode(os.urandom(50 + shift) + key + b"tail") for shift in range(3)]
    forms += [form.hex().encode() for form in forms]
    for number, form in enumerate(forms):
        (tmp_path / f"{number}").write_bytes(os.urandom(number) + form + os.urandom(9))
    assert len(files_holding(tmp_path, [key])) == len(forms)
    assert files_holding(tmp_path, [os.urandom(32)]) == []


def test_no_command_writes_a_master_key_even_briefly(start_server, token, data, tmp_path):
    if not shutil.which("strace") or os.geteuid() != 0:
        pytest.skip("needs strace, and root to trace a program that forbids it")

    def written(*words):
        calls = "trace=write,writev,pwrite64,pwritev,pwritev2"
        trace = ["strace", "-f", "-xx", "-s1000000", "-e", calls, "-o", tmp_path / "trace"]
        command = [ECSMD.with_name("ecsm-admin"), *words, f"--data_dir={data}", token.flag()]
        # A sanitizer's search for leaks cannot run under a tracer.
        variables = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
        subprocess.run([*trace, *command], env=variables, check=True, capture_output=True)
        return bytes.fromhex("".join(re.findall(r"\\x(..)", (tmp_path / "trace").read_text())))

    output = written("init-master-key")
    server = start_server(token.flag(), data_dir=data)
    Api(server.channel).create("a")
    server.stop()
    for command in "add-master-key", "rotate-master-key", "wrap-master-key", "check-master-key":
        output += written(command)
    output += written("backup", tmp_path / "backup")
    keys = token.master_keys(data / "master.key")
    assert b"wrapped:" in output and not holds(output, keys)
    assert holds(written("unwrap-master-key"), keys)


def test_replicas_move_to_a_token_and_back(start_server, token, store, data):
    flags, file = [*store, token.flag()], data / "master.key"
    admin("init-master-key", *store)
    shutil.copy(file, data / "old.key")
    replicas = [start_server(*flags) for _ in range(2)]
    replicas[0].wait_for_log("holds a master key in the clear")
    Api(replicas[0].channel).create("a")

    admin("wrap-master-key", *flags)
    assert files_holding(data, token.master_keys(file)) == ["old.key"]
    with_old_copy = [*store, f"--master_key_file={data}/old.key"]
    admin("check-store", *with_old_copy)
    admin("add-master-key", *flags)
    rotate(*flags)
    assert "wrong master key" in admin("check-store", *with_old_copy, status=1)
    Api(replicas[1].channel).create("b")
    assert "needs --master_key_uri" in refusal(start_server, *store)
    assert "needs --master_key_uri" in admin("add-master-key", *store, status=1)

    keys = token.master_keys(file)
    admin("unwrap-master-key", *flags)
    assert file.read_text().split() == [key.hex() for key in keys]
    token.unplug()
    replicas.append(start_server(*store))
    Api(replicas[0].channel).create("c")
    assert all(signs(server, name) for server in replicas for name in "abc")
    assert not any(re.search("cannot unwrap|refuses changes", one.log) for one in replicas)


def test_wrapping_keeps_the_file_as_it_was_saved(token, tmp_path):
    file = tmp_path / "master.key"
    text = f"\ufeff# Keys\r\n\r\n {os.urandom(32).hex()} # May: old\r\n{os.urandom(32).hex()}"
    file.write_bytes(text.encode())
    file.chmod(0o640)
    token.pin_file.write_bytes(f"\ufeff{PIN}\r\n".encode())
    flags = [f"--master_key_file={file}", token.flag(), f"--data_dir={tmp_path}"]
    admin("wrap-master-key", *flags)
    listed = re.findall(r"line (\d): master key \w+, (.*)", admin("check-master-key", *flags))
    assert listed == [("3", "wrapped with aes-gcm"), ("4", "wrapped with aes-gcm")]
    admin("unwrap-master-key", *flags)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (text.encode(), 0o640)


def test_the_master_key_moves_to_an_rsa_key_in_another_token(start_server, token, wrapped, data):
    token.add_token("second one")
    make = "--keypairgen", "--key-type=RSA:2048", "--id=01fe", "--usage-decrypt"
    token.tool(*make, token="second one")
    new = token.uri("token=second%20one;id=%01%FE;type=private")
    both = [wrapped[0], f"--master_key_uri={new} {token.uri()}"]
    server = start_server(*both)
    Api(server.channel).create("a")
    admin("wrap-master-key", *both)
    Api(server.channel).create("b")
    assert "another kind of key" in refusal(start_server, *wrapped)
    only_new = [wrapped[0], f"--master_key_uri={new}"]
    assert "wrapped with rsa-oaep-" in admin("check-master-key", *only_new)
    assert signs(start_server(*only_new), "b")


def test_a_short_rsa_key_is_refused(token, data):
    token.tool("--keypairgen", "--key-type=RSA:1024", "--label=short", "--usage-decrypt")
    flags = f"--data_dir={data}", token.flag("object=short")
    assert "at least 2048 bits" in admin("init-master-key", *flags, status=1)
    assert not list(data.iterdir())


def test_what_is_missing_or_wrong_gets_one_line(start_server, token, wrapped, data, tmp_path):
    token.add_token("other")
    for label in "spare", "twin", "twin":
        token.tool("--keygen", *token.aes(label))
    writable = Path(shutil.copy(SOFTHSM, tmp_path))
    writable.chmod(0o666)
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "lines").write_text(f"# The PIN\n{PIN}\n")
    maps = Path("/proc/self/maps").read_text()
    no_pin = token.uri().partition("&")[0]
    for uri, cause in {
        token.uri(module="/nowhere/module.so"): "cannot load the module: /nowhere/module.so",
        token.uri(module=re.search(r"/\S+/libc[.-]\S*so\S*", maps)[0]): "is not a PKCS#11 module",
        token.uri(module=writable): "anyone may write to",
        token.uri(module=SOFTHSM.name): "a path that starts with /",
        token.uri("token=gone;object=wrap"): 'no such token; the module has "',
        token.uri("token=ecsm;serial=0;object=wrap"): "no such token",
        token.uri("object=wrap"): "several tokens match",
        token.uri("token=ecsm;object=gone"): "no such AES key or RSA private key",
        token.uri("token=ecsm;object=wrap;type=private"): "no such AES key or RSA private key",
        token.uri("token=ecsm;object=twin"): "several keys match",
        token.uri("token=ecsm;object=spare"): "another key wrapped it",
        token.uri("token=ecsm"): "must name the key",
        token.uri("token=my token;object=wrap"): "write %20",
        token.uri("token=ecsm;objekt=wrap"): "it takes only token=",
        token.uri("token=ecsm;object=a;object=b"): "object is given twice",
        token.uri("token=ecsm;object=a%2"): "without two hexadecimal digits",
        no_pin: "the token needs a PIN",
        f"{no_pin}&pin-value=4711": "put the PIN in a file",
        f"{no_pin}&pin-source={tmp_path}/gone": f"cannot read {tmp_path}/gone",
        f"{no_pin}&pin-source=file:{tmp_path}/empty": "must hold the PIN and nothing else",
        f"{no_pin}&pin-source=file://{tmp_path}/lines": "must hold the PIN and nothing else",
    }.items():
        line = admin("add-master-key", wrapped[0], f"--master_key_uri={uri}", status=1)
        assert cause in line and line.count("\n") == 1 and "=4711" not in line, line
    assert "no such token" in refusal(start_server, wrapped[0], token.flag("token=gone;id=1"))
    assert token.pin_flags == 0
    assert [file.name for file in data.iterdir()] == ["master.key"]


def test_a_server_that_is_given_a_token_makes_no_master_key(start_server, token, data):
    assert "init-master-key" in refusal(start_server, f"--data_dir={data}", token.flag())
    assert not data.exists()


def test_a_server_with_a_clear_file_proves_its_token(start_server, token, data):
    admin("init-master-key", f"--data_dir={data}")
    assert "no such AES key" in refusal(start_server, f"--data_dir={data}", token.flag("id=1"))


def test_restarts_do_not_repeat_a_wrong_pin(start_server, token, wrapped, data):
    replace(token.pin_file, WRONG_PIN)
    assert "the token refused the PIN in" in refusal(start_server, *wrapped, status=PIN_REFUSED)
    assert token.pin_flags == COUNT_LOW
    # Another replica has only the token's word.
    elsewhere = [token.flag(), f"--master_key_file={data}/master.key"]
    assert "the PIN was not tried" in refusal(start_server, *elsewhere)

    token.pin_flags = 0  # As with a token that does not tell.
    assert "was refused before" in refusal(start_server, *wrapped, status=PIN_REFUSED)
    assert "was refused before" in admin("add-master-key", *wrapped, status=1)
    assert token.pin_flags == 0

    token.pin_flags = COUNT_LOW
    replace(token.pin_file, PIN)
    start_server(*wrapped)
    start_server(*elsewhere)
    assert not list(data.glob("pin-refused-*"))


def test_processes_that_start_together_offer_a_wrong_pin_once(token, wrapped, data, tmp_path):
    def run(number, status):
        flags = f"--master_key_file={data}/master.key", f"--data_dir={tmp_path}/{number}"
        return admin("init-master-key", *flags, token.flag(), status=status)

    with ThreadPoolExecutor(8) as pool:
        assert all("kept" in line for line in pool.map(run, range(24), [0] * 24))
        replace(token.pin_file, WRONG_PIN)
        lines = list(pool.map(run, range(8), [1] * 8))
    assert sum("the token refused the PIN" in line for line in lines) == 1
    assert sum("the PIN was not tried" in line for line in lines) == 7


def test_only_a_person_spends_a_try_and_nobody_the_last(start_server, token, wrapped):
    for flags, cause in (COUNT_LOW | FINAL_TRY, "would lock the token"), (LOCKED, "is locked"):
        token.pin_flags = flags
        assert cause in admin("check-master-key", *wrapped, status=1)
        assert cause in refusal(start_server, *wrapped)
        assert token.pin_flags == flags
    token.pin_flags = COUNT_LOW
    assert "check-master-key" in refusal(start_server, *wrapped)
    admin("check-master-key", *wrapped)
    start_server(*wrapped)


def with_a_new_key(token, data, tmp_path):
    """The text of the store's file after add-master-key."""
    copy = shutil.copy(data / "master.key", tmp_path / "copy.key")
    admin("add-master-key", f"--master_key_file={copy}", f"--data_dir={tmp_path}", token.flag())
    return copy.read_text()


def test_a_running_server_tries_a_wrong_pin_once(start_server, token, wrapped, data, tmp_path):
    own_file = f"--master_key_file={data}/master.key"
    server = start_server(own_file, token.flag())
    longer = with_a_new_key(token, data, tmp_path)
    replace(token.pin_file, WRONG_PIN)
    replace(data / "master.key", longer)
    server.wait_for_log("cannot unwrap line 2 .* the token refused the PIN")
    # Leave it nothing to go by but its memory.
    (note,) = server.data_dir.glob("pin-refused-*")
    note.unlink()
    token.pin_flags = 0

    # The rotation waits four seconds for this server, in which it has its next turns.
    (tmp_path / "pin").write_text(PIN)
    right = token.flag().replace(str(token.pin_file), str(tmp_path / "pin"))
    flags = [f"--data_dir={server.data_dir}", own_file, right]
    assert "has not reached" in admin("rotate-master-key", *flags, status=1)
    assert token.pin_flags == 0 and not note.exists()
    assert server.log.count("cannot unwrap") == 1

    replace(token.pin_file, PIN)
    server.wait_for_log("no master key is waiting")
    rotate(*flags)


def test_a_server_works_while_its_token_is_away(start_server, token, wrapped, data, tmp_path):
    server = start_server(*wrapped)
    api = Api(server.channel)
    api.create("a")
    with_a_new_key(token, data, tmp_path)
    copy = [f"--master_key_file={tmp_path}/copy.key", f"--data_dir={tmp_path}", token.flag()]
    admin("wrap-master-key", *copy)

    # Every line is new to the server, and it can unwrap none.
    token.unplug()
    (tmp_path / "copy.key").replace(data / "master.key")
    server.wait_for_log("cannot unwrap line 1 .* cannot start the module")
    api.create("b")
    assert signs(server, "a") and signs(server, "b") and serving(server)
    assert "cannot start the module" in refusal(start_server, *wrapped)
    assert "not opened" in admin("backup", tmp_path / "backup", *wrapped)

    token.plug_in()
    server.wait_for_log("no master key is waiting")
    rotate(*wrapped)
    assert signs(server, "b") and "refuses changes" not in server.log


def test_a_module_that_hangs_or_crashes_stops_nothing(start_server, token, wrapped, data, tmp_path):
    server = start_server(*wrapped)
    longer = with_a_new_key(token, data, tmp_path)
    token.settings.rename(tmp_path / "settings")
    os.mkfifo(token.settings)  # The module waits for its settings.
    replace(data / "master.key", longer)

    def helpers():
        found = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"PPid:\t{server.process.pid}\n" in status.read_text(errors="replace"):
                    found.append(int(status.parent.name))
        return found

    seconds_until(helpers)
    Api(server.channel).create("a")
    assert signs(server) and serving(server)
    (helper,) = helpers()
    os.kill(helper, signal.SIGABRT)
    server.wait_for_log("the module crashed")
    (tmp_path / "settings").replace(token.settings)
    server.wait_for_log("no master key is waiting")
    assert signs(server)


def test_a_damaged_line_counts_as_a_lost_master_key(start_server, wrapped, data):
    server = start_server(*wrapped)
    Api(server.channel).create("a")
    file = data / "master.key"
    sound = file.read_text()
    head, _, text = sound.rpartition(":")
    sealed = base64.b64decode(text)
    replace(file, f"{head}:{base64.b64encode(sealed[:-1] + bytes([sealed[-1] ^ 1])).decode()}")
    seconds_until(lambda: server.metric("ecsm_master_key_ok") == 0)
    assert signs(server)
    assert "the line is damaged" in refusal(start_server, *wrapped)
    replace(file, re.sub(r":\w{16}:", f":{16 * '0'}:", sound))
    assert "another key than it says" in refusal(start_server, *wrapped)
    replace(file, sound)
    seconds_until(lambda: server.metric("ecsm_master_key_ok") == 1)


def test_the_server_has_its_keys_in_locked_memory_and_no_pin_or_module(
    start_server, token, wrapped, data
):
    server = start_server(*wrapped)
    Api(server.channel).create("a")
    admin("add-master-key", *wrapped)
    rotate(*wrapped)
    assert signs(server)
    secrets = Secrets()
    old, new = (secrets.add("master key", key) for key in token.master_keys(data / "master.key"))
    secrets.add("wrapping key", token.key)
    secrets.add_spelling("PIN", "raw", PIN.encode())

    def found():
        return {(one.name, one.is_locked) for one in secrets.find(server)}

    seconds_until(lambda: found() == {(old, True), (new, True)})
    assert "softhsm" not in Path(f"/proc/{server.process.pid}/maps").read_text()
    drop_old_keys(data / "master.key")
    seconds_until(lambda: found() == {(new, True)})


def test_the_guides_commands_work(tmp_path):
    need_softhsm()
    text = (ROOT / "docs/hsm.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    # The reader waits for each server, which here has sockets of its own.
    start = """
        trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
        exec 2>&1
        export ECSM_TARGET=unix:grpc
    """
    serve = r""": >log; \1 --listen=unix:grpc --metrics_listen=unix:metrics 2>>log &
        until grep -q 'listening on' log; do kill -0 $! || { cat log; exit 1; }; sleep 0.05; done"""
    script = re.sub(r"^(ecsmd .*) &$", serve, script, flags=re.M)
    # A busy machine may need longer than a rotation waits.
    again = r"for _ in $(seq 10); do \1 && break; done"
    script = re.sub(r"^(ecsm-admin rotate-master-key \S+)", again, script, flags=re.M)
    variables = {k: v for k, v in os.environ.items() if not k.startswith("ECSM_")} | {
        "PATH": f"{Path(sys.executable).parent}:{ECSMD.parent}:{SYSTEM_PATH}",
        "PYTHONPATH": str(ROOT / "clients/python/src"),
        "XDG_DATA_HOME": str(tmp_path / "readers-own"),
    }
    command = ["bash", "-euo", "pipefail", "-c", start + script]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert not (tmp_path / "readers-own").exists()
    promises = re.findall(r"# prints: (.*)", text)
    assert promises and re.search(".*".join(map(re.escape, promises)), done.stdout, re.S), (
        done.stdout
    )
