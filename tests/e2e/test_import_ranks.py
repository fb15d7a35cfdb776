"""Several databases in one report: which rank each is, and whether they are one run."""

import pytest
from databases import BEGAN, COPIES, PID, PROCESS, SECOND, export, migration, options
from harness import UM_REPORT, note_codes, report, run
from logs import KIB, MS


def rank_file(path, pages, later=0, variables="", **changes):
    capture = options(True) + [("PROCESS_0:ENVIRONMENT_VARIABLE", v) for v in variables.split()]
    rows = {
        COPIES: [migration(12 * MS, pages * 4 * KIB)],
        "TARGET_INFO_SESSION_START_TIME": [(BEGAN + later + pages,)],
        "META_DATA_CAPTURE": capture,
    }
    return export(path, **(rows | changes))


def pages_by_rank(result):
    return {row["rank"]: row["htod_bytes"] // (4 * KIB) for row in result["rows"]}


@pytest.mark.parametrize(
    ("names", "ranks"),
    [
        (("v100.2.sqlite3", "v100.10.sqlite3"), (2, 10)),
        (("rank0/report1.sqlite", "rank3/report1.sqlite"), (0, 3)),
        (("pid.9999.sqlite", "pid.10000.sqlite"), (0, 1)),
        (("east.sqlite", "west.sqlite"), (0, 1)),
    ],
)
def test_databases_that_record_no_rank(names, ranks, tmp_path):
    paths = [rank_file(tmp_path / name, pages) for pages, name in enumerate(names, 1)]
    result = report("--by", "rank", *paths)
    assert pages_by_rank(result) == {ranks[0]: 1, ranks[1]: 2}
    assert note_codes(result) == {"not-recorded"}
    assert len(report("--by", "device", *paths)["rows"]) == 2
    assert report("--by", "rank", *reversed(paths)) == result
    assert report("--rank", ranks[1], *paths)["totals"]["htod_bytes"] == 8 * KIB


def test_recorded_ranks_come_first(tmp_path):
    paths = (
        rank_file(tmp_path / "r0", 1, MPI_RANKS=[(PROCESS | PID, 2)]),
        rank_file(tmp_path / "r1", 2, variables='SLURM_PROCID="1" PMI_RANK="0"'),
        rank_file(tmp_path / "r2", 3, variables='SLURM_PROCID="0" MY_PMI_RANK="5"'),
        rank_file(tmp_path / "r3", 4, TARGET_INFO_SYSTEM_ENV=[("DeviceEnvironment", "PMI_RANK=7")]),
    )
    assert pages_by_rank(report("--by", "rank", *paths)) == {2: 1, 0: 2, 1: 3, 7: 4}


def test_the_launcher_s_size_shows_a_missing_rank(tmp_path):
    variables = 'OMPI_COMM_WORLD_RANK="{}" OMPI_COMM_WORLD_SIZE="3"'
    paths = [
        rank_file(tmp_path / name, 1, later=rank * SECOND, variables=variables.format(rank))
        for rank, name in enumerate("abc")
    ]
    assert note_codes(report(*paths)) == set()
    assert "No log from rank 1 of 3" in run(UM_REPORT, "--strict", *paths[::2], status=3).stdout
    assert pages_by_rank(report("--strict", "--by", "rank", paths[2])) == {2: 1}


@pytest.mark.parametrize("changes", [{}, {"MPI_RANKS": [(PROCESS | PID, 0)]}])
def test_one_run_after_another_is_not_a_job(changes, tmp_path):
    paths = [rank_file(tmp_path / f"report{i}.sqlite", 1, i * SECOND, **changes) for i in (1, 2)]
    assert "mixed-runs" in note_codes(report(*paths))


def test_a_copy_is_not_another_rank_of_the_run(tmp_path):
    paths = [rank_file(tmp_path / name, 1) for name in ("run.sqlite", "backup.sqlite")]
    assert pages_by_rank(report("--by", "rank", *paths)) == {0: 1}
