"""The conjugate-gradient solve with its halo exchange, under the real mpirun."""

import shutil

import pytest
from harness import SANITIZED, report
from simulated import BYTES, COUNTS, FAULTS, assert_rows_equal_ledger, record_workload

RANKS = 4
MPIRUN = (
    *("mpirun", "-n", RANKS, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"),
)
# Open MPI does not free all that it allocates.
ENV = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"} if SANITIZED else {}

pytestmark = pytest.mark.skipif(not shutil.which("mpirun"), reason="mpirun is not installed")


def test_four_ranks_merge_into_the_sum_of_their_ledgers():
    recording = record_workload("cg_solve_mpi", launcher=MPIRUN, env=ENV)
    assert len(list(recording.logs.glob("*.umlog"))) == RANKS
    assert_rows_equal_ledger(recording, "allocation", (*BYTES, *COUNTS, *FAULTS))
    assert_rows_equal_ledger(recording, "region", BYTES)
    assert_rows_equal_ledger(recording, "kernel", BYTES)

    result = report(recording.logs)
    (halo,) = (row for row in result["rows"] if row["allocation"] == "halo_send")
    assert halo["instances"] == RANKS
    assert halo["ranks"]["dtoh_bytes"]["mean"] * RANKS == halo["dtoh_bytes"] > 0
    assert result["findings"][0]["id"] == "ping-pong"
    assert "shared-gpu" not in {finding["id"] for finding in result["findings"]}

    rows = report("--by", "rank,device", recording.logs)["rows"]
    gpus = {row["rank"]: row["device"] for row in rows if row["htod_bytes"]}
    assert sorted(gpus) == sorted(gpus.values()) == list(range(RANKS))
