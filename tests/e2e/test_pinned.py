"""Pinned memory, malloc memory that is tracked by default, and what using them in place costs."""

import ctypes.util
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, TRACKS_BY_DEFAULT, UM_RECORD, dump, note_codes, report, run
from node_hosts import needs_own_malloc
from simulated import record, record_workload, sim_env, simulate

sys.path.append(str(ROOT / "tests/gpu"))
from scans import kernels_of

PINNING = BUILD / "tests/hosts/pinning"
MIB = 1 << 20
COHERENT = {"SIM_COHERENT": 1}
HOOKS = "libumprof-system.so"

asks_the_simulator = pytest.mark.skipif(
    not TRACKS_BY_DEFAULT, reason="a real driver or a sanitizer would decide"
)


def line_of(name):
    lines = (ROOT / "tests/hosts/pinning.cpp").read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"// line of {name}"))
    return f"pinning.cpp:{number}"


def rows_of(result):
    return {Path(row["allocation"]).name: row for row in result["rows"]}


@pytest.fixture(scope="module")
def discrete():
    return record(PINNING)


@pytest.fixture(scope="module")
def coherent():
    return record(PINNING, env=COHERENT, options=["--system-memory"])


def test_each_way_to_pin_gives_a_row_with_name_and_site(discrete):
    rows = rows_of(report(discrete.logs))
    assert {row["kind"] for row in rows.values()} == {"pinned"}
    assert rows.pop("piece")["size_bytes"] == 4096
    assert {name: (Path(row["site"]).name, row["size_bytes"]) for name, row in rows.items()} == {
        "allocated": (line_of("allocated"), 4 * MIB),
        line_of("unnamed"): (line_of("unnamed"), 4 * MIB),
        "pool": (line_of("pool"), 4 * MIB),
        "halo": (line_of("halo"), MIB),
    }
    freed = {event["serial"] for event in dump(discrete.log, "free")}
    assert freed == {event["serial"] for event in dump(discrete.log, "allocate")}


def test_pinned_memory_is_no_finding_and_explains_silence(discrete):
    result = report(discrete.logs)
    assert result["findings"] == [] and note_codes(result) == set()
    assert result["coverage"]["complete"] and result["totals"]["htod_bytes"] == 0


def test_a_summary_keeps_the_kind(discrete, tmp_path):
    run(BUILD / "bin/um-report", "--format", "summary", "-o", tmp_path / "s.umsum", discrete.logs)
    assert report(tmp_path / "s.umsum")["rows"] == report(discrete.logs)["rows"]


@needs_own_malloc
def test_pinning_part_of_a_tracked_block_leaves_the_block(coherent):
    rows = rows_of(report(coherent.logs))
    assert (rows["vector"]["kind"], rows["vector"]["size_bytes"]) == ("system", 4 * MIB)
    assert (rows["halo"]["kind"], rows["halo"]["size_bytes"]) == ("pinned", MIB)
    assert Path(rows["halo"]["site"]).name == line_of("halo")
    sizes = [list(kernel.arrays.values()) for kernel in kernels_of(dump(coherent.log))]
    assert sizes == [[4 * MIB], [4 * MIB], [4 * MIB], [4096], [MIB], [4 * MIB]]


def test_use_in_place_is_charged_at_the_speed_of_the_link(discrete, coherent):
    for recording, bytes_per_ns in ((discrete, 12), (coherent, 280)):
        first = recording.ledger.kernels[0]
        assert first["in_place_bytes"] == 4 * MIB
        assert first["in_place_ns"] == 4 * MIB // bytes_per_ns
        operation = dump(recording.log, "operation")[0]
        assert operation["duration"] >= first["in_place_ns"] + 2 * MIB


def test_memory_on_the_gpu_is_not_charged():
    def charged(name, *arguments, env=None):
        return sum(k["in_place_bytes"] for k in simulate(name, *arguments, env=env).ledger.kernels)

    assert charged("stream_add") == 0
    assert charged("thrashing") > 0
    assert charged("remote_resident", env=COHERENT) > 0
    assert charged("remote_resident", "--fixed", env=COHERENT) == 0


def preloads(*options, env=None, recorder=UM_RECORD):
    command = (recorder, "--quiet", *options, "sh", "-c", 'echo "$LD_PRELOAD"')
    result = run(*command, env=sim_env(env))
    assert result.stderr == ""
    return [Path(path).name for path in result.stdout.strip().split(":")]


@asks_the_simulator
@pytest.mark.parametrize(
    ("options", "env", "is_tracked"),
    [
        ([], {}, False),
        ([], {"SIM_DEVICES": 0, **COHERENT}, False),
        ([], COHERENT, True),
        ([], {"SIM_HMM": 1}, True),
        (["--system-memory"], {}, True),
        (["--no-system-memory"], COHERENT, False),
        (["--no-system-memory", "--system-memory"], {}, True),
        ([], {"UMPROF_NO_SYSTEM_MEMORY": 1, "UMPROF_SYSTEM_MEMORY": 1, **COHERENT}, False),
        ([], {"UMPROF_SYSTEM_MEMORY": 0, **COHERENT}, False),
    ],
)
def test_malloc_is_tracked_where_the_gpu_can_use_it(options, env, is_tracked):
    assert (HOOKS in preloads(*options, env=env)) == is_tracked


@asks_the_simulator
def test_the_default_finds_an_array_that_stays_on_the_host():
    recording = record_workload("remote_resident", env=COHERENT)
    assert rows_of(report(recording.logs))["table"]["kind"] == "system"
    assert {tuple(k.arrays.values()) for k in kernels_of(dump(recording.log))} == {(32 * MIB,)}


@asks_the_simulator
def test_the_default_adds_no_note_to_a_program_without_large_blocks():
    assert note_codes(report(record_workload("ping_pong", env=COHERENT).logs)) == {"remote-access"}


@asks_the_simulator
@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread"])
def test_the_default_leaves_a_sanitized_program_alone(sanitizer):
    program = BUILD / f"tests/hosts/sanitized_{sanitizer}"
    alone = simulate(program, env=COHERENT, status=None).result
    recorded = record(program, env=COHERENT, options=["--quiet"], status=None).result
    assert (recorded.returncode, recorded.stdout) == (alone.returncode, alone.stdout)
    assert "umprof" not in recorded.stderr


@asks_the_simulator
@pytest.mark.parametrize("name", ["jemalloc", "asan"])
def test_the_default_works_behind_a_preloaded_allocator(name):
    library = ctypes.util.find_library(name)
    if not library:
        pytest.skip(f"lib{name} is not installed")
    env = {"LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0", **COHERENT}
    kinds = {row["kind"] for row in report(record(PINNING, env=env).logs)["rows"]}
    assert kinds == ({"pinned", "system"} if name == "jemalloc" else {"pinned"})


@asks_the_simulator
def test_an_inner_um_record_can_turn_it_off(tmp_path):
    recording = record(
        UM_RECORD, "--no-system-memory", PINNING, env=COHERENT, options=["--quiet"], folder=tmp_path
    )
    assert {event["kind"] for event in dump(recording.log, "allocate")} == {3}
    assert dump(recording.log, "note") == []


@asks_the_simulator
@pytest.mark.parametrize("options", [[], ["--system-memory"]])
def test_a_prefix_with_a_space_tracks_system_memory(tmp_path, options):
    prefix = tmp_path / "with space"
    for folder in ("bin", "lib", "libexec"):
        shutil.copytree(BUILD / folder, prefix / folder, symlinks=True)
    command = (prefix / "bin/um-record", "--quiet", *options, "-o", tmp_path / "logs", PINNING)
    assert run(*command, env=sim_env(COHERENT)).stderr == ""
    usual = report(record(PINNING, env=COHERENT).logs)
    assert rows_of(report(tmp_path / "logs")).keys() == rows_of(usual).keys()
    assert report(tmp_path / "logs")["coverage"] == usual["coverage"]


@asks_the_simulator
def test_a_static_program_and_children_run_as_without_us(tmp_path):
    source = "#include <stdio.h>\n#include <stdlib.h>\nint main() { return !malloc(1 << 22) + 6; }"
    run("cc", "-static", "-xc", "-", "-o", tmp_path / "static", input=source)
    script = f"{tmp_path}/static; echo $?; seq 300000 | sort -n | tail -n 1"
    result = record("/bin/sh", "-c", script, env=COHERENT, options=["--quiet"]).result
    assert (result.stdout, result.stderr) == ("6\n300000\n", "")
