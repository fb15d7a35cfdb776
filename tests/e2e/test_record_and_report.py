"""um-record --report, and what um-record and the report say about the output folder."""

import shutil
import signal
import subprocess

import pytest
from collector_hosts import host, preloading, wait_until
from harness import SANITIZED, UM_RECORD, environment, note_codes, report, run, text_report
from simulated import SIM_BIN, record, sim_env
from small_runs import note_of

WORKLOAD = SIM_BIN / "stream_add"
MOVED = "Moved 8 MiB to GPU"


def recorded(folder, *arguments, env=None, **options):
    return run(UM_RECORD, *arguments, env=sim_env(env), cwd=folder, **options)


def test_one_command_records_and_reports(tmp_path):
    assert MOVED in recorded(tmp_path, "--report", WORKLOAD).stdout
    assert len(list(tmp_path.glob("umprof-*/*.umlog"))) == 1


def test_recording_twice_warns_and_reports_on_the_new_run(tmp_path):
    assert "another run" not in recorded(tmp_path, "-o", "logs", WORKLOAD).stderr
    result = recorded(tmp_path, "-o", "logs", "--report", WORKLOAD)
    assert result.stderr.count("already holds another run") == 1
    assert MOVED in result.stdout and "mixed-runs" not in result.stdout


@pytest.mark.parametrize(("ending", "status"), [("exit 7", 7), ("kill -ABRT $$", -signal.SIGABRT)])
def test_the_status_is_still_the_programs(ending, status, tmp_path):
    script = f'ulimit -c 0; "$0"; {ending}'
    assert (
        MOVED in recorded(tmp_path, "--report", "sh", "-c", script, WORKLOAD, status=status).stdout
    )


def test_a_program_that_cannot_run_or_leaves_no_log(tmp_path):
    assert recorded(tmp_path, "--report", "./none", status=127).stderr.count("\n") == 1
    assert "um-report: " in recorded(tmp_path, "--report", "true").stderr


def test_a_signal_reaches_the_program(tmp_path):
    script = 'trap "exit 9" TERM; "$0"; touch ready; while :; do sleep 0.05; done'
    command = [UM_RECORD, "--report", "sh", "-c", script, WORKLOAD]
    options = {"cwd": tmp_path, "env": environment(sim_env()), "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **options) as process:
        wait_until((tmp_path / "ready").exists)
        process.terminate()
        assert MOVED.encode() in process.communicate()[0] and process.returncode == 9


def test_rank_0_waits_for_the_others_and_reports_once(tmp_path):
    script = 'PMI_RANK=0 "$@" & sleep 1; PMI_RANK=1 "$@"; wait'
    env = sim_env({"PMI_SIZE": 2, "PMI_JOBID": 5})
    result = run("sh", "-c", script, "-", UM_RECORD, "--report", WORKLOAD, env=env, cwd=tmp_path)
    assert result.stdout.count("2 ranks") == result.stdout.count("Moved ") == 1
    assert "another run" not in result.stderr and "· complete" in result.stdout


def test_a_log_left_in_the_local_folder_keeps_the_report_incomplete(tmp_path):
    script = 'ulimit -c 0; "$0"; "$1" abort .; true'
    options = ("-o", "logs", "--local-dir", "local")
    recorded(tmp_path, *options, "sh", "-c", script, WORKLOAD, host("sudden_end"))
    logs, (left,) = tmp_path / "logs", (tmp_path / "local").iterdir()
    result = report(logs)
    assert not result["coverage"]["complete"] and str(left) in note_of(result, "unread-input")
    assert "unread-input" not in note_codes(report(logs, left.parent))
    shutil.copy(left, logs)
    assert not {"unread-input", "mixed-runs"} & note_codes(report(logs))


def test_an_unwritable_local_folder_is_named_and_loses_nothing(tmp_path):
    (tmp_path / "file").touch()
    result = recorded(tmp_path, "-o", "logs", "--local-dir", "file/local", WORKLOAD)
    assert "--local-dir" in result.stderr and " -o " not in result.stderr
    assert MOVED in text_report("--strict", tmp_path / "logs")


@pytest.mark.skipif(SANITIZED, reason="the host and the sanitizer both replace write")
def test_a_full_disk_is_not_taken_for_a_kill():
    room = record("stream_add").log.stat().st_size * 4 // 5
    env = preloading(host("libbad_disk.so")) | {"DISK_BYTES": room}
    text = note_of(report(record("stream_add", env=env).logs), "truncated")
    assert "disk was full" in text and "killed" not in text
