"""Each attribution rule, on the smallest log that shows it."""

import pytest
from harness import note_codes, report, text_report
from logs import (
    BASE,
    DRIVER,
    DTOH,
    EVICTION,
    FAULT,
    HTOD,
    KIB,
    MIB,
    MS,
    ON_DEVICE,
    ON_HOST,
    US,
    USER,
    Log,
)
from views import assert_adds_up, with_traffic

KOKKOS, NVTX = 0, 1
KOKKOS_REGION, KOKKOS_KERNEL = 1, 2
PAGE = 4 * KIB


@pytest.fixture
def log():
    return Log()


@pytest.fixture
def figures(log, tmp_path):
    def read(metric, by="allocation", *options):
        result = report("--by", by, *options, log.save(tmp_path))
        assert_adds_up(result)
        rows = with_traffic(result) if by in ("region", "kernel") else result["rows"]
        keys = ("/".join(r[by]) if by == "region" and r[by] else r[by] for r in rows)
        return {key: row[metric] for key, row in zip(keys, rows, strict=True)}

    return read


def piece(log, time, address, size, name, source):
    log.add(time, "piece", address=address, bytes=size, name=log.string(name), source=source)


def test_a_migration_is_split_by_overlap_and_counts_once_in_each_row(log, figures, tmp_path):
    log.allocate(0, BASE, 1000, "a")
    log.allocate(0, BASE + 1024, 2048, "b")
    log.migrate(MS, HTOD, BASE, PAGE, duration=4096)
    assert figures("htod_bytes") == {"a": 1000, "b": 2048, "(unattributed)": 1048}
    assert figures("copy_ns") == {"a": 1343, "b": 2753, "(unattributed)": 0}
    assert set(figures("htod_count").values()) == {1}
    assert report(log.save(tmp_path))["totals"]["htod_count"] == 1
    assert report("--allocation", "a", log.save(tmp_path))["totals"]["htod_count"] == 1


@pytest.mark.parametrize(
    ("time", "owner"),
    [(6 * MS, "old"), (4 * MS, None), (24 * MS, "old"), (26 * MS, None), (36 * MS, "new")],
)
def test_an_owner_within_five_milliseconds(log, figures, time, owner):
    log.allocate(10 * MS, BASE, PAGE, "old")
    log.free(20 * MS, BASE)
    log.allocate(40 * MS, BASE, PAGE, "new")
    log.migrate(time, HTOD, BASE, PAGE)
    assert figures("htod_bytes")[owner or "(unattributed)"] == PAGE


def test_a_freed_neighbour_gets_nothing_while_some_owner_lives(log, figures):
    log.allocate(0, BASE, 512, "live")
    log.allocate(0, BASE + 512, 512, "freed")
    log.free(MS, BASE + 512)
    log.migrate(MS + US, HTOD, BASE, PAGE)
    assert figures("htod_bytes") == {"live": 512, "freed": 0, "(unattributed)": PAGE - 512}


def test_a_late_free_does_not_end_the_next_owner_of_its_address(log, figures):
    log.allocate(0, BASE, PAGE, "first", serial=1)
    log.allocate(MS, BASE, PAGE, "second", serial=2)
    log.free(2 * MS, BASE, serial=1)
    log.migrate(50 * MS, HTOD, BASE, PAGE)
    assert figures("htod_bytes") == {"first": 0, "second": PAGE}


@pytest.mark.parametrize("page_size", [4 * KIB, 64 * KIB])
def test_a_fault_goes_to_the_owner_of_most_of_its_page(page_size, tmp_path):
    log = Log(page_size=page_size)
    log.allocate(0, BASE, 3 * KIB, "first")
    log.allocate(0, BASE + 3 * KIB, 32 * KIB, "second")
    log.cpu_fault(MS, BASE)
    rows = report(log.save(tmp_path))["rows"]
    owner = "first" if page_size == 4 * KIB else "second"
    assert [row["allocation"] for row in rows if row["cpu_faults"]] == [owner]


def test_names_apply_to_the_whole_lifetime_in_order_of_rank(log, figures):
    site = log.stack(("main", "src/app.cu", 7), ("cudaMallocManaged", None, 0))
    for index in range(3):
        log.allocate(0, BASE + index * MIB, MIB, stack=site)
        log.migrate(MS, HTOD, BASE + index * MIB, (index + 1) * PAGE)
    log.add(2 * MS, "name", address=BASE + 100, name=log.string("early"))
    log.add(3 * MS, "name", address=BASE + 200, name=log.string("nvtx"))
    piece(log, 4 * MS, BASE, MIB - 128, "outranked", KOKKOS)
    piece(log, 4 * MS, BASE + MIB, MIB - 256, "view", KOKKOS)
    assert figures("htod_bytes") == {"nvtx": PAGE, "view": 2 * PAGE, "src/app.cu:7": 3 * PAGE}
    assert figures("htod_bytes", "allocation", "--allocation", "app.cu:*") == {
        "src/app.cu:7": 3 * PAGE
    }


def test_the_site_skips_cuda_kokkos_and_allocators(log, figures):
    stack = log.stack(
        ("main", "app.cc", 3),
        ("Matrix::Matrix(int)", "matrix.cc", 41),
        ("std::vector<double, Managed<double> >::resize(unsigned long)", None, 0),
        ("Managed<double>::allocate(unsigned long)", "managed.h", 9),
        ("Kokkos::CudaUVMSpace::impl_allocate(char const*) const", None, 0),
        ("cudaError cudaMallocManaged<double>(double**, unsigned long, unsigned int)", None, 0),
        ("some_helper_inside_the_runtime", "x.c", 1),
        ("cuMemAllocManaged", None, 0),
    )
    log.allocate(0, BASE, PAGE, "values", stack=stack)
    assert figures("site") == {"values": "matrix.cc:41"}


def test_pieces_of_a_pool_have_their_own_lifetimes(log, figures):
    log.allocate(0, BASE, 4 * MIB, "pool")
    piece(log, MS, BASE, 64 * KIB, "first", NVTX)
    log.migrate(2 * MS, HTOD, BASE, 128 * KIB)
    log.add(3 * MS, "piece_end", address=BASE, source=NVTX)
    piece(log, 3 * MS, BASE, 16 * KIB, "second", NVTX)
    log.add(4 * MS, "piece_resize", address=BASE, bytes=32 * KIB, source=NVTX)
    piece(log, 4 * MS, BASE + PAGE, 100, "view", KOKKOS)
    log.migrate(5 * MS, HTOD, BASE, 64 * KIB)
    log.cpu_fault(6 * MS, BASE + PAGE)
    expected = {"first": 64 * KIB, "second": 32 * KIB - 100, "view": 100, "pool": 96 * KIB}
    assert figures("htod_bytes") == expected
    assert figures("cpu_faults")["view"] == 1


def test_gpu_work_belongs_to_the_regions_open_at_its_launch(log, figures):
    log.allocate(0, BASE, MIB, "a")
    log.region(MS, 4 * MS, "solve")
    log.region(2 * MS, 3 * MS, "step", kind=KOKKOS_REGION)
    log.region(2 * MS + 1, 2 * MS + 9, "axpy", kind=KOKKOS_KERNEL)
    log.kernel(2 * MS + 5, 60_000 * MS, 60_001 * MS, "_Z6kernelv")
    log.region(59_000 * MS, 61_000 * MS, "later")
    log.gpu_fault(60_000 * MS - 100 * US, 200 * US, BASE)  # stamped before its kernel
    log.migrate(60_000 * MS - 50 * US, HTOD, BASE, PAGE)
    assert figures("htod_bytes", "region") == {"solve/step": PAGE}
    assert figures("gpu_faults", "kernel") == {"axpy": 1}
    assert figures("htod_bytes", "allocation", "--region", "sol*") == {"a": PAGE}
    assert figures("htod_bytes", "allocation", "--region", "later") == {}


def test_overlapping_kernels_are_noted_with_their_bytes(log, figures, tmp_path):
    log.allocate(0, BASE, MIB, "a")
    log.kernel(0, MS, 9 * MS, "_Z4longv")
    log.kernel(0, 2 * MS, 3 * MS, "_Z5shortv")
    log.kernel(0, 4 * MS, 12 * MS, None, kind=1)
    for index, time in enumerate((2.5, 5, 10)):
        log.migrate(int(time * MS), HTOD, BASE, PAGE << index)
    expected = {"short()": PAGE, "long()": 2 * PAGE, "[memset]": 4 * PAGE}
    assert figures("htod_bytes", "kernel") == expected
    assert figures("htod_bytes", "kernel", "--kernel", "[memset]") == {"[memset]": 4 * PAGE}
    assert figures("htod_bytes", "kernel", "--kernel", "short") == {"short()": PAGE}
    coverage = report(log.save(tmp_path))["coverage"]
    assert coverage["complete"]
    assert [(n["code"], "4096 bytes" in n["text"]) for n in coverage["notes"]] == [
        ("ambiguous-kernel", True)
    ]


@pytest.mark.parametrize("skew", [-1800 * US, -20 * US, 40 * US])
def test_migrations_go_with_the_cpu_fault_that_caused_them(log, figures, skew):
    log.allocate(0, BASE, 2 * MIB, "a")
    for index, line in enumerate((10, 20)):
        time, address = 10 * MS + index * 100 * US, BASE + index * 128 * KIB
        log.cpu_fault(time + skew, address, stack=log.stack(("check", "app.c", line)))
        log.migrate(time, DTOH, address, PAGE)
        log.migrate(time + US, DTOH, address + PAGE, (index + 1) * 60 * KIB, DRIVER)
    assert figures("dtoh_bytes", "line") == {"app.c:10": 64 * KIB, "app.c:20": 124 * KIB}


def test_queued_prefetches_each_get_their_own_bytes(log, figures):
    log.allocate(0, BASE, MIB, "a")
    for index, location in enumerate((ON_DEVICE, ON_HOST, ON_DEVICE)):
        stack = log.stack(("main", "app.c", index + 1))
        call = {"address": BASE, "bytes": MIB, "location": location, "stack": stack}
        log.add(MS + 2 * index, "call", thread=1, **call)
        start = (10 + 10 * index) * MS
        log.kernel(MS + 2 * index + 1, start + MS, start + 2 * MS, "k")
        log.migrate(start, HTOD if location == ON_DEVICE else DTOH, BASE, MIB >> index, USER)
    assert figures("htod_bytes", "line") == {"app.c:1": MIB, "app.c:2": 0, "app.c:3": MIB // 4}


def test_stall_is_a_union_shared_by_bytes(log, figures):
    for index, name in enumerate("abc"):
        log.allocate(0, BASE + index * MIB, MIB, name)
    log.gpu_fault(MS, 1000, BASE + 2 * MIB, faults=7)
    log.migrate(MS, HTOD, BASE, PAGE)
    log.migrate(MS + 10, DTOH, BASE + MIB, 2 * PAGE, EVICTION)
    log.gpu_fault(MS + 500, 800, BASE + 2 * MIB)
    log.gpu_fault(MS + 500, 50, BASE, device=1)
    assert figures("gpu_stall_ns") == {"a": 333 + 50, "b": 667, "c": 300}
    assert figures("gpu_faults") == {"a": 1, "b": 0, "c": 8}
    assert figures("gpu_stall_ns", "allocation", "--allocation", "b") == {"b": 667}
    assert figures("gpu_stall_ns", "device") == {0: 1300, 1: 50}


def test_the_time_filter(log, figures):
    log.allocate(0, BASE, MIB, "a")
    log.bounce(1000 * MS, BASE, PAGE, 9)
    assert figures("htod_count", "allocation", "--time", "1.002:1005ms") == {"a": 3}
    assert figures("round_trips", "allocation", "--time", "1.002:1.005") == {"a": 3}
    assert figures("gpu_stall_ns", "allocation", "--time", ":1.001") == {"a": 50 * US}


def test_round_trips_end_with_the_lifetime(log, figures):
    time = 0
    for _ in range(5):
        log.allocate(time, BASE, PAGE, "scratch")
        time = log.bounce(time + 1, BASE, PAGE, 2)
        log.free(time, BASE)
    assert figures("round_trips") == {"scratch": 2}
    assert figures("instances") == {"scratch": 5}


def test_unbalanced_regions_give_a_note_and_a_usable_report(log, figures, tmp_path):
    log.allocate(0, BASE, MIB, "a")
    log.add(MS, "pop", thread=1)
    log.region(2 * MS, None, "open")
    log.cpu_fault(3 * MS, BASE)
    assert figures("cpu_faults", "region") == {"open": 1}
    notes = report(log.save(tmp_path))["coverage"]["notes"]
    assert [note["code"] for note in notes] == ["unbalanced-regions"] * 2


def test_a_region_pushed_for_ever_stays_within_the_nesting_limit(log, tmp_path):
    log.allocate(0, BASE, MIB, "a")
    for index in range(2000):
        log.region(index, None, "leak")
    log.cpu_fault(MS, BASE)
    result = report("--by", "region", log.save(tmp_path))
    assert len(result["rows"][0]["region"]) == 512
    text = text_report("--by", "region", log.save(tmp_path), env={"COLUMNS": "100"})
    assert max(map(len, text.splitlines())) <= 100


def test_ranges_of_different_domains_need_not_nest(log, figures):
    log.allocate(0, BASE, MIB, "a")
    log.region(MS, 3 * MS, "first", domain=1)
    log.region(2 * MS, 5 * MS, "second", domain=2)
    log.add(6 * MS, "range_start", thread=1, id=9, name=log.string("phase"))
    log.kernel(7 * MS, 8 * MS, 9 * MS, "k", thread=2)
    log.add(7 * MS + 1, "range_end", thread=3, id=9)
    for time in (2.5, 4):
        log.migrate(int(time * MS), DTOH, BASE, PAGE)
    log.migrate(8 * MS, HTOD, BASE, PAGE)
    assert figures("copy_ns", "region") == {"first/second": US, "second": US, "phase": US}


def test_a_fault_of_an_unknown_thread_is_only_in_regions_that_all_are_in(log, figures, tmp_path):
    log.allocate(0, BASE, MIB, "a")
    log.region(MS, 9 * MS, "one", thread=1)
    log.cpu_fault(2 * MS, BASE)
    assert note_codes(report(log.save(tmp_path))) == set()
    log.region(3 * MS, 5 * MS, "two", thread=2)
    log.region(7 * MS, 9 * MS, "one", thread=2)
    for time in (4, 6, 8):
        log.cpu_fault(time * MS, BASE)
    assert figures("cpu_faults", "region") == {"one": 2, None: 2}
    assert figures("cpu_faults", "thread") == {1: 1, None: 3}
    assert note_codes(report(log.save(tmp_path))) == {"inferred-thread"}


def test_a_thread_that_has_ended_cannot_have_faulted(log, figures):
    log.allocate(0, BASE, MIB, "a")
    log.region(MS, 9 * MS, "finish")
    log.region(2 * MS, None, "work", thread=2)
    log.add(3 * MS, "thread_end", thread=2)
    log.cpu_fault(4 * MS, BASE)
    assert figures("cpu_faults", "region") == {"finish": 1}


def test_a_finding_names_no_guessed_region(log, tmp_path):
    log.allocate(0, BASE, MIB, "a")
    log.region(0, 90 * MS, "poll_network", thread=2)
    log.bounce(MS, BASE, MIB, 9, stack=log.stack(("check", "app.c", 2)))
    finding = report(log.save(tmp_path))["findings"][0]
    assert "in check (app.c:2)" in finding["evidence"]


def test_what_was_not_measured_is_null(tmp_path):
    log = Log(counters=1 << HTOD | 1 << DTOH)
    log.allocate(0, BASE, MIB, "a")
    row = report(log.save(tmp_path))["rows"][0]
    assert (row["htod_bytes"], row["round_trips"]) == (0, 0)
    assert {row[key] for key in ("dtod_bytes", "cpu_faults", "gpu_stall_ns", "throttle_ns")} == {
        None
    }
    assert text_report(log.save(tmp_path)).splitlines()[-1].split()[-4:] == ["-"] * 4


def test_system_memory_shows_no_zero_that_the_driver_may_not_report(log, figures):
    log.allocate(0, BASE, MIB, "malloc", kind=2)
    log.allocate(0, BASE + MIB, MIB, "other", kind=2)
    assert figures("htod_bytes") == {"malloc": None, "other": None}
    log.migrate(MS, HTOD, BASE, PAGE)
    assert figures("htod_bytes") == {"malloc": PAGE, "other": 0}


def test_a_method_named_allocate_can_be_the_users_own(log, figures):
    for line in (5, 6):
        stack = log.stack(("main", "app.cc", 3), ("Mesh::allocate(int)", "mesh.cc", line))
        log.allocate(0, BASE + line * MIB, PAGE, stack=stack)
    assert set(figures("site")) == {"mesh.cc:5", "mesh.cc:6"}


def test_a_first_touch_long_ago_does_not_get_the_migration_of_a_trailing_fault(log, figures):
    log.allocate(0, BASE, MIB, "a")
    log.cpu_fault(MS, BASE, stack=log.stack(("init", "app.c", 1)))
    log.migrate(1000 * MS, DTOH, BASE, PAGE)
    log.cpu_fault(1000 * MS + 41 * US, BASE, stack=log.stack(("check", "app.c", 2)))
    assert figures("dtoh_bytes", "line") == {"app.c:1": 0, "app.c:2": PAGE}


@pytest.mark.parametrize("called", [9 * MS, 11 * MS])
def test_one_record_for_two_prefetches_whatever_the_skew(log, figures, called):
    for line in (1, 2):
        address, stack = BASE + (line - 1) * PAGE, log.stack(("main", "app.c", line))
        log.allocate(0, address, line * PAGE, f"array{line}")
        log.add(called, "call", address=address, bytes=line * PAGE, location=ON_DEVICE, stack=stack)
    log.migrate(10 * MS, HTOD, BASE, 3 * PAGE, USER)
    assert figures("htod_bytes", "line") == {"app.c:1": PAGE, "app.c:2": 2 * PAGE}


def test_totals_say_when_they_leave_system_memory_out(tmp_path):
    log = Log(features=0b1011111)
    log.allocate(0, BASE, MIB, "malloc", kind=2)
    (note,) = report(log.save(tmp_path))["coverage"]["notes"]
    assert "Totals cover managed memory" in note["text"]


def test_lost_samples_make_sampled_counts_lower_bounds(tmp_path):
    log = Log(features=0xFF)
    for index, name in enumerate(("sampled", "missed", "managed")):
        log.allocate(0, BASE + index * 2 * MIB, 2 * MIB, name, kind=0 if name == "managed" else 2)
    log.add(MS, "fault_sample", thread=1, address=BASE)
    log.cpu_fault(MS, BASE + 4 * MIB)

    def faults():
        rows = report(log.save(tmp_path))["rows"]
        return {row["allocation"]: (row["cpu_faults"], row.get("lower_bounds")) for row in rows}

    assert faults() == {"sampled": (1, None), "missed": (0, None), "managed": (1, None)}
    log.add(0, "loss", kind=3, count=1000)
    assert faults() == {
        "sampled": (1, ["cpu_faults"]),
        "missed": (None, None),
        "managed": (1, None),
    }
    text = text_report(log.save(tmp_path))
    assert '"lowerBounds":64' in text_report("--format", "html", "-o", "-", log.save(tmp_path))
    assert "≥1" in text and "lower bounds" in " ".join(text.split())


@pytest.mark.parametrize("direction, cause", [(HTOD, USER), (DTOH, FAULT)])
def test_a_stall_goes_only_to_what_its_faults_moved(direction, cause, log, figures):
    log.allocate(0, BASE, 2 * MIB, "faulted")
    log.allocate(0, BASE + 2 * MIB, 2 * MIB, "other")
    log.gpu_fault(MS, 200 * US, BASE)
    log.migrate(MS + US, HTOD, BASE, 64 * KIB)
    log.migrate(MS + 2 * US, direction, BASE + 2 * MIB, 2 * MIB, cause)
    assert figures("gpu_stall_ns") == {"faulted": 200 * US, "other": 0}


@pytest.mark.parametrize("padding_comes_after", [-2 * US, 2 * US])
def test_padding_in_a_record_of_its_own_has_no_time(padding_comes_after, log, figures):
    log.allocate(0, BASE, 8, "scalar")
    log.gpu_fault(MS, 100 * US, BASE)
    log.migrate(MS + 10 * US, HTOD, BASE, PAGE)
    log.migrate(MS + 10 * US + padding_comes_after, HTOD, BASE + PAGE, 15 * PAGE, DRIVER)
    assert figures("htod_bytes") == {"scalar": 8, "(unattributed)": 64 * KIB - 8}
    assert figures("gpu_stall_ns") == {"scalar": 100 * US, "(unattributed)": 0}
    assert figures("copy_ns") == {"scalar": 2 * US, "(unattributed)": 0}


@pytest.mark.parametrize("order", [("large", "small"), ("small", "large")])
def test_the_prefetch_that_takes_the_room_is_the_evictor(order, log, tmp_path):
    arrays = {
        "old": (BASE, 2 * MIB),
        "large": (BASE + 2 * MIB, 2 * MIB),
        "small": (BASE + 4 * MIB, PAGE),
    }
    for name, (address, size) in arrays.items():
        log.allocate(0, address, size, name)
    for offset, name in enumerate(order):
        address, size = arrays[name]
        log.add(MS + offset, "call", thread=1, address=address, bytes=size, location=ON_DEVICE)
    log.migrate(2 * MS, DTOH, *arrays["old"], EVICTION)
    log.migrate(3 * MS, HTOD, *arrays["large"], USER)
    log.migrate(4 * MS, HTOD, *arrays["small"], USER)
    log.migrate(20 * MS, HTOD, *arrays["old"])
    (finding,) = report(log.save(tmp_path))["findings"]
    assert "evicted by large (2 MiB)." in finding["evidence"]


def test_a_thread_that_has_long_been_idle_in_a_range_gets_no_faults(log, figures):
    log.allocate(0, BASE, MIB, "a")
    log.region(MS, 900 * MS, "waiting", thread=2)
    log.kernel(499 * MS, 499 * MS, 500 * MS, "k")
    log.cpu_fault(501 * MS, BASE)
    assert figures("cpu_faults", "thread") == {None: 1}
    assert figures("cpu_faults", "region") == {None: 1}


def test_gpu_times_that_are_early_keep_their_region_and_line(log, figures):
    log.allocate(0, BASE, 2 * MIB, "a")
    log.region(10 * MS, 11 * MS, "launch")
    log.kernel(10 * MS + US, 9 * MS, 9 * MS + 50 * US, "k", stack=log.stack(("f", "app.cc", 7)))
    log.migrate(9 * MS + US, HTOD, BASE, PAGE)
    log.region(20 * MS, 21 * MS, "prefetch")
    call = {"location": ON_DEVICE, "stack": log.stack(("g", "app.cc", 9))}
    log.add(20 * MS + US, "call", thread=1, address=BASE + MIB, bytes=MIB, **call)
    log.migrate(19 * MS, HTOD, BASE + MIB, MIB, USER)
    assert figures("htod_bytes", "region") == {"launch": PAGE, "prefetch": MIB}
    assert figures("htod_bytes", "line") == {"app.cc:7": PAGE, "app.cc:9": MIB}


def test_an_eviction_for_a_prefetch_takes_no_stall(log, figures):
    for index, name in enumerate(("faulted", "old", "new")):
        log.allocate(0, BASE + index * 2 * MIB, 2 * MIB, name)
    log.gpu_fault(MS, 900 * US, BASE)
    log.migrate(MS + US, HTOD, BASE, 64 * KIB)
    log.migrate(MS + 100 * US, DTOH, BASE + 2 * MIB, 2 * MIB, EVICTION)
    log.migrate(MS + 400 * US, HTOD, BASE + 4 * MIB, 2 * MIB, USER)
    assert figures("gpu_stall_ns") == {"faulted": 900 * US, "old": 0, "new": 0}
