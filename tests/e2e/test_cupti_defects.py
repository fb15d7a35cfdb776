"""CUPTI's known defects are avoided, or named with their remedy."""

import re
import shutil
import sys

import pytest
from collector_hosts import Log, host, preloading, recorded, same_with_collector, warnings_of
from harness import SANITIZED, note_codes, report, text_report
from simulated import SIM_LIB, assert_rows_equal_ledger, record_workload, scratch_folder


def noted(env, program="plain"):
    """The recording, and its only note."""
    recording = same_with_collector(host(program), env=env)
    ((code, text),) = Log(recording.log).values("note", "code", "text")
    return recording, code, text


@pytest.mark.parametrize(
    ("env", "code", "words", "is_warned", "is_complete"),
    [
        ({"SIM_CUPTI": "12.1", "SIM_HMM": 1}, "old-cupti", "--cupti", True, True),
        ({"SIM_CUPTI": "13.0.0"}, "old-cupti", "Update 1", True, True),
        ({"SIM_CAPABILITY": 70}, "not-recorded", "libcupti.so.12", True, True),
        ({"SIM_STATE": 2}, "dropped-records", "simulated complaint", True, False),
        ({"SIM_STATE": 3}, "not-recorded", "simulated complaint", False, True),
        ({"SIM_COHERENT": 1, "SIM_NUMA_NODE": -1}, "not-recorded", "CDMM", False, True),
    ],
)
def test_each_is_noted_once(env, code, words, is_warned, is_complete):
    recording, found, text = noted(env)
    assert found == code and words in text
    assert warnings_of(recording.result) == [f"umprof: {text}"] * is_warned
    assert report(recording.logs)["coverage"]["complete"] == is_complete


@pytest.mark.parametrize(
    "env",
    [{"SIM_CUPTI": "12.1"}, {"SIM_CUPTI": "12.8", "SIM_CAPABILITY": 70}, {"SIM_CAPABILITY": 75}],
)
def test_none_is_noted_where_it_does_not_apply(env):
    assert not recorded(host("plain"), env=env, status=7).of("note")


def test_silent_counters_are_noted_by_the_report_and_not_by_the_collector():
    recording = same_with_collector(host("plain"), env={"SIM_NO_RECORDS": 1})
    assert not Log(recording.log).of("note") and not warnings_of(recording.result)
    coverage = report(recording.logs)["coverage"]
    (text,) = (note["text"] for note in coverage["notes"] if note["code"] == "counters-unavailable")
    assert "--check" in text and not coverage["complete"]


def test_driver_managed_memory_gets_no_hint_to_sample_malloc_memory():
    recording, _, _ = noted({"SIM_COHERENT": 1, "SIM_NUMA_NODE": -1})
    assert ("coherent_mode", "driver") in Log(recording.log).values("property", "key", "value")
    assert "--system-memory" not in str(report(recording.logs)["coverage"]["notes"])


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has an operator new of its own")
def test_a_replaced_operator_new_gets_a_warning():
    recording, _, text = noted({}, "own_new")
    assert "operator new" in text and text in recording.result.stderr
    assert not recorded(host("static_destructors")).of("note")


@pytest.mark.waits
def test_nothing_is_flushed_before_there_is_a_context():
    assert not Log(same_with_collector(host("no_context")).log).of("note")


@pytest.mark.waits
def test_with_no_gpu_cupti_is_not_blamed():
    recording, code, text = noted({"SIM_DEVICES": 0}, "no_context")
    assert code == "counters-unavailable" and "no GPU" in text
    assert "CUPTI" not in recording.result.stderr


@pytest.mark.waits
def test_with_a_gpu_it_is():
    assert "error 999" in noted({"SIM_SUBSCRIBE_RESULT": 999}, "no_context")[2]


def test_records_with_no_start_are_left_out_and_counted():
    logs = record_workload("ping_pong", env={"SIM_UNDATED_EVERY": 5}).logs
    result = report(logs)
    assert "dropped-records" in note_codes(result) and not result["coverage"]["complete"]
    assert not re.search(r"\d{6} s", text_report(logs))


@pytest.mark.parametrize(
    "env",
    [
        {"SIM_INTERNAL_LAUNCHES": 1},
        {"SIM_CORRELATION": 2},
        {"SIM_CLOCK_SKEW_NS": 1000},
    ],
)
def test_kernels_keep_their_region(env):
    assert_rows_equal_ledger(record_workload("ping_pong", env=env), "region", ["htod_bytes"])


def test_late_counters():
    env = {"SIM_NO_RECORDS": 2}
    assert recorded(host("plain"), env=env, status=7).moved() == (0, 0)
    assert all(recorded(host("plain"), env=env, options=["--late-counters"], status=7).moved())


def put_cupti(root, name):
    (root / "lib64").mkdir(parents=True, exist_ok=True)
    return shutil.copy(SIM_LIB / "libcupti.so.13", root / "lib64" / name)


def chosen_cupti(**env):
    start = f"import ctypes; ctypes.CDLL('{SIM_LIB}/libcuda.so.1').cuInit(0)"
    log = recorded(sys.executable, "-c", start, env=preloading() | {"LD_LIBRARY_PATH": ""} | env)
    return dict(log.values("property", "key", "value"))["cupti.path"]


def test_cupti_is_chosen_by_place_and_then_by_version(tmp_path):
    pointed_at = put_cupti(tmp_path / "home", "libcupti.so.12")
    put_cupti(tmp_path / "conda", "libcupti.so.13")
    env = {"CUDA_HOME": tmp_path / "home", "CONDA_PREFIX": tmp_path / "conda"}
    assert chosen_cupti(**env) == str(pointed_at)
    newer = put_cupti(tmp_path / "home", "libcupti.so.13")
    assert chosen_cupti(**env) == str(newer)
    on_path = put_cupti(tmp_path / "module", "libcupti.so.12")
    assert chosen_cupti(**env, LD_LIBRARY_PATH=on_path.parent) == str(on_path)


@pytest.mark.parametrize("env", [{}, {"SIM_COHERENT": 1, "SIM_DEVICES": 2}])
def test_without_device_records_the_driver_describes_the_same_gpus(env):
    fields = ("device", "name", "uuid", "memory_bytes", "numa_node")
    from_cupti, from_driver = (
        recorded(host("plain"), env=env | {"SIM_NO_DEVICE_RECORDS": silent}, status=7)
        for silent in (0, 1)
    )
    assert len(from_cupti.of("device")) == env.get("SIM_DEVICES", 1)
    assert from_driver.values("device", *fields) == sorted(from_cupti.values("device", *fields))
    assert "devices_from" in from_driver.values("property", "key")
    assert "devices_from" not in from_cupti.values("property", "key")
    assert not from_driver.of("note")


def test_without_device_records_a_shared_gpu_is_still_found():
    folder = scratch_folder()
    for rank in range(2):
        job = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2, "PMIX_NAMESPACE": "job"}
        logs = record_workload(
            "shared_gpu", env=job | {"SIM_NO_DEVICE_RECORDS": 1}, folder=folder
        ).logs
    assert "shared-gpu" in {finding["id"] for finding in report(logs)["findings"]}
