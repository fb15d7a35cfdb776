"""Annotations from real releases of NVTX and Kokkos."""

import sys

from collector_hosts import logs_in
from harness import ROOT, UM_RECORD, report, run, text_report
from real import REAL
from simulated import record
from test_pieces import build_for_simulator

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
    assert "architecture" not in text_report(tmp_path) and "mdspan" not in text_report(tmp_path)


def test_an_rmm_pool_has_its_site_in_the_users_file_and_named_pieces(tmp_path):
    flags = ["-std=c++17", "-DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE"]
    for folder in ("librmm/include/rapids", "librmm/include", "rapids_logger/include"):
        flags.append(f"-isystem{REAL / 'rmm' / folder}")
    libraries = [
        REAL / "rmm/librmm/lib64/librmm.so",
        REAL / "rmm/rapids_logger/lib64/librapids_logger.so",
    ]
    libraries += [f"-Wl,-rpath,{library.parent}" for library in libraries]
    program = build_for_simulator(
        tmp_path, "g++", *flags, ROOT / "tests/real/rmm_pool.cc", *libraries
    )

    result = report(record(program).logs)
    (pool,) = result["rows"]
    assert "rmm_pool.cc:" in pool["site"] and pool["size_bytes"] == 32 << 20
    assert "pool" in {note["code"] for note in result["coverage"]["notes"]}
    assert sum(part["bytes"] for part in result["findings"][0]["ranges"]) == 2 << 20

    result = report(record(program, "named").logs)
    moved = {
        row["allocation"]: row["htod_bytes"] >> 20 for row in result["rows"] if row["htod_bytes"]
    }
    assert moved == {"mesh": 4, "errors": 12}
    assert all("rmm_pool.cc:" in row["site"] for row in result["rows"])
    assert (result["findings"][0]["id"], result["findings"][0]["allocation"]) == (
        "ping-pong",
        "errors",
    )
