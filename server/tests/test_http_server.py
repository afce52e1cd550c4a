"""The HTTP listeners of metrics and key sets, under clients that are large, slow, many or odd."""

import contextlib
import http.client
import signal
import subprocess
import threading

import pytest

from harness.ecsmd import ECSMD, dial
from harness.key_api import Api, seconds_until

MIB = 1 << 20


@pytest.fixture
def own(start_server):
    return start_server("--jwks_listen=127.0.0.1:0")


def address_of(server, listener):
    if listener == "metrics":
        return server.metrics_address
    return server.wait_for_log(r"published keys on http://([^/]+)")[1]


def answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read().decode()


def ask(address, request):
    with dial(address) as connection:
        connection.sendall(request)
        return answer(connection)


@contextlib.contextmanager
def trickling(address, clients):
    """Clients that each send another byte of a header five times a second."""
    connections = [dial(address) for _ in range(clients)]
    for connection in connections:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nSlow: ")
    done = threading.Event()

    def trickle():
        while not done.wait(0.2):
            for connection in connections:
                with contextlib.suppress(OSError):
                    connection.send(b"x")

    thread = threading.Thread(target=trickle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for connection in connections:
            connection.close()


@pytest.mark.parametrize("listener", ["metrics", "jwks"])
def test_a_huge_request_takes_no_memory(own, listener):
    before = own.resident_mib(peak=True)
    for start in [
        b"POST /metrics HTTP/1.1\r\nContent-Length: 2000000000\r\n\r\n",
        b"POST /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n7fffffff\r\n",
        b"GET /metrics HTTP/1.1\r\nLong: ",
    ]:
        with dial(address_of(own, listener)) as connection:
            with contextlib.suppress(OSError):
                connection.sendall(start)
                for _ in range(96):
                    connection.sendall(bytes(MIB))
            assert own.resident_mib(peak=True) < before + 32
    assert own.metric("ecsm_http_refusals_total", listener=listener, reason="body") == 2
    assert own.metric("ecsm_http_refusals_total", listener=listener, reason="header") == 1


def test_slow_clients_hold_up_neither_health_nor_shutdown(own):
    with trickling(own.metrics_address, 12):
        assert own.http_get("/healthz") == "SERVING\n"
        seconds_until(lambda: own.metric("ecsm_http_connections", listener="metrics") > 12)
        assert own.stop() == 0


def test_a_burst_of_key_set_fetches_waits_in_the_kernel(own):
    """While the server accepts nothing, a short backlog would leave the later ones unconnected."""
    Api(own.channel).create("a", publish=True)
    address = address_of(own, "jwks")
    own.process.send_signal(signal.SIGSTOP)
    with contextlib.ExitStack() as stack:
        try:
            burst = [stack.enter_context(dial(address)) for _ in range(100)]
        finally:
            own.process.send_signal(signal.SIGCONT)
        for connection in burst:
            connection.sendall(b"GET /v1/keys/a/jwks.json HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert {answer(connection)[0] for connection in burst} == {200}


def test_idle_connections_make_way_for_a_probe(own):
    with contextlib.ExitStack() as stack:
        bystander = stack.enter_context(dial(own.metrics_address, source="127.0.0.2"))
        for _ in range(600):
            stack.enter_context(dial(own.metrics_address, source="127.0.0.3"))
        assert own.http_get("/healthz") == "SERVING\n"
        assert own.metric("ecsm_http_refusals_total", reason="connections") >= 600 - 512
        bystander.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert answer(bystander) == (200, "SERVING\n")


@pytest.mark.parametrize(
    ("request_text", "status", "part"),
    [
        ("GET /healthz HTTP/1.1\r\nHost: LocalHost:1\r\n\r\n", 200, "SERVING"),
        ("GET /healthz?x=1 HTTP/1.1\r\nHost: [::1]:1\r\n\r\n", 200, "SERVING"),
        ("GET /healthz HTTP/1.0\r\n\r\n", 200, "SERVING"),
        ("GET /metrics HTTP/1.1\r\nHost: page.example\r\n\r\n", 421, "Host must be"),
        ("GET /metrics HTTP/1.1\r\nHost: 127.0.0.1.example\r\n\r\n", 421, "Host must be"),
        ("GET /metrics HTTP/1.1\r\nHost: localhost\r\nHost: b\r\n\r\n", 400, "more than one"),
        ("LIST /healthz HTTP/1.1\r\n\r\n", 405, "GET and HEAD"),
        ("GET /other HTTP/1.1\r\n\r\n", 404, "no such page"),
        ("GET /%zz HTTP/1.1\r\n\r\n", 400, "hexadecimal"),
        ("GET /healthz HTTP/1.1\n\n", 400, "CR LF"),
        ("GET /healthz HTTP/1.1\r\n" + "a: b\r\n" * 101 + "\r\n", 431, "100 fields"),
        ("GET /healthz HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 501, "chunked"),
        ("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "gRPC"),
        ("\x16\x03\x01", 400, "TLS"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_request_gets_its_answer_or_its_cause(server, request_text, status, part):
    got, text = ask(server.metrics_address, request_text.encode())
    assert (got, part in text) == (status, True), text


def test_a_connection_is_kept_and_head_has_no_body(server):
    with contextlib.closing(http.client.HTTPConnection(server.metrics_address)) as connection:
        connection.connect()
        first = connection.sock
        for method, body in [("HEAD", b""), ("GET", b"SERVING\n")]:
            connection.request(method, "/healthz")
            assert connection.getresponse().read() == body
        assert connection.sock is first


def test_metrics_and_the_health_check_on_a_unix_socket(start_server, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "metrics"
    flag = f"--metrics_listen=unix:{path}"
    server = start_server(flag)
    assert "ecsm_http_connections" in server.metrics()
    assert subprocess.run([ECSMD, "--health_check", flag]).returncode == 0
    assert server.stop() == 0
    assert not path.exists()
    assert subprocess.run([ECSMD, "--health_check", flag], capture_output=True).returncode == 1
