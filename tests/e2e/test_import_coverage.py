"""What an import counts as measured, from what nsys says was traced, supported and exported."""

import json
import sqlite3

import pytest
from databases import (
    ALLOCATIONS,
    BEGAN,
    BY_FAULT,
    CALLS,
    COLUMNS,
    COPIES,
    CPU_FAULTS,
    GPU_FAULTS,
    KERNELS,
    KIND,
    PID,
    PROCESS,
    SECOND,
    export,
    migration,
    options,
)
from harness import UM_REPORT, dump, note_codes, real_trace, report, run, text_report
from logs import BASE, KIB, MIB, MS

HOST_FAULTS = [(13 * MS + i, PROCESS, BASE + i * 2 * MIB) for i in range(64)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.sqlite"


def figures(result):
    return [result["totals"][key] for key in ("htod_bytes", "cpu_faults", "gpu_faults")]


def notes(result):
    return " ".join(note["text"] for note in result["coverage"]["notes"])


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize(
    ("capture", "faults"),
    [
        (options(True), 0),
        (options(True, prefix="") + options(False), 0),
        (options(False), None),
        ([], None),
    ],
)
def test_the_option_decides_between_zero_and_null(capture, faults, lazy, path):
    result = report(export(path, lazy=lazy, META_DATA_CAPTURE=capture))
    assert figures(result) == [4 * KIB, faults, faults]
    assert ("--cuda-um-gpu-page-faults" in notes(result)) == (faults is None)
    assert result["coverage"]["complete"]


def test_a_migration_by_fault_belies_an_empty_fault_table(path):
    result = report(export(path, **{COPIES: [migration(20 * MS, cause=BY_FAULT)]}))
    assert figures(result) == [4 * KIB, 0, None]


@pytest.mark.parametrize(
    "changes",
    [
        {"TARGET_INFO_SYSTEM_ENV": [("SoftwarePlatform", "Windows")]},
        {"TARGET_INFO_SYSTEM_ENV": [("SoftwarePlatform", "L4T")]},
        {"TARGET_INFO_SYSTEM_ENV": [("SoftwareReleaseVersion", "5.15-microsoft-standard-WSL2")]},
        {"TARGET_INFO_SYSTEM_ENV": [("SupportsUMPageFaults", "0")]},
        {"TARGET_INFO_GPU": [(0, "Integrated", 0, 11, 0, "")]},
        {"DIAGNOSTIC_EVENT": [("Unified Memory trace is not supported on this device.", PROCESS)]},
    ],
)
def test_a_platform_without_records_measures_nothing(changes, path, tmp_path):
    result = report(export(path, **changes, **{COPIES: []}))
    assert figures(result) == [None, None, None]
    assert note_codes(result) == {"counters-unavailable"}
    assert report(export(tmp_path / "some.sqlite", **changes))["totals"]["htod_bytes"] == 4 * KIB


def test_faults_that_the_platform_cannot_trace(path):
    result = report(export(path, TARGET_INFO_SYSTEM_ENV=[("SupportsUMPageFaults", "0")]))
    assert figures(result) == [4 * KIB, None, None]
    assert "cannot trace them" in notes(result)


def test_no_migration_is_zero_where_it_would_show(path):
    result = report(export(path, **{COPIES: [], CPU_FAULTS: [(12 * MS, PROCESS, BASE)]}))
    assert (figures(result), note_codes(result)) == ([0, 1, 0], set())


def test_nvprof_without_any_record_of_its_managed_memory(path):
    with sqlite3.connect(path) as database:
        database.executescript(f"""
            CREATE TABLE StringTable (_id_, value);
            CREATE TABLE {CALLS} (cbid, start, processId, threadId, correlationId, returnValue);
            INSERT INTO {CALLS} VALUES (206, {BEGAN}, 5, 6, 1, 0);
        """)
    result = report(path)
    assert (figures(result), note_codes(result)) == ([None] * 3, {"counters-unavailable"})


@pytest.mark.parametrize(
    ("message", "is_complete"),
    [
        ("Some events (6) were lost. Try to decrease sampling rate and start again.", True),
        ("FTrace: some events (6) were lost.", True),
        ("CUPTI dropped 6 records. Some CUPTI events might be missing.", False),
        ("Not all CUDA events might have been collected.", False),
    ],
)
def test_only_the_loss_of_what_is_read_counts(message, is_complete, path):
    result = report(export(path, DIAGNOSTIC_EVENT=[(message, 1 << 48)]))
    assert result["coverage"]["complete"] == is_complete


def test_adapters_without_cuda_and_a_process_s_own_numbers(path, tmp_path):
    gpus = [(0, "First", 0, 8, 1, ""), (1, "Second", 1, 8, 1, ""), (2, "Display", 0, 0, 1, "")]
    assert " · First · " in text_report(export(path, TARGET_INFO_GPU=gpus))
    export(tmp_path / "b", TARGET_INFO_GPU=gpus, TARGET_INFO_CUDA_DEVICE=[(1, 0, PID)])
    assert " · Second · " in text_report(tmp_path / "b")


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize(
    ("table", "words", "expected"),
    [
        (COPIES, "migrations", [None, 0, 0]),
        (CPU_FAULTS, "CPU faults", [4 * KIB, None, 0]),
        (GPU_FAULTS, "GPU faults", [4 * KIB, 0, None]),
        (ALLOCATIONS, "allocations", [4 * KIB, 0, 0]),
        (KERNELS, "kernels", [4 * KIB, 0, 0]),
        (CALLS, "CUDA calls", [4 * KIB, 0, 0]),
        ("StringIds", "names", [4 * KIB, 0, 0]),
    ],
)
def test_a_table_that_the_export_left_out(table, words, expected, is_stated, path):
    """--tables also leaves out the table that would tell of it, unless that is asked for."""
    left_out = {table} if is_stated else {table, "META_DATA_EXPORT"}
    wanted = sorted({*COLUMNS, f"{KIND}MEMSET"} - left_out)
    result = report(export(path, lazy=False, tables=" ".join(wanted)))
    assert (figures(result), note_codes(result)) == (expected, {"unread-input"})
    assert f"tables for {words}." in notes(result)


def test_patterns_that_leave_out_nothing_of_use(path):
    tables = "cupti.* CUDA_GPU.* META.* TARGET.* Str.* NVTX_EVENTS DIAG.*"
    capture = options(False)
    assert report(export(path, tables=tables, META_DATA_CAPTURE=capture))["coverage"]["complete"]


def test_an_export_of_no_cuda_table_names_the_option(path):
    assert "--tables" in run(UM_REPORT, export(path, tables="NVTX.*"), status=2).stderr


def test_an_export_of_some_periods(path):
    assert note_codes(report(export(path, times="[1000,2000000000]"))) == {"unread-input"}


@pytest.mark.parametrize(
    ("changes", "is_host_only"),
    [
        ({KERNELS: [], CALLS: []}, True),
        ({KERNELS: []}, False),
        ({"tables": f"META.* Str.* CUDA.* {COPIES}"}, False),
        ({KERNELS: [], f"{KIND}GRAPH_TRACE": [(20 * MS, 21 * MS, 0, 9, PROCESS)]}, False),
    ],
)
def test_unseen_kernels_make_no_memory_host_only(changes, is_host_only, path):
    allocation = (MS, PROCESS, BASE, 128 * MIB, 4, 0)
    rows = {COPIES: [], CPU_FAULTS: HOST_FAULTS, ALLOCATIONS: [allocation]}
    findings = report(export(path, **rows, **changes))["findings"]
    assert [finding["id"] for finding in findings] == ["host-only"] * is_host_only


@pytest.mark.parametrize("knows_start", [True, False])
@pytest.mark.parametrize(
    ("shift", "normalize"),
    [(-5 * SECOND, False), (-15 * MS, False), (5 * SECOND, False), (0, True), (-SECOND, True)],
)
def test_shifted_times_give_the_same_report(shift, normalize, knows_start, tmp_path):
    changes = {} if knows_start else {"TARGET_INFO_SESSION_START_TIME": []}
    plain = report("--by", "region", export(tmp_path / "a/run.sqlite", **changes))
    moved = export(tmp_path / "b/run.sqlite", shift=shift, normalize=normalize, **changes)
    assert plain["duration_ns"] == 30 * MS
    # Without the time at which the capture began, its first event stands for that.
    length = 20 * MS if normalize and not knows_start else 30 * MS
    assert report("--by", "region", moved) == plain | {"duration_ns": length}


def test_a_shift_that_the_export_does_not_state(path):
    result = report("--time", "0:5ms", export(path, shift=-5 * SECOND, META_DATA_EXPORT=[]))
    assert result["totals"]["htod_bytes"] == 4 * KIB
    assert report(path)["duration_ns"] == 20 * MS


def test_each_range_is_applied_once(path):
    ranges = [(MS, 30 * MS, 60, "outer", PROCESS | PID), (2 * MS, 29 * MS, 59, "in", PROCESS | PID)]
    export(path, NVTX_EVENTS=ranges, **{COPIES: [migration(20 * MS + 9, cause=BY_FAULT)]})
    assert len(dump(path, "push", "pop", "range_start", "range_end")) == 4
    rows = report("--by", "region", path)["rows"]
    assert [(row["region"], row["entries"]) for row in rows] == [
        (["outer", "in"], 1),
        (["outer"], 1),
    ]
    events = json.loads(text_report("--format", "trace", path))["traceEvents"]
    begun = [event["name"] for event in events if event["ph"] in "XBb"]
    assert (begun.count("outer"), begun.count("in")) == (1, 1)


@pytest.mark.parametrize(
    ("name", "expected", "is_complete", "words"),
    [
        ("field/t4-lazy-false", [39_530_496, None, None], True, "--cuda-um-gpu-page-faults"),
        ("field/v100-faults-traced-none", [0, 0, 0], True, "no GPU faults"),
        ("field/windows-rtx3060-managed", [None] * 3, False, "RTX 3060"),
        ("field/orin-managed", [None] * 3, False, "may make no Unified Memory records"),
        ("field/gb10-cuda13-unsupported", [None] * 3, False, "not supported"),
        ("field/hostonly-lu-cpufaults", [0, 964, None], True, "host-only"),
        ("pairs/v100-mc-large.before", None, True, "complete"),
    ],
)
def test_real_platforms_and_options(name, expected, is_complete, words):
    trace = real_trace(f"{name}.sqlite")
    result = report(trace)
    assert expected in (None, figures(result))
    assert result["coverage"]["complete"] == is_complete
    assert words in " ".join(text_report(trace).split())


def test_real_normalized_times():
    plain = json.dumps(report(real_trace("field/v100-faults-traced-none.sqlite")))
    normalized = json.dumps(report(real_trace("field/v100-ts-normalize.sqlite")))
    assert normalized.replace("ts-normalize", "faults-traced-none") == plain
