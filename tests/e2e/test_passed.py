"""Which arrays kernels are passed: the log against the simulator's ledger."""

import sys

import pytest
from harness import BUILD, ROOT, SANITIZED, dump, note_codes, report
from simulated import VIRTUAL_CLOCK, record, record_workload

sys.path.append(str(ROOT / "tests/gpu"))
from scans import AMBIGUOUS, LIMIT, NO_FUNCTOR, NO_LAYOUT, SCANNED, UNSEEN, kernels_of

PASSING = BUILD / "tests/hosts/passing"
SCANS = 1 << 10


def kernels(recording):
    return kernels_of(dump(recording.log))


def node_number(cupti_id):
    return (cupti_id + (cupti_id >> 32) * 0x9E3779B9) % 2**32


def assert_log_equals_ledger(recording, count=None):
    logged = {(k.correlation, k.node): (k.outcome, set(k.arrays)) for k in kernels(recording)}
    truth = {
        (k["launch"], node_number(k["node"])): set(k["passed"]) for k in recording.ledger.kernels
    }
    assert logged == {key: (SCANNED, arrays) for key, arrays in truth.items()}
    assert any(truth.values()) and count in (None, len(truth))


def told(recording):
    lines = map(str.split, recording.result.stdout.splitlines())
    return [{int(word) for word in words} - {0} for _, *words in lines]


def unscanned_note(recording):
    notes = report(recording.logs)["coverage"]["notes"]
    return [note["text"] for note in notes if note["code"] == "unscanned-kernels"]


@pytest.mark.parametrize(
    "env", [{}, {"SIM_PTSZ": 1}, {"SIM_CUPTI": "12.1"}, {"SIM_COHERENT": 1}], ids=str
)
def test_each_kind_of_launch_and_memory(env):
    if SANITIZED and "SIM_COHERENT" in env:
        pytest.skip("a sanitizer owns malloc")
    options = ["--system-memory"] if "SIM_COHERENT" in env else []
    recording = record(PASSING, "calls", env=env, options=options)
    assert_log_equals_ledger(recording, count=10)
    assert any(event["features"] & SCANS for event in dump(recording.log, "coverage"))
    assert unscanned_note(recording) == []


@pytest.mark.parametrize("name", ["ping_pong", "streams", "gpu_bounce", "stream_add_static"])
def test_workloads_are_scanned_as_they_are(name):
    assert_log_equals_ledger(record_workload(name))


def test_each_kernel_of_a_graph_has_its_arguments_of_that_launch():
    recording = record(PASSING, "graphs", env=VIRTUAL_CLOCK)
    assert_log_equals_ledger(recording, count=3 * 2 + 3 * 6)
    assert unscanned_note(recording) == []


def test_a_graph_that_was_captured_before_a_window_is_scanned_inside_it():
    recording = record(PASSING, "window", options=["--capture-range", "cudaProfilerApi"])
    assert len(dump(recording.log, "scan")) == 2
    assert [set(kernel.arrays) for kernel in kernels(recording)[-2:]] == told(recording)
    assert unscanned_note(recording) == []


def test_nothing_is_read_past_a_parameter_or_through_a_pointer():
    recording = record(PASSING, "layouts")
    assert [(k.outcome, set(k.arrays)) for k in kernels(recording)] == [
        (SCANNED, arrays) for arrays in told(recording)
    ]


def test_an_unknown_layout_is_not_guessed_and_the_report_says_so():
    recording = record(PASSING, "unknown")
    assert [(k.name, k.outcome, k.arrays) for k in kernels(recording)] == [
        ("twice", AMBIGUOUS, {}),
        ("shadowed", AMBIGUOUS, {}),
        ("unread", NO_LAYOUT, {}),
        ("_Z7mangledc", SCANNED, {}),
        ("_Z4many", LIMIT, {}),
    ]
    (text,) = unscanned_note(recording)
    assert "(kernels: 4)" in text


def test_a_kokkos_functor_is_found_in_each_of_its_three_places():
    recording = record(PASSING, "kokkos")
    assert [(k.outcome, set(k.arrays)) for k in kernels(recording)] == [
        *((SCANNED, arrays) for arrays in told(recording)),
        *[(NO_FUNCTOR, set())] * 4,
    ]
    assert recording.ledger.totals()["cpu_faults"] == 0


def test_a_view_is_logged_as_its_piece():
    recording = record_workload("cg_solve")
    views = {(event["address"], event["bytes"]) for event in dump(recording.log, "piece")}
    passed = {array for kernel in kernels(recording) for array in kernel.arrays.items()}
    assert passed and passed <= views


def test_launches_without_a_callback_are_unscanned_and_matter_only_with_host_memory():
    env = {"SIM_INTERNAL_LAUNCHES": 1}
    recording = record(PASSING, "loop", 1, 3, env=env)
    assert [kernel.outcome for kernel in kernels(recording)] == [UNSEEN] * 3
    assert "(kernels: 3)" in unscanned_note(recording)[0]
    assert "unscanned-kernels" not in note_codes(report(record_workload("ping_pong", env=env).logs))


def test_slots_are_used_again():
    recording = record(PASSING, "loop", 1500, 4500)
    assert_log_equals_ledger(recording, count=4500)
    assert unscanned_note(recording) == []


def test_a_steady_loop_logs_its_arrays_once_and_no_value():
    recording = record(PASSING, "loop", 1, 5000, env=VIRTUAL_CLOCK)
    passed = [(event["address"], event["bytes"]) for event in dump(recording.log, "passed")]
    allocated = [(event["address"], event["bytes"]) for event in dump(recording.log, "allocate")]
    assert len(passed) == 2 and set(passed) <= set(allocated)
    assert len(dump(recording.log, "scan")) == 5000
