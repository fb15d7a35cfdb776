"""`um-record --check` and `make check-gpu`, on the simulated GPU and with none."""

import re
import shlex
import shutil
import sys
import tarfile

import pytest
from collector_hosts import preloading
from harness import BUILD, LIBUMPROF, ROOT, SANITIZED, UM_RECORD, run
from node_hosts import NO_GPU, denying
from simulated import CUPTI_VERSIONS, SIM_LIB, Ledger, sim_env

KINDS = ("host to GPU", "GPU to host", "CPU faults", "GPU faults")
QUIET_KINDS = ("thrashing", "throttling", "remote maps", "GPU to GPU")


def verdicts(output):
    """{subject: (verdict, text)}; the last wins."""
    assert all(len(line) <= 100 or " " not in line[26:] for line in output.splitlines())
    lines = re.sub(r"\n {26}", " ", output).split("\n\n")[0].splitlines()
    return {line[8:26].strip(): (line[:8].strip(), line[26:]) for line in lines}


def check(status, launcher=(), options=(), **env):
    result = run(*launcher, UM_RECORD, "--check", *options, env=sim_env(env), status=status)
    assert ("yields Unified Memory events" in result.stdout) == (status == 0)
    return verdicts(result.stdout)


@pytest.mark.parametrize("cupti", [CUPTI_VERSIONS[0], CUPTI_VERSIONS[-1]])
def test_a_healthy_node(tmp_path, cupti):
    found = check(0, TMPDIR=tmp_path, SIM_CUPTI=cupti, UMPROF_MIGRATIONS_ONLY=1, UMPROF_RANKS=7)
    for subject in ("driver", "GPU", "CUPTI", *KINDS, "launches", "devices", "report"):
        assert found[subject][0] == "ok", found[subject]
    assert {found[kind][0] for kind in QUIET_KINDS} == {"unseen"}
    assert found["devices"][1].endswith("from CUPTI")
    assert "Simulated" in found["GPU"][1]
    assert list(tmp_path.iterdir()) == []


def test_from_a_shell_that_preloads_the_collector(tmp_path):
    assert check(0, UMPROF_OUTPUT=tmp_path, **preloading(LIBUMPROF))["report"][0] == "ok"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("switch, word", [("SIM_COHERENT", "ATS"), ("SIM_HMM", "HMM")])
def test_system_memory_is_described(switch, word):
    assert word in check(0, **{switch: 1})["system memory"][1]


@pytest.mark.parametrize("result", [28, 29, 30, 33, 35, 41, 43, 45])
def test_each_refusal_of_the_counters(result):
    found = check(1, SIM_CONFIGURE_RESULT=result)
    assert found["CUPTI"][0] == found["host to GPU"][0] == "FAILED"
    assert str(result) in found["CUPTI"][1]


@pytest.mark.parametrize(
    "env, subject, words",
    [
        ({"SIM_DEVICES": 0}, "driver", "srun --gpus"),
        ({"SIM_SUBSCRIBE_RESULT": 39}, "CUPTI", "Nsight"),
        ({"SIM_ENABLE_RESULT": 28}, "CUPTI", "28"),
        ({"UMPROF_CUPTI": "/absent/libcupti.so"}, "CUPTI", "/absent/libcupti.so"),
        ({"SIM_NO_RECORDS": 1}, "host to GPU", "no record came"),
        ({"SIM_DROP_EVERY": 2}, "report", "4194304 bytes were moved"),
        ({"TMPDIR": "/absent"}, "recording", "set TMPDIR"),
    ],
)
def test_each_failure_names_its_cause(env, subject, words):
    verdict, text = check(1, **env)[subject]
    assert verdict == "FAILED" and words in text


@pytest.mark.parametrize(
    "env, subject, words",
    [
        ({"SIM_CORRELATION": 0}, "launches", "no GPU record matches"),
        ({"SIM_NO_DEVICE_RECORDS": 2, "SIM_DEVICES": 2}, "devices", "0 of 2 GPUs"),
        ({"SIM_CUPTI": "13.0.0"}, "CUPTI", "Update 1"),
        ({"SIM_COHERENT": 1, "SIM_NUMA_NODE": -1}, "this node", "CDMM"),
    ],
)
def test_each_limit_names_its_cause(env, subject, words):
    verdict, text = check(0, **env)[subject]
    assert verdict == "limited" and words in text


def test_it_says_where_the_devices_came_from():
    verdict, text = check(0, SIM_NO_DEVICE_RECORDS=1, SIM_DEVICES=2)["devices"]
    assert verdict == "ok" and "CUPTI sent no DEVICE record" in text


def advised_options(**env):
    output = run(UM_RECORD, "--check", env=sim_env(env), status=1).stdout
    options = shlex.split(output.split("Use:")[1])[1:-2]
    assert check(0, options=options, **env)["report"][0] == "ok"
    return options


def test_silent_counters_are_tried_later():
    assert advised_options(SIM_NO_RECORDS=2) == ["--late-counters"]


@pytest.mark.parametrize("silence, more", [(0, []), (2, ["--late-counters"])])
def test_then_every_other_cupti_is_tried(tmp_path, silence, more):
    (tmp_path / "it's new/lib").mkdir(parents=True)
    good = shutil.copy(SIM_LIB / "libcupti.so.13", tmp_path / "it's new/lib")
    env = {"CONDA_PREFIX": tmp_path / "it's new", "SIM_GOOD_CUPTI": good}
    assert advised_options(**env, SIM_NO_RECORDS=silence) == ["--cupti", good, *more]


def test_fewer_kinds_are_a_limit():
    found = check(0, SIM_COUNTERS="1,2")
    assert [found[kind][0] for kind in KINDS] == ["ok", "ok", "limited", "limited"]


@pytest.mark.parametrize("call, subject", [("perf_event_open", "perf"), ("move_pages",) * 2])
def test_a_denied_call_is_a_limit(call, subject):
    verdict, text = check(0, launcher=denying(call))[subject]
    assert verdict == "limited" and "seccomp" in text


def test_a_cupti_that_crashes_does_not_take_the_check_along(tmp_path):
    source = "__attribute__((constructor)) void crash(void) { __builtin_trap(); }"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "cupti.so", input=source)
    found = check(1, options=("--cupti", tmp_path / "cupti.so"))
    assert found["recording"][0] == "FAILED" and "the probe" in found["recording"][1]
    assert "perf" in found


def test_with_no_gpu():
    found = verdicts(run(UM_RECORD, "--check", env=NO_GPU, status=1).stdout)
    assert found["driver"][0] == "FAILED"
    assert set(found) == {"driver", "perf", "move_pages"}


def check_gpu(tmp_path, *options, status=0, **env):
    command = (sys.executable, ROOT / "tests/gpu/check_gpu.py", "--build", BUILD, *options)
    return run(*command, "--archive", tmp_path / "out.tar.gz", env=sim_env(env), status=status)


def archived(tmp_path):
    with tarfile.open(tmp_path / "out.tar.gz") as archive:
        return {e.name: archive.extractfile(e).read() for e in archive if e.isfile()}


def test_plain_check_uses_no_managed_memory(tmp_path):
    output = check_gpu(tmp_path, "--sim", "--plain", SIM_LEDGER=tmp_path).stdout
    assert "SIMULATED" in output and "100 of 100 kernels" in output
    assert output.count("configure gave 0") == 9
    assert re.search(r"^ok +devices +Simulated GPU, from CUPTI", output, re.M)
    assert re.search(r"^ok +counters on again +results \[0, 0\]", output, re.M)
    assert re.search(r"^ok +recorded windows +10 of 10 kernels", output, re.M)
    callbacks = b"".join(v for k, v in archived(tmp_path).items() if "/probe-" in k)
    assert b"cuMemAlloc_v2" in callbacks and b"Managed" not in callbacks
    assert (Ledger(tmp_path).allocations, Ledger(tmp_path).totals()["htod_bytes"]) == ([], 0)


def test_plain_check_fails_when_counters_are_refused(tmp_path):
    output = check_gpu(tmp_path, "--sim", "--plain", status=1, SIM_CONFIGURE_RESULT=28).stdout
    assert "configure gave 28" in output and re.search(r"^FAILED +log", output, re.M)


@pytest.mark.skipif(SANITIZED, reason="it runs what other tests run under the sanitizer")
@pytest.mark.waits
def test_full_check_leaves_one_archive_without_the_environment(tmp_path):
    output = check_gpu(tmp_path, "--sim", SIM_DEVICES=2, PRIVATE="not-for-the-archive").stdout
    assert re.search(r"^skipped oversubscription", output, re.M)
    assert re.search(r"^ok +ping_pong +complete;.*ping-pong", output, re.M)
    assert re.search(r"^ok +records after a switch +10 MiB", output, re.M)
    assert "records for 4194304 of 4194304 bytes to the GPU" in output
    files = archived(tmp_path)
    assert output.startswith(files["check-gpu/summary.txt"].decode())
    assert any(name.endswith(".umlog") for name in files)
    assert not any(b"not-for-the-archive" in content for content in files.values())


def test_check_gpu_says_that_there_is_no_gpu():
    result = run("make", "-C", ROOT, f"BUILD={BUILD}", "check-gpu", env=NO_GPU, status=2)
    assert "there is no GPU here" in result.stderr
