"""Remedies that could break a program come with their condition, or not at all."""

import pytest
from harness import report, run, text_report
from logs import BASE, KIB, MIB, MS, READ, WRITE, Log
from programs import remedy_ids

ATOMIC = 3
MPI_SEND = (("main", "app.c", 9), ("MPI_Send", None, 0))
SHAPES = {
    "scalar": {"size": 4},
    "thrashing flag": {"size": 4, "thrashes": True},
    "thrashing array": {"size": MIB, "thrashes": True},
    "MPI buffer": {"size": MIB, "host_code": MPI_SEND},
    "shared page": {"size": 4, "has_neighbour": True},
}


def shared(tmp_path, gpu, host, size, thrashes=False, host_code=(), has_neighbour=False, **machine):
    """The findings for memory that the two sides take turns at."""
    log = Log()
    for key, value in machine.items():
        log.add(0, "property", key=key, value=value)
    log.allocate(0, BASE, size, "counter")
    if has_neighbour:
        log.allocate(0, BASE + KIB, size, "other")
    moved = max(size, 4 * KIB)
    end = log.bounce(MS, BASE, moved, 9, gpu, host, stack=log.stack(*host_code))
    if thrashes:
        log.add(end, "thrashing", address=BASE, bytes=moved, devices=1)
    return report(log.save(tmp_path))["findings"]


def pinned_conditions(findings):
    remedies = [remedy for finding in findings for remedy in finding["remedies"]]
    conditions = [remedy["condition"] or "" for remedy in remedies if remedy["id"] == "use-pinned"]
    assert conditions
    return conditions


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("gpu, host", [(WRITE, WRITE), (WRITE, 0), (ATOMIC, READ)])
def test_pinned_memory_needs_a_condition_where_both_sides_may_write(shape, gpu, host, tmp_path):
    findings = shared(tmp_path, gpu, host, **SHAPES[shape])
    assert all("atomics" in condition for condition in pinned_conditions(findings))
    assert not any("cudaMallocHost((void" in finding["advice"] for finding in findings)


@pytest.mark.parametrize("shape", SHAPES)
def test_pinned_memory_never_comes_first_after_an_atomic_fault(shape, tmp_path):
    for finding in shared(tmp_path, ATOMIC, WRITE, **SHAPES[shape]):
        assert remedy_ids(finding)[0] != "use-pinned"


def test_an_atomic_fault_without_an_owner_may_be_any_arrays(tmp_path):
    log = Log()
    log.allocate(0, BASE, 4, "counter")
    end = log.bounce(MS, BASE, 4 * KIB, 9, WRITE, WRITE)
    log.add(end, "thrashing", address=BASE, bytes=4 * KIB, devices=1)
    log.gpu_fault(end, 1000, BASE + 64 * MIB, access=ATOMIC)
    assert remedy_ids(report(log.save(tmp_path))["findings"][0])[0] != "use-pinned"


def test_a_copy_is_not_atomic_either(tmp_path):
    first = shared(tmp_path, ATOMIC, WRITE, 4)[0]["remedies"][0]
    assert first["id"] == "copy-explicitly" and "while a kernel runs" in first["condition"]


def test_there_is_no_condition_where_one_side_reads_or_the_link_is_coherent(tmp_path):
    buffer = SHAPES["MPI buffer"]
    assert pinned_conditions(shared(tmp_path, WRITE, READ, **buffer)) == [""]
    assert pinned_conditions(shared(tmp_path, WRITE, WRITE, **buffer, addressing="ats")) == [""]


@pytest.fixture(scope="module")
def gpu_choice(tmp_path_factory):
    """The script as it would be pasted from a narrow terminal."""
    folder = tmp_path_factory.mktemp("ranks")
    for rank in range(2):
        log = Log(rank, 2, uuid="ab" * 15)
        log.kernel(MS, MS, 2 * MS, "push")
        log.save(folder / f"{rank}.umlog")
    code = report(folder)["findings"][0]["advice"].split("\n", 1)[1]
    text = text_report(folder, env={"COLUMNS": 40})
    assert set(code.splitlines()) <= {line.strip() for line in text.splitlines()}
    return code


@pytest.mark.parametrize(
    "variables, visible",
    [
        ({"OMPI_COMM_WORLD_LOCAL_RANK": 1, "SLURM_LOCALID": 0}, "1"),
        ({"MPI_LOCALRANKID": 1, "SLURM_LOCALID": 0}, "1"),
        ({"FLUX_TASK_LOCAL_ID": 2, "SLURM_LOCALID": 0}, "2"),
        ({"PALS_LOCAL_RANKID": 3}, "3"),
        ({"MV2_COMM_WORLD_LOCAL_RANK": 1}, "1"),
        ({"SLURM_LOCALID": 0}, "0"),
        ({"SLURM_LOCALID": 1, "GIVEN": "4,6"}, "6"),
        ({"SLURM_LOCALID": 2, "GIVEN": "4,6"}, "4,6"),
        ({"GIVEN": "4,6"}, "4,6"),
        ({}, "unset"),
    ],
)
def test_the_choice_of_a_gpu_suits_each_launcher_and_never_hides_all(
    variables, visible, gpu_choice
):
    script = f"""
        unset CUDA_VISIBLE_DEVICES
        [ -z "${{GIVEN-}}" ] || export CUDA_VISIBLE_DEVICES=$GIVEN
        {gpu_choice}
        printenv CUDA_VISIBLE_DEVICES || echo unset
    """
    assert run("sh", "-euc", script, env=variables).stdout == visible + "\n"
