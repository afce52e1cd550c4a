"""Clients in forked children, and in event loops that they were not made in."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from proxy import Proxy

import ecsm

FORKING = """
import asyncio, faulthandler, os, sys, threading, time, ecsm

target, busy, forks = sys.argv[1], sys.argv[2], int(sys.argv[3])
client, async_client = ecsm.Client(target), ecsm.AsyncClient(target)
key, stop, failures = client.generate_key("P-256").private_key, threading.Event(), []

async def tasks():
    await asyncio.gather(*(async_client.sign(key, b"") for _ in range(10)))

def repeat():
    try:
        while not stop.is_set():
            if busy == "threads":
                client.sign(key, b"")
            elif busy == "tasks":
                asyncio.run(tasks())
            else:
                client.sign(key, b"held")
                break
    except Exception as error:
        failures.append(error)

threads = [threading.Thread(target=repeat) for _ in range(4 if busy == "threads" else 1)]
for thread in threads:
    thread.start()
if busy == "held":
    input()
for _ in range(forks):
    time.sleep(0.005)
    if not (child := os.fork()):
        faulthandler.dump_traceback_later(40, exit=True)
        signed = client.sign(key, b""), asyncio.run(tasks()), ecsm.Client(target).sign(key, b"")
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
stop.set()
for thread in threads:
    thread.join()
assert not failures, failures
"""


@pytest.mark.parametrize("busy", ["threads", "tasks"])
def test_a_child_forked_while_others_sign_can_sign(server, busy):
    subprocess.run([sys.executable, "-c", FORKING, server.target, busy, "20"], check=True)


def test_a_fork_does_not_wait_for_a_slow_call_and_the_call_survives_it(server):
    arrived = threading.Event()

    def hold_once(method, request, context):
        if getattr(request, "message", b"") == b"held" and not arrived.is_set():
            ended = threading.Event()
            context.add_callback(ended.set)
            arrived.set()
            ended.wait(60)

    with Proxy(server.channel, before=hold_once) as proxy:
        command = [sys.executable, "-c", FORKING, proxy.target, "held", "1"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as program:
            assert arrived.wait(60)
            program.communicate(b"\n")
    assert program.returncode == 0
    assert sum(getattr(request, "message", b"") == b"held" for _, request in proxy.seen) == 2


def test_one_async_client_serves_many_loops_in_turn_and_at_once(server):
    client = ecsm.AsyncClient(server.target)

    async def work():
        return await asyncio.gather(*(client.generate_key("P-256") for _ in range(20)))

    with ThreadPoolExecutor(3) as pool:
        rounds = list(pool.map(lambda _: asyncio.run(work()), range(9)))
    assert len({pair.public_key for pairs in rounds for pair in pairs}) == 180


def test_a_closed_client_says_so(server):
    with ecsm.Client(server.target) as client:
        view = client.with_timeout(5)
        view.capabilities()
    with pytest.raises(ValueError, match="closed"):
        view.generate_key("P-256")


APPLICATION = """
import ecsm

signer = ecsm.AsyncJwtSigner(ecsm.AsyncClient(), {name!r})

async def app(scope, receive, send):
    token = await signer.sign({{"sub": "a"}})
    await send({{"type": "http.response.start", "status": 200}})
    await send({{"type": "http.response.body", "body": token.encode()}})
"""


def test_a_client_made_on_import_works_under_uvicorn(server, client, name, tmp_path):
    client.create_key(name)
    (tmp_path / "service.py").write_text(APPLICATION.format(name=name))
    # The module is imported before there is a loop, as by `uvicorn.run(app)` and by gunicorn.
    serve = "import service, sys, uvicorn\n"
    serve += "uvicorn.run(service.app, fd=int(sys.argv[1]), lifespan='off')"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        uvicorn = subprocess.Popen(
            [sys.executable, "-c", serve, str(listener.fileno())],
            cwd=tmp_path,
            env=os.environ | {"ECSM_TARGET": server.target},
            pass_fds=[listener.fileno()],
        )
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            assert all(opener.open(url, timeout=60).read().count(b".") == 2 for _ in range(3))
        finally:
            uvicorn.kill()
            uvicorn.wait()
