"""um-record --report, and what um-record and the report say about the output folder."""

import os
import shutil
import signal
import subprocess

import pytest
from collector_hosts import host, preloading, size_before_names, wait_until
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
    assert "add the two" not in result.stderr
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


@pytest.mark.waits
def test_rank_0_waits_for_the_others_and_reports_once(tmp_path):
    script = 'PMI_RANK=0 "$@" & sleep 1; PMI_RANK=1 "$@"; wait'
    env = sim_env({"PMI_SIZE": 2, "PMI_JOBID": 5})
    result = run("sh", "-c", script, "-", UM_RECORD, "--report", WORKLOAD, env=env, cwd=tmp_path)
    assert result.stdout.count("2 ranks") == result.stdout.count("Moved ") == 1
    assert "another run" not in result.stderr and "· complete" in result.stdout


@pytest.mark.waits
def test_rank_0_waits_for_ranks_that_are_alive_and_for_no_others(tmp_path):
    """Four jobs at once, as each takes the 5 s after which silence counts as death."""
    rank_1 = {
        "slow": 'sleep 6.5; "$0"',
        "no CUDA": "true",
        "killed": "kill -KILL $$",
        "stuck after rank 0 failed": "read line",
    }
    jobs = {}
    for number, (name, script) in enumerate(rank_1.items()):
        scripts = ('"$0"; exit 3' if "failed" in name else '"$0"', script)
        jobs[name] = [
            subprocess.Popen(
                [UM_RECORD, "--report", "-o", tmp_path / name, "sh", "-c", script, WORKLOAD],
                env=environment(sim_env({"PMI_SIZE": 2, "PMI_JOBID": number, "PMI_RANK": rank})),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for rank, script in enumerate(scripts)
        ]
    for name, (first, second) in jobs.items():
        text = first.communicate(timeout=100)[0]
        second.communicate(timeout=100)
        assert "Moved " in text and ("· complete" in text) == (name == "slow"), name
        assert first.returncode == (3 if "failed" in name else 0)
        assert {path.suffix for path in (tmp_path / name).iterdir()} == {".umlog"}


@pytest.mark.skipif(SANITIZED, reason="Open MPI does not free all that it allocates")
@pytest.mark.waits
def test_rank_0_does_not_wait_for_ever_after_skipping_mpi_finalize(tmp_path):
    """Rank 1 never finds its file, so only the launcher can end it."""
    command = (UM_RECORD, "--report", "-o", tmp_path, host("sudden_end_mpi"), "unfinalized")
    launcher = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader")
    ranks = ("-n", 1, *command, tmp_path, ":", "-n", 1, *command, tmp_path / "never")
    result = run(*launcher, "--mca", "pml", "ob1", *ranks, env=sim_env(), status=1, timeout=50)
    assert "2 ranks" in result.stdout


def test_a_launcher_sees_its_descriptor_close_while_rank_0_waits(tmp_path):
    reader, writer = os.pipe()
    command = [UM_RECORD, "--report", "-o", tmp_path, WORKLOAD]
    job = {"PMI_SIZE": 2, "PMI_JOBID": 5}
    options = {"pass_fds": [writer], "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, env=environment(sim_env(job | {"PMI_RANK": 0})), **options
    ) as first:
        os.close(writer)
        assert os.read(reader, 1) == b""
        os.close(reader)
        run(*command, env=sim_env(job | {"PMI_RANK": 1}))
        assert "· complete" in first.communicate()[0]


@pytest.mark.parametrize("options", [[], ["--arguments"]])
def test_the_report_has_the_arguments_only_if_asked(options, tmp_path):
    program = (host("pending_cancellation"), "--token=hunter2")
    assert ("hunter2" in recorded(tmp_path, "--report", *options, *program).stdout) == bool(options)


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
    room = size_before_names(record("stream_add").log) * 4 // 5
    env = preloading(host("libbad_disk.so")) | {"DISK_BYTES": room}
    text = note_of(report(record("stream_add", env=env).logs), "truncated")
    assert "disk was full" in text and "killed" not in text
