"""The records of access counters, batches of faults, GPUs without peers and silent evictions."""

from collections import Counter

import pytest
from driver_cases import DRIVER_CASES, record_case
from harness import dump
from simulated import PAGE_SIZES

KIB, MIB = 1 << 10, 1 << 20
HTOD, DTOH = 1, 2
USER, FAULT, DRIVER_PREFETCH, EVICTION, COUNTERS = 1, 2, 3, 4, 5
# A block is fetched once 17 of its 32 parts of 64 KiB have been used.
FETCH = [(HTOD, COUNTERS, MIB + 64 * KIB), (HTOD, DRIVER_PREFETCH, MIB - 64 * KIB)]


def events(recording, *kinds):
    return sorted(dump(recording.log, *kinds), key=lambda event: event["time"])


def moves(migrations):
    return [(event["direction"], event["cause"], event["bytes"]) for event in migrations]


def moved_bytes(recording):
    total = Counter()
    for direction, _, size in moves(events(recording, "migration")):
        total[direction] += size
    return total


def end_of(event):
    return event["time"] + event["duration"]


@pytest.mark.parametrize("page_size", PAGE_SIZES)
@pytest.mark.parametrize("case, arrivals", [("counters", 6), ("counters_once", 1)])
def test_access_counters_fetch_blocks_inside_kernels_without_a_fault(case, arrivals, page_size):
    recording = record_case(case, env={"SIM_PAGE_SIZE": page_size})
    inwards = [event for event in events(recording, "migration") if event["direction"] == HTOD]
    assert moves(inwards) == FETCH * 2 * arrivals
    assert moved_bytes(recording)[DTOH] == (arrivals - 1) * 4 * MIB
    assert events(recording, "gpu_fault") == []
    kernels = events(recording, "operation")
    for move in inwards:
        assert any(k["time"] < move["time"] and end_of(move) < end_of(k) for k in kernels)


def test_without_access_counters_a_mapped_page_stays():
    assert moved_bytes(record_case("counters", env={"SIM_ACCESS_COUNTERS": 0})) == {}


def test_access_counters_fetch_evicted_blocks_and_evict_others():
    recording = record_case("counters_evict")
    last_fault = max(map(end_of, events(recording, "gpu_fault")))
    later = [event for event in events(recording, "migration") if event["time"] > last_fault]
    assert moves(later) == [(DTOH, EVICTION, 2 * MIB), *FETCH] * 6 * 3


def test_access_counters_leave_pages_that_prefer_the_host():
    recording = record_case("counters_evict", "--fixed")
    assert moved_bytes(recording) == {HTOD: 6 * MIB}


@pytest.mark.parametrize("page_size", PAGE_SIZES)
def test_the_pages_of_a_batch_are_throttled_together_until_they_are_pinned(page_size):
    recording = record_case("throttled_together", env={"SIM_PAGE_SIZE": page_size})
    pages = 256 * KIB // page_size
    throttles = events(recording, "throttling")
    assert [*Counter((e["time"], e["duration"]) for e in throttles).values()] == [pages] * 10
    assert [*Counter(event["address"] for event in throttles).values()] == [10] * pages
    assert len(events(recording, "thrashing")) == pages
    assert [event["bytes"] for event in events(recording, "remote_map")] == [256 * KIB]


def test_without_peer_access_pages_go_through_the_host_which_never_faults():
    recording = record_case("staged")
    assert events(recording, "cpu_fault") == []
    assert moved_bytes(recording) == {DTOH: 11 * 2 * MIB, HTOD: 11 * 2 * MIB}
    migrations = events(recording, "migration")
    outwards, inwards = ([m for m in migrations if m["direction"] == way] for way in (DTOH, HTOD))
    for out, back in zip(outwards, inwards, strict=True):
        assert all(out[key] == back[key] for key in ("address", "bytes", "cause"))
        assert out["cause"] in (FAULT, DRIVER_PREFETCH)
        assert out["device"] != back["device"] and end_of(out) <= back["time"]


@pytest.mark.parametrize(
    "case, causes",
    [("read_mostly_evict", {FAULT, DRIVER_PREFETCH}), ("read_mostly_prefetch", {USER})],
)
def test_read_mostly_pages_arrive_again_with_no_record_of_their_eviction(case, causes):
    recording = record_case(case)
    assert moved_bytes(recording) == {HTOD: 4 * 12 * MIB}
    assert {event["cause"] for event in events(recording, "migration")} == causes
    assert events(recording, "remote_map") == []


@pytest.mark.parametrize("case", sorted(DRIVER_CASES.keys() - {"staged"}))
def test_the_fixed_workload_moves_nothing_back_and_nothing_twice(case):
    migrations = events(record_case(case, "--fixed"), "migration")
    assert all(event["direction"] == HTOD for event in migrations)
    assert len({event["address"] for event in migrations}) == len(migrations)
