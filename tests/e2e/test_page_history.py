"""History belongs to addresses and devices, and ends only with a free or a discard."""

import pytest
from harness import report, text_report
from logs import BASE, DTOH, HTOD, KIB, MIB, MS, US, WRITE, Log

DISCARD = 3


def found(log, tmp_path):
    return {(f["id"], f["allocation"]): f for f in report(log.save(tmp_path))["findings"]}


def piece(log, time, address, size, name):
    log.add(time, "piece", address=address, bytes=size, name=log.string(name), source=1)


def test_a_copy_to_each_of_two_gpus_counts_twice(tmp_path):
    log = Log()
    log.allocate(0, BASE, 2 * MIB, "table")
    for device in range(2):
        log.migrate((1 + device) * MS, HTOD, BASE, 2 * MIB, device=device)
    assert "moves 4 MiB" in found(log, tmp_path)["demand-migration", "table"]["evidence"]


@pytest.mark.parametrize("between, trips", [(None, 5), ("free", 2), ("discard", 2)])
def test_only_a_free_or_a_discard_ends_the_history(between, trips, tmp_path):
    log = Log()
    log.allocate(0, BASE, 64 * KIB, "a")
    end = log.bounce(MS, BASE, 64 * KIB, 2)
    log.migrate(end, DTOH, BASE, 64 * KIB)
    if between == "free":
        log.free(end + US, BASE)
        log.allocate(end + 2 * US, BASE, 64 * KIB, "a")
    elif between:
        log.add(end + US, "call", thread=1, kind=DISCARD, address=BASE, bytes=64 * KIB)
    log.bounce(end + MS, BASE, 64 * KIB, 2)
    assert report(log.save(tmp_path))["totals"]["round_trips"] == trips


def test_pieces_too_small_for_a_finding_leave_it_to_the_pool(tmp_path):
    log = Log()
    log.allocate(0, BASE, 2 * MIB, "pool")
    for step in range(20):
        piece(log, (step + 1) * MS - 1, BASE + step * 4 * KIB, 4 * KIB, f"part{step}")
    for step in range(20):
        log.migrate(30 * MS + step * US, HTOD, BASE + step * 100 * KIB, 100 * KIB)
    assert list(found(log, tmp_path)) == [("demand-migration", "pool")]


def test_first_touch_of_named_pieces_is_still_found(tmp_path):
    log = Log()
    log.allocate(0, BASE, 8 * MIB, "pool")
    log.kernel(MS, MS, 9 * MS, "fill")
    for index in range(64):
        piece(log, US, BASE + index * 128 * KIB, 128 * KIB, "cell")
        log.gpu_fault(MS + index * 100 * US, 90 * US, BASE + index * 128 * KIB)
    finding = found(log, tmp_path)["gpu-first-touch", "cell"]
    assert "up to 8 MiB" in finding["evidence"]
    assert "One call for the part of pool that holds these 64 pieces" in finding["advice"]


def test_a_threshold_is_for_the_sum_of_a_call_path(tmp_path):
    log = Log()
    stack = log.stack(("main", "app.cu", 9))
    for index in range(8):
        log.allocate(0, BASE + index * 64 * KIB, 64 * KIB, "block", stack=stack)
        log.migrate(MS + index * US, HTOD, BASE + index * 64 * KIB, 64 * KIB)
    assert list(found(log, tmp_path)) == [("demand-migration", "block")]


@pytest.mark.parametrize("are_pieces", [False, True])
def test_nobody_is_said_to_touch_an_array_on_a_shared_page(are_pieces, tmp_path):
    log = Log()
    if are_pieces:
        log.allocate(0, BASE, MIB, "pool")
    for name, offset, size in (("table", 0, 3 * KIB), ("flag", 3 * KIB, 4)):
        if are_pieces:
            piece(log, 1, BASE + offset, size, name)
        else:
            log.allocate(0, BASE + offset, size, name)
    log.bounce(MS, BASE, 4 * KIB, 5, host_access=WRITE)
    evidence = found(log, tmp_path)["ping-pong" if are_pieces else "false-sharing", "table"][
        "evidence"
    ]
    assert "The GPU faults on or beside it in step" in evidence
    assert "writes" not in evidence
    assert ("other pieces of its pool: flag" in evidence) == are_pieces


def test_figures_survive_more_live_allocations_than_stay_unpacked(tmp_path):
    log, count = Log(), 5000
    for index in range(count):
        log.allocate(0, BASE + index * 4 * KIB, 4 * KIB, "cell")
        for turn, direction in enumerate((HTOD, DTOH, HTOD)):
            log.migrate(
                (turn * count + index + 1) * 10 * US, direction, BASE + index * 4 * KIB, 4 * KIB
            )
    (row,) = report(log.save(tmp_path))["rows"]
    assert (row["htod_count"], row["dtoh_count"], row["round_trips"]) == (2 * count, count, 1)
    assert row["copy_ns"] == 3 * count * US


@pytest.mark.parametrize("is_piece", [False, True])
def test_a_piece_is_not_added_to_its_pool(is_piece, tmp_path):
    log = Log()
    log.allocate(0, BASE, (8 if is_piece else 6) * MIB, "pool")
    if is_piece:
        piece(log, US, BASE + 6 * MIB, 2 * MIB, "cell")
    else:
        log.allocate(US, BASE + 6 * MIB, 2 * MIB, "cell")
    log.kernel(MS, MS, 9 * MS, "fill")
    for index in range(64):
        log.gpu_fault(MS + index * 100 * US, 90 * US, BASE + index * 128 * KIB)
    text = " ".join(text_report(log.save(tmp_path)).split())
    assert "1. 2 arrays are first touched" in text and "pages for up to 8 MiB" in text
