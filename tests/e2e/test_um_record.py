"""um-record's command line, and how a process finds its rank, its run and its folder."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from subprocess import DEVNULL

import pytest
from collector_hosts import (
    Log,
    host,
    logs_in,
    preloading,
    recorded,
    same_with_collector,
    warnings_of,
)
from harness import LIBUMPROF, ROOT, UM_RECORD, note_codes, report, run, text_report
from simulated import record, sim_env, simulate

SLURM_STEP = {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": 0, "SLURM_PROCID": 5, "SLURM_NTASKS": 8}


def annotating():
    return host("pending_cancellation")


@pytest.mark.parametrize(
    ("env", "rank", "ranks"),
    [
        ({}, -1, 0),
        ({"OMPI_COMM_WORLD_RANK": 2, "OMPI_COMM_WORLD_SIZE": 4}, 2, 4),
        ({"PMI_RANK": 2, "PMI_SIZE": 4}, 2, 4),
        ({"PMIX_RANK": 2}, 2, 0),
        ({"PALS_RANKID": 2}, 2, 0),
        ({"FLUX_TASK_RANK": 2, "FLUX_JOB_SIZE": 4}, 2, 4),
        (SLURM_STEP, 5, 8),
        (SLURM_STEP | {"SLURM_STEP_NUM_TASKS": 6}, 5, 6),
        (SLURM_STEP | {"PMIX_RANK": 5}, 5, 8),
        (SLURM_STEP | {"PMIX_RANK": 2}, 2, 0),
        (SLURM_STEP | {"OMPI_COMM_WORLD_RANK": 5, "OMPI_COMM_WORLD_SIZE": 32}, 5, 32),
        (SLURM_STEP | {"PMI_RANK": 9, "PMI_SIZE": 32}, 9, 32),
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 8}, 0, 0),
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 8, "SLURM_STEP_ID": 4294967290}, 0, 0),
        ({"PMI_RANK": "two", "PMI_SIZE": 4}, -1, 0),
    ],
)
def test_rank_from_each_launcher(env, rank, ranks):
    recording = record(annotating(), env=env)
    process = Log(recording.log).process
    assert (process["rank"], process["ranks"]) == (rank, ranks)
    assert recording.log.name.endswith(f"{f'-rank{rank}' * (rank >= 0)}-pid{process['pid']}.umlog")
    assert recording.result.stderr.count("\n") == (rank <= 0)


@pytest.mark.parametrize(
    ("rank_variable", "job", "identity"),
    [
        ("SLURM_PROCID", {"SLURM_JOB_ID": 77, "SLURM_NTASKS": 2}, "SLURM_STEP_ID"),
        ("SLURM_PROCID", {"SLURM_STEP_ID": 0, "SLURM_NTASKS": 2}, "SLURM_JOB_ID"),
        ("OMPI_COMM_WORLD_RANK", {"OMPI_COMM_WORLD_SIZE": 2}, "PMIX_NAMESPACE"),
        ("PMI_RANK", {"PMI_SIZE": 2}, "I_MPI_HYDRA_UUID"),
        ("PMIX_RANK", {}, "PMIX_NAMESPACE"),
        ("PALS_RANKID", {}, "PALS_APID"),
        ("FLUX_TASK_RANK", {"FLUX_JOB_SIZE": 2}, "FLUX_JOB_ID"),
    ],
)
def test_ranks_share_a_folder_that_is_new_for_each_job(rank_variable, job, identity, tmp_path):
    for number in (1, 2):
        for rank in (0, 1):
            run(
                UM_RECORD,
                annotating(),
                env=job | {identity: number, rank_variable: rank},
                cwd=tmp_path,
            )
    runs = [[log.process["run"] for log in logs_in(folder)] for folder in tmp_path.glob("umprof-*")]
    assert [len(names) for names in runs] == [2, 2]
    assert [len(set(names)) for names in runs] == [1, 1] and runs[0] != runs[1]


def test_hydras_ranks_meet_through_their_proxys_port(tmp_path):
    for port, rank in (("node:1", 0), ("node:1", 1), ("node:2", 0)):
        proxy = (
            "sh",
            "-c",
            '"$1" "$2"; true',
            "proxy",
            UM_RECORD,
            annotating(),
            "--control-port",
            port,
        )
        run(*proxy, env={"PMI_RANK": rank, "PMI_SIZE": 2}, cwd=tmp_path)
    assert sorted(len(logs_in(folder)) for folder in tmp_path.iterdir()) == [1, 2]


def test_children_share_the_run_wherever_they_go_and_the_next_run_is_new(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for _ in range(2):
        run(
            UM_RECORD,
            "sh",
            "-c",
            '"$0"; cd elsewhere; "$0"',
            annotating(),
            cwd=tmp_path,
            env=preloading(),
        )
    folders = list(tmp_path.glob("umprof-*"))
    assert [len({log.process["run"] for log in logs_in(folder)}) for folder in folders] == [1, 1]
    assert [len(logs_in(folder)) for folder in folders] == [2, 2]
    assert all(re.fullmatch(r"umprof-20\d{6}-\d{6}-[0-9a-f]{6}", folder.name) for folder in folders)


def open_mpi_rank(job, rank):
    return {"PMIX_NAMESPACE": job, "OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2}


@pytest.mark.parametrize(("named", "counts"), [({}, [2, 2]), ({"UMPROF_RUN": "mine"}, [4])])
def test_each_launch_of_a_preloaded_script_is_one_run_on_every_node(named, counts, tmp_path):
    env = preloading(LIBUMPROF) | named
    script = ""
    for job in (1, 2):
        # Rank 0 inherits the script's variables through a daemon; rank 1 starts as under ssh.
        daemon, rank = (
            " ".join(f"{name}={value}" for name, value in variables.items())
            for variables in (SLURM_STEP, open_mpi_rank(job, 0))
        )
        script += f'{daemon} env {rank} "$0"; '
        run(annotating(), env=env | open_mpi_rank(job, 1), cwd=tmp_path)
    run("bash", "-c", script, annotating(), env=env | {"PBS_JOBID": 9}, cwd=tmp_path)
    runs = [[log.process["run"] for log in logs_in(folder)] for folder in tmp_path.iterdir()]
    assert [len(names) for names in runs] == counts
    assert all(len(set(names)) == 1 for names in runs)


@pytest.mark.parametrize(("has_terminal", "ranks"), [(True, [[0], [0]]), (False, [[8, 8]])])
def test_commands_typed_into_sruns_shell_are_runs_of_their_own(has_terminal, ranks, tmp_path):
    env = preloading() | SLURM_STEP | {"SLURM_PROCID": 0, "SLURM_PTY_PORT": 1}
    session = ("setsid", "--wait", *["--ctty"] * has_terminal)
    script = '"$0" "$1"; "$0" "$1"; true'
    shell = ("sh", "-c", 'exec bash -m -c "$@" 2<&0', "sh", script, UM_RECORD, annotating())
    outside, terminal = os.openpty()
    run(*session, *shell, env=env, cwd=tmp_path, stdin=terminal if has_terminal else DEVNULL)
    os.close(terminal)
    os.close(outside)
    assert [[log.process["ranks"] for log in logs_in(f)] for f in tmp_path.iterdir()] == ranks


@pytest.mark.parametrize("has_apid", [True, False])
def test_two_steps_under_crays_slurm_are_two_runs(tmp_path, has_apid):
    for step in range(2):
        for rank in range(2):
            env = {"PMI_RANK": rank, "PMI_SIZE": 2, "PMI_JOBID": 77, "SLURM_JOB_ID": 77}
            env |= {"SLURM_PROCID": rank, "SLURM_STEP_ID": step, "SLURM_STEP_NUM_TASKS": 2}
            env |= {"PALS_APID": f"77.{step}"} if has_apid else {}
            simulate(host("plain"), launcher=[UM_RECORD], env=env, cwd=tmp_path, status=7)
    assert [len(logs_in(folder)) for folder in tmp_path.glob("umprof-*")] == [2, 2]


def test_subset_of_ranks(tmp_path):
    for rank in range(4):
        env = {"PMI_RANK": rank, "PMI_SIZE": 4, "PMI_JOBID": 1}
        same_with_collector(host("plain"), options=["--ranks", "0,2-2"], env=env, folder=tmp_path)
    assert [log.process["rank"] for log in logs_in(tmp_path / "logs")] == [0, 2]
    assert report(tmp_path / "logs")["coverage"]["complete"]


@pytest.mark.parametrize("parent", [None, "/dev/shm"], ids=["rename", "copy"])
def test_node_local_folder_is_emptied_at_exit(parent):
    with tempfile.TemporaryDirectory(dir=parent) as local:
        recording = record(host("plain"), options=["--local-dir", f"{local}/new/folder"], status=7)
        assert list(Path(local, "new/folder").iterdir()) == []
    assert report(recording.logs)["coverage"]["complete"]


def test_log_stays_node_local_when_it_cannot_move(tmp_path):
    (tmp_path / "logs").touch()
    recording = record(
        host("plain"), options=["--local-dir", tmp_path / "local"], folder=tmp_path, status=7
    )
    assert str(tmp_path / "local") in warnings_of(recording.result)[-1]
    assert report(tmp_path / "local")["coverage"]["complete"]


def test_size_cap():
    recording = same_with_collector(host("plain"), 3000, options=["--max-size", "16KiB"])
    assert 8 << 10 < recording.log.stat().st_size <= 16 << 10
    assert "--max-size" in Log(recording.log).notes("truncated")[0]
    assert len(warnings_of(recording.result)) == 1
    assert "truncated" in note_codes(report(recording.logs))


def test_log_holds_the_program_but_no_environment():
    log = recorded(annotating(), "an argument", env={"TOKEN": "hunter2"})
    assert log.process["command"] == str(annotating())
    assert "hunter2" not in str(log.events)


def test_log_holds_the_arguments_on_request_but_no_environment():
    log = recorded(annotating(), "an argument", options=["--arguments"], env={"TOKEN": "hunter2"})
    events = text_report("dump", "--arguments", log.path)
    assert f'command="{annotating()} an argument"' in events and "hunter2" not in events


def test_quiet():
    assert record(annotating(), options=["--quiet"]).result.stderr == ""


@pytest.mark.parametrize(
    ("arguments", "env", "status", "words"),
    [
        ((), {}, 2, "no program"),
        (("--nonsense", "true"), {}, 2, "--nonsense"),
        (("--ranks", "4-", "true"), {}, 2, "--ranks: expected a list"),
        (("--max-size", "big", "true"), {}, 2, "--max-size: expected a size"),
        (("-o", "", "true"), {}, 2, "--output needs a value"),
        (("true",), {"UMPROF_QUIET": "maybe"}, 2, "UMPROF_QUIET: expected 1 or 0"),
        (("--check", "true"), {}, 2, "takes no program"),
        (("/nowhere/program",), {}, 127, "/nowhere/program: No such file"),
        (("/",), {}, 126, "Permission denied"),
    ],
)
def test_mistake_gets_one_line(arguments, env, status, words):
    result = run(UM_RECORD, *arguments, env=env, status=status)
    assert words in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""


def test_bad_variable_under_a_bare_preload_is_only_a_warning(tmp_path):
    env = preloading(LIBUMPROF) | {"UMPROF_OUTPUT": tmp_path, "UMPROF_MAX_SIZE": "big"}
    (warning,) = warnings_of(simulate(host("plain"), env=env, status=7).result)
    assert "UMPROF_MAX_SIZE=big" in warning
    assert report(tmp_path)["coverage"]["complete"]


def test_options_after_the_program_are_its_own():
    assert (
        run(UM_RECORD, "echo", "-o", "--help", "a b", env=preloading()).stdout == "-o --help a b\n"
    )


def test_installation_can_move_even_to_a_path_with_spaces(tmp_path):
    for file, folder in ((UM_RECORD, "bin"), (LIBUMPROF, "lib")):
        (tmp_path / "my tools" / folder).mkdir(parents=True)
        shutil.copy(file, tmp_path / "my tools" / folder)
    (tmp_path / "link").symlink_to(tmp_path / "my tools/bin/um-record")
    run(tmp_path / "link", "-o", tmp_path / "logs", host("plain"), env=sim_env(), status=7)
    assert report(tmp_path / "logs")["totals"]["htod_bytes"] == 64 << 10


def test_a_program_that_leaves_no_log_is_told_why(tmp_path):
    said = run(UM_RECORD, "-o", tmp_path / "logs", "/bin/true", env=preloading()).stderr
    assert said.count("\n") == 1 and f"/bin/true left no log in {tmp_path}/logs" in said
    assert run(UM_RECORD, "--quiet", "/bin/true", env=preloading()).stderr == ""


def test_no_log_is_missed_of_a_scripts_child_or_of_a_program_that_cannot_start(tmp_path):
    script = ("sh", "-c", f"env -u UMPROF_NAMER {host('plain')}; true")
    assert "no log" not in run(UM_RECORD, "-o", tmp_path, *script, env=sim_env()).stderr
    assert "no log" not in run(UM_RECORD, tmp_path / "none", env=preloading(), status=127).stderr


@pytest.mark.parametrize("name", ["plain-1.x", "my logs", "it's $HOME;*"])
def test_the_command_for_the_report_can_be_pasted(tmp_path, name):
    said = run(UM_RECORD, "-o", tmp_path / name, host("plain"), env=sim_env(), status=7).stderr
    words = said.split("see the report with: um-report ")[1].splitlines()[0]
    assert run("sh", "-c", f"printf '[%s]' {words}").stdout == f"[{tmp_path / name}]"
    assert ("'" in words) == (name != "plain-1.x")


def test_manual_has_every_option_and_its_variable():
    manual = (ROOT / "docs/man/um-record.1").read_text().replace("\\-", "-")
    options = re.findall(r"^  (?:-., | {4})--([a-z-]+)", run(UM_RECORD, "--help").stdout, re.M)
    assert {"output", "check", "migrations-only"} <= set(options)
    for option in options:
        assert f"--{option}" in manual
        variable = "UMPROF_" + option.upper().replace("-", "_")
        assert variable in manual or option in ("check", "report", "version", "help")
