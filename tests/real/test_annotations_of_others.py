"""Annotations from real releases of NVTX and Kokkos."""

import sys

from collector_hosts import logs_in
from harness import ROOT, UM_RECORD, report, run
from real import REAL

HEADER_BYTES = 128
STATE_VECTOR = """
import lightning_kokkos_ops as kokkos
vector = kokkos.StateVectorC128(18)
"""


def test_nvtx_3_2_emits_its_events(tmp_path):
    program = (sys.executable, ROOT / "tests/hosts/nvtx_python.py")
    run(UM_RECORD, "-o", tmp_path, *program, env={"PYTHONPATH": REAL / "nvtx-3.2"})
    (log,) = logs_in(tmp_path)
    assert log.values("push", "name") == ["decorated", "größe", "pushed"]


def test_a_view_of_a_static_kokkos_5_is_named(tmp_path):
    env = {"PYTHONPATH": REAL / "kokkos-5/pennylane_lightning", "OMP_PROC_BIND": "false"}
    run(UM_RECORD, "-o", tmp_path, "--system-memory", sys.executable, "-c", STATE_VECTOR, env=env)
    rows = {row["allocation"]: row for row in report(tmp_path)["rows"]}
    assert (rows["data_"]["size_bytes"], rows["data_"]["kind"]) == (
        (16 << 18) + HEADER_BYTES,
        "system",
    )
