"""What `make bench` writes into the docs, from made-up timings."""

import pytest

from core.bench.publish import tables
from core.bench.publish.comparisons import Comparison
from core.bench.publish.page import section, with_section
from core.bench.publish.results import AWS_LC, CRYPTO_MB, ONE_THREAD, TWO_THREADS, Results

USUAL = {"curve": "P-256", "operation": "ecdh", "library": "ecsm", "backend": "adx"}
USUAL |= {"strategy": "sequential", "variant": "", "threads": 1, "batch": 1, "modelled": False}


def timing(micros, **changes):
    return USUAL | {"micros": micros, "rounds": [micros], "spread": 0.02} | changes


def results_of(*timings, backend="avx2"):
    machine = {"processor": "Some CPU", "cpus": 2, "compiler": "14", "backend": backend}
    return Results(machine | {"peers": {"AWS-LC": "1", "crypto_mb": "2"}, "results": timings})


def ratios(results, ours=ONE_THREAD, against=AWS_LC):
    return tables.ratio_row(results, Comparison(ours, against, ["P-256"], ["ecdh", "sign"]))[-1]


def test_a_ratio_uses_our_fastest_method_for_the_same_job():
    results = results_of(
        timing(60, library="AWS-LC"),
        timing(90, backend="portable"),
        timing(50),
        timing(10, variant="cached_key"),
        timing(10, batch=64),
        timing(10, threads=2),
    )
    assert ratios(results) == "1.20"


def test_a_narrow_loss_is_not_rounded_up():
    results = results_of(
        timing(999, library="AWS-LC"),
        timing(1000),
        timing(20, library="AWS-LC", operation="sign"),
        timing(10, operation="sign"),
    )
    assert ratios(results) == "0.99 to 2.00"


def test_neither_a_model_nor_an_absent_peer_gives_a_ratio():
    results = results_of(
        timing(60, library="AWS-LC"), timing(5), timing(3, threads=2, modelled=True)
    )
    assert ratios(results, ours=TWO_THREADS) == "not measured"
    assert ratios(results, against=CRYPTO_MB) == "not measured"


def test_a_model_keeps_its_label_and_an_idle_peer_is_not_credited():
    text = section(
        results_of(
            timing(60, library="AWS-LC"),
            timing(50),
            timing(20, threads=4, strategy="partition", modelled=True),
        )
    )
    assert "| Curve | sequential, 1 | partition, 4 (model) |" in text
    assert "| P-256 | 1.00 | 2.50 |" in text
    assert "| Curve | Operation | one thread | `adx` | AWS-LC | spread |" in text
    assert "| P-256 | ECDH | 50.0 | 50.0 | 60.0 | 2% |" in text
    assert "crypto_mb 2" not in text


def test_unrelated_requests_on_two_cpus_are_shown_but_enter_no_ratio():
    results = results_of(
        timing(50), timing(25, variant="side_by_side", threads=2, batch=2), timing(40, threads=2)
    )
    assert ratios(results, ours=TWO_THREADS, against=ONE_THREAD) == "1.25"
    assert tables.strategies_table(results).endswith("| P-256 | 1.00 | 1.25 | 2.00 |")


def test_rounds_with_whole_cpus_are_chosen_by_the_pair_and_not_by_the_strategy():
    def last_row(pair_rounds):
        results = results_of(
            timing(200, backend="portable", rounds=[200] * 3),
            timing(60, rounds=[60] * 3),
            timing(50, threads=2, rounds=[20, 50, 60]),
            timing(45, variant="side_by_side", threads=2, batch=2, rounds=pair_rounds),
        )
        comparison = Comparison(TWO_THREADS, ONE_THREAD, ["P-256"], ["ecdh"])
        return tables.whole_cpus_table(results, [comparison]).splitlines()[-1]

    assert last_row([45, 30, 20]).endswith("| ECDH | 1.20 | 1 |")
    assert last_row([30, 45, 45]).endswith("| ECDH | 3.00 | 1 |")
    assert last_row([45, 45, 45]).endswith("| ECDH | not measured | 0 |")


@pytest.mark.parametrize("backend", ["avx2", "ifma"])
def test_one_request_across_lanes_is_shown_beside_adx_even_when_slower(backend):
    results = results_of(timing(50), timing(55, backend=backend), backend=backend)
    heading, _, row = tables.times_table(results, ["P-256"]).splitlines()
    assert heading == f"| Curve | Operation | one thread | `{backend}` | `adx` | spread |"
    assert row == "| P-256 | ECDH | 50.0 | 55.0 | 50.0 | 2% |"


def test_a_run_replaces_only_its_own_back_end():
    page = with_section(with_section("Intro\n", "avx2", "old"), "ifma", "other")
    assert with_section(page, "avx2", r"new \1") == page.replace("old", r"new \1")


def test_a_page_that_lost_a_marker_is_refused():
    with pytest.raises(ValueError, match="end: avx2"):
        with_section("<!-- make bench: avx2 -->\nprose", "avx2", "new")
