"""No caller can take the server from the rest, with a credential or without one.

Each test aims one load at a server with default limits. A well-behaved caller must still be served,
health must say so, every refusal must be clear and counted, and memory must stay within the formula
of docs/operations.md.
"""

import gzip
import resource
import signal
import time

import grpc
import pytest

from ecsm.v1 import crypto_service_pb2 as api
from harness.key_api import Api, audit_lines, code_of
from harness.neighbours import CRYPTO, NOISES, NOISY, QUIET, sign_request, write_open_policy
from harness.policy import EVERYTHING, as_, write_policy
from harness.raw_grpc import Crowd, Request, burst, framed
from harness.server_load import wait_until
from harness.siege import MIB, Besieged, check_answer, predicted_mib

pytestmark = pytest.mark.timeout(180)

HEALTH = "/grpc.health.v1.Health/"
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


@pytest.fixture
def besiege(tmp_path):
    started = []

    def start(*flags, **options):
        started.append(Besieged(tmp_path, *flags, **options))
        return started[-1]

    yield start
    for own in started:
        own.end()


@pytest.fixture
def crowd():
    with Crowd() as running:
        yield running


def need_descriptors(count):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < count + 1000:
        pytest.skip(f"this needs {count + 1000} descriptors, and a process may have {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def has_stalled(crowd):
    """Or has sent twice what the server may hold. A slow machine can only make it true early."""
    return time.monotonic() - crowd.last_upload > 0.3 or crowd.uploaded > 2 * predicted_mib() * MIB


def wait_until_stalled(crowd):
    wait_until(lambda: has_stalled(crowd))


def bomb(path, token=None):
    """4 KB that inflate to nearly 4 MiB."""
    inflated = sign_request(4 * MIB - 100).SerializeToString()
    body = framed(gzip.compress(inflated), compressed=True)
    return Request(path, body, token, (("grpc-encoding", "gzip"),))


def test_compressed_requests_without_a_token_are_denied_unread(besiege, crowd):
    own = besiege()
    crowd.connect(own.target, [bomb(CRYPTO + "Sign")] * 1500)
    wait_until(lambda: crowd.ended().total() == 1500 or crowd.disconnected)
    own.kept_its_memory()
    assert {end.code for end in crowd.ended()} == {"UNAUTHENTICATED"}
    own.refused_clearly(crowd)
    own.serves_a_newcomer()


@pytest.mark.parametrize(
    ("port", "path", "token"),
    [
        ("target", CRYPTO + "Sign", NOISY),
        ("target", CRYPTO + "Stream", NOISY),
        ("target", HEALTH + "Check", None),
        ("target", REFLECTION, None),
        ("probes", HEALTH + "Check", None),
    ],
)
def test_compressed_requests_that_may_be_read_are_inflated_few_at_a_time(
    besiege, crowd, port, path, token
):
    own = besiege()
    crowd.connect(getattr(own, port), [bomb(path, token)] * 150)
    own.serves_a_newcomer()
    wait_until(lambda: crowd.ended().total() == 150)
    own.kept_its_memory()


def test_an_honest_compressed_request_is_served(besiege):
    own, request = besiege(policy=False), sign_request(MIB)
    answer = own.crypto.Sign(request, compression=grpc.Compression.Gzip)
    check_answer(request, answer)


def test_ten_thousand_idle_channels_leave_room_for_more(besiege, crowd):
    need_descriptors(10_000)
    own = besiege()
    one_call = [Request(CRYPTO + "GetCapabilities", framed(b""), NOISY)]
    for opened in range(500, 10_001, 500):
        for _ in range(500):
            crowd.connect(own.target, one_call)
        wait_until(lambda: crowd.ended().total() == opened or crowd.disconnected)  # noqa: B023
        assert not crowd.disconnected, f"with {opened} connections"
        if opened in (3500, 10_000):
            own.serves_a_newcomer()
            own.kept_its_memory(opened)
    assert crowd.answered == 10_000


@pytest.mark.parametrize(
    ("flags", "prefix"),
    [(["--max_connections=200"], []), ([], ["prlimit", "--nofile=512"])],
    ids=["the flag", "few descriptors"],
)
def test_past_the_limit_on_connections_the_heaviest_source_loses_some(
    besiege, crowd, flags, prefix
):
    need_descriptors(800)
    own = besiege(*flags, prefix=prefix)
    with Crowd() as modest:
        modest.connect(own.target, [Request(CRYPTO + "GetCapabilities", framed(b""), QUIET)])
        wait_until(lambda: modest.answered)
        for _ in range(800):
            crowd.connect(own.target, source="127.0.0.2")
        wait_until(lambda: crowd.disconnected >= 800 - 512)
        own.serves_a_newcomer()
        assert not modest.disconnected
    assert own.refusals() >= 800 - 512


@pytest.mark.parametrize("silent", [False, True], ids=["greeting", "silent"])
def test_idle_connections_do_not_lock_out_the_probes(besiege, crowd, silent):
    need_descriptors(2000)
    own = besiege()
    for _ in range(2000):
        crowd.connect(own.probes, silent=silent)
    wait_until_stalled(crowd)
    own.serves_a_newcomer()
    disconnected = crowd.disconnected
    assert own.refusals() >= disconnected
    own.kept_its_memory()


@pytest.mark.parametrize(
    ("path", "token", "connections"),
    [
        (CRYPTO + "Sign", NOISY, 1),
        (CRYPTO + "Sign", NOISY, 100),
        (CRYPTO + "Sign", None, 1),
        (CRYPTO + "Stream", NOISY, 1),
        (CRYPTO + "Stream", NOISY, 100),
        (HEALTH + "Check", None, 100),
        (REFLECTION, None, 100),
    ],
)
def test_stalled_uploads_lock_nobody_out(besiege, crowd, path, token, connections):
    own = besiege()
    all_but_a_byte = Request(path, framed(bytes(4 * MIB))[:-1], token, close=False)
    for _ in range(connections):
        crowd.connect(own.target, [all_but_a_byte] * max(40 // connections, 1))
    wait_until_stalled(crowd)
    own.serves_a_newcomer()
    own.refused_clearly(crowd)
    own.kept_its_memory(connections)


def test_stalled_uploads_lock_nobody_out_where_all_are_one_identity(besiege, crowd):
    own = besiege(policy=False)
    stalled = Request(CRYPTO + "Sign", framed(bytes(4 * MIB))[:-1], close=False)
    crowd.connect(own.target, [stalled] * 40)
    wait_until_stalled(crowd)
    own.serves_a_newcomer()
    own.refused_clearly(crowd)
    own.kept_its_memory()


@pytest.mark.parametrize("size", [1000, MIB])
def test_streams_that_never_read_lock_nobody_out(besiege, crowd, size):
    own = besiege()
    message = api.StreamRequest(operation={"sign": sign_request(size)}).SerializeToString()
    body = framed(message) * (MIB // size)
    endless = Request(CRYPTO + "Stream", body, NOISY, endless=True)
    crowd.connect(own.target, [endless] * 40, reads=False)
    wait_until_stalled(crowd)
    own.serves_a_newcomer()
    own.refused_clearly(crowd)
    own.kept_its_memory()


@pytest.mark.parametrize(("port", "connections"), [("target", 1), ("target", 12), ("probes", 12)])
def test_twelve_thousand_health_watches_lock_nobody_out(besiege, crowd, port, connections):
    own = besiege()
    watches = [Request(HEALTH + "Watch", framed(b""))] * (12_000 // connections)
    for _ in range(connections):
        crowd.connect(getattr(own, port), watches)
    wait_until(lambda: crowd.answered)
    wait_until_stalled(crowd)
    own.serves_a_newcomer()
    own.refused_clearly(crowd)
    own.kept_its_memory(connections)


def test_each_of_five_thousand_calls_at_once_is_answered_or_refused_in_words(besiege, crowd):
    own = besiege()
    call = Request(CRYPTO + "Sign", framed(sign_request().SerializeToString()), NOISY)
    for _ in range(5):
        crowd.connect(own.target, [call] * 1000)
    wait_until(lambda: crowd.ended().total() == 5000)
    own.refused_clearly(crowd)
    assert crowd.answered == own.metric("ecsm_operations_total", code="OK") > 0
    assert crowd.answered + own.refusals() == 5000
    own.kept_its_memory()


@pytest.mark.parametrize(
    ("connections", "calls", "cancels"), [(30, 2000, False), (20, 12_000, True)]
)
def test_bursts_of_calls_without_a_token_do_not_pile_up(besiege, connections, calls, cancels):
    own = besiege()
    if cancels and 'grpc="1.51.' in own.metrics():
        pytest.skip("gRPC 1.51 has no defence against a flood of cancellations")
    call = Request(CRYPTO + "Sign", framed(b""))
    links = burst(own.target, connections, calls, call, cancels=cancels)
    counts = [0]
    while len(counts) < 3 or counts[-1] > counts[-2]:
        time.sleep(0.3)
        counts.append(own.refusals())
    own.serves_a_newcomer()
    own.kept_its_memory(len(links))
    assert cancels or own.refusals() > 0
    for link in links:
        link.close()


@pytest.mark.parametrize("noise", NOISES)
def test_a_quiet_identity_has_nothing_refused_beside_a_noisy_one(besiege, crowd, noise):
    own = besiege("--backend=portable")
    NOISES[noise](crowd, own)
    wait_until(lambda: own.refusals() or has_stalled(crowd) or crowd.answered > 200)
    quiet, request = Api(own.channel, QUIET), sign_request()
    for _ in range(10):
        calls = [
            quiet.start("Sign", private_key=request.private_key, message=b"") for _ in range(16)
        ]
        assert all(call.result().signature for call in calls)
        results = quiet.Batch(operations=[{"sign": request}] * 32).results
        assert all(result.sign.signature for result in results)
    own.serves_a_newcomer()
    own.refused_clearly(crowd)
    own.kept_its_memory()


def test_a_storm_of_retries_is_slowed_while_another_identity_calls(start_server, crowd, tmp_path):
    limited = EVERYTHING | {"rate_limit": {"per_second": 0.001}}
    own = start_server(write_policy(tmp_path / "policy", {"noisy": limited, "quiet": EVERYTHING}))
    call = Request(CRYPTO + "Sign", framed(sign_request().SerializeToString()), NOISY, again=True)
    start = time.monotonic()
    as_(own, "quiet").GetCapabilities()
    crowd.connect(own.target, [call] * 20)
    wait_until(lambda: as_(own, "quiet").GetCapabilities() and crowd.ended().total() > 400)
    # A second has 100 prompt refusals, and at most one for each call and each tick besides.
    assert crowd.ended().total() <= 160 * (time.monotonic() - start + 1)
    assert {end.code for end in crowd.ended()} == {"OK", "RESOURCE_EXHAUSTED"}
    assert own.stop() == 0


def test_large_uploads_cannot_hide_behind_small_ones(besiege, crowd):
    own = besiege()
    small = Request(CRYPTO + "Sign", framed(bytes(32))[:-1], NOISY, close=False, again=True)
    crowd.connect(own.target, [small] * 1000)
    large = Request(CRYPTO + "Sign", framed(bytes(4 * MIB))[:-1], NOISY, close=False)
    for _ in range(150):
        crowd.connect(own.target, [large])
    wait_until(lambda: own.metric("ecsm_refusals_total", reason="memory"))
    wait_until(lambda: has_stalled(crowd) or crowd.uploaded > 140 * 4 * MIB)
    own.serves_a_newcomer()
    own.kept_its_memory(151)


def test_many_loads_at_once_stay_within_the_formula(besiege, crowd):
    own = besiege()
    stalled = Request(CRYPTO + "Sign", framed(bytes(4 * MIB))[:-1], NOISY, close=False)
    for _ in range(12):
        crowd.connect(own.target, [Request(HEALTH + "Watch", framed(b""))] * 250 + [stalled] * 4)
    for start in NOISES.values():
        start(crowd, own)
    wait_until(lambda: own.metric("ecsm_refusals_total", reason="memory") or has_stalled(crowd))
    own.serves_a_newcomer()
    own.refused_clearly(crowd)
    own.kept_its_memory(30)


def test_sighup_reloads_the_policy_and_reopens_the_audit_log_and_drops_no_call(besiege, tmp_path):
    audit_file = tmp_path / "audit.log"
    own = besiege(f"--audit_file={audit_file}")
    slow = {"sign": sign_request(curve="CURVE_B571", width=72)}
    in_flight = Api(own.channel, QUIET).start("Batch", operations=[slow] * 4096)
    wait_until(lambda: own.metric("ecsm_queue_operations") or in_flight.done())
    audit_file.rename(tmp_path / "audit.old")
    write_open_policy(tmp_path / "policy.yaml", "newcomer")
    own.process.send_signal(signal.SIGHUP)

    assert all(result.sign.signature for result in in_flight.result().results)
    newcomer = as_(own, "newcomer")
    wait_until(lambda: code_of(newcomer.GetCapabilities) == "OK")
    newcomer.create("after")
    assert "after" in [line.get("key") for line in audit_lines(audit_file.read_text())]
    assert own.stop() == 0
