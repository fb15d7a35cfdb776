"""Records that are easy to misread are read as the driver means them."""

import re

import pytest
from driver_cases import DRIVER_CASES, record_case
from harness import report
from logs import BASE, MIB, US
from scenes import Scene


def read(name):
    result = report(record_case(name).logs)
    return result, result["totals"], result["problems"][0]


def test_access_counters_complete_round_trips():
    _, totals, problem = read("counters")
    assert totals["round_trips"] >= 3
    assert problem["cause"] == "ping-pong"
    assert problem["bytes"] == totals["htod_bytes"] + totals["dtoh_bytes"]
    assert "access counters" in problem["evidence"]
    assert "GPU faults" not in problem["evidence"]


def test_an_arrival_by_access_counters_is_no_page_fault():
    _, totals, problem = read("counters_once")
    assert problem["bytes"] == totals["htod_bytes"]
    assert "access counters" in problem["evidence"]
    assert "by page faults" not in problem["evidence"]


def test_what_access_counters_evict_has_an_evictor():
    _, totals, problem = read("counters_evict")
    assert problem["cause"] == "oversubscription"
    shares = re.findall(r"(?:archive|state) \((\d+) MiB\)", problem["evidence"])
    assert sum(map(int, shares)) << 20 == totals["bytes_by_cause"]["eviction"]


def test_pages_that_are_throttled_together_wait_once():
    result, totals, problem = read("throttled_together")
    assert problem["cause"] == "thrashing"
    assert totals["throttle_ns"] > result["duration_ns"]
    assert problem["saving"]["gpu_ns"] + problem["saving"]["host_ns"] < result["duration_ns"]


def test_a_move_by_way_of_the_host_is_one_between_gpus():
    _, totals, problem = read("staged")
    assert (problem["cause"], totals["round_trips"]) == ("gpu-bounce", 0)
    assert "no peer access" in problem["evidence"]
    assert "keep-on-gpu" not in [remedy["id"] for remedy in problem["remedies"]]


@pytest.mark.parametrize("name", ["read_mostly_evict", "read_mostly_prefetch"])
def test_read_mostly_pages_that_come_again_were_evicted(name):
    _, totals, problem = read(name)
    assert (problem["cause"], totals["dtoh_bytes"]) == ("oversubscription", 0)


@pytest.mark.parametrize("name", DRIVER_CASES)
def test_none_of_them_passes_for_lost_records(name):
    assert read(name)[0]["coverage"]["complete"]


@pytest.mark.parametrize(("flags", "expected"), [(1, "ping-pong"), (6, "thrashing")])
def test_a_stray_flag_does_not_make_a_whole_block_thrash(flags, expected, tmp_path):
    scene = Scene()
    scene.array("errors", BASE, 2 * MIB)
    scene.gpu("step", (BASE, 2 * MIB))
    scene.take_turns(5, (BASE, 2 * MIB))
    for page in range(flags):
        scene.add(
            scene.pass_time(US), "thrashing", address=BASE + page * 4096, bytes=4096, devices=1
        )
    scene.take_turns(2, (BASE, 2 * MIB))
    assert [finding["id"] for finding in report(scene.save(tmp_path))["findings"]] == [expected]
