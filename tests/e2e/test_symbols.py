"""Sites, stacks and lines from real binaries, wherever those have gone since the run."""

import re
import shutil

import pytest
from collector_hosts import record_without_names
from harness import BUILD, ROOT, dump, note_codes, report, run
from logs import BASE, HTOD, MIB, MS, Log
from simulated import record

PROGRAMS = BUILD / "tests/symbols"
SOURCE = "tests/symbols/program.cc"
LINES = {
    match[1]: number
    for number, text in enumerate((ROOT / SOURCE).read_text().splitlines(), 1)
    if (match := re.search(r"// LINE (\w+)", text))
}
SITE = f"{SOURCE}:{LINES['allocate']}"


def recorded(tmp_path, name="program", *arguments, recorder=record):
    """A private copy of a program, and its log."""
    (tmp_path / "run").mkdir()
    program = shutil.copy(PROGRAMS / name, tmp_path / "run/app")
    return program, recorder(program, *arguments).log


def site(log, *options):
    return report(*options, log)["rows"][0]["site"]


def test_sites_lines_and_inlined_frames(tmp_path):
    program, log = recorded(tmp_path)
    assert site(log) == SITE
    rows = report("--by", "stack", log)["rows"]
    (cpu,) = (row["stack"] for row in rows if row["cpu_faults"])
    assert [(frame["function"], frame["line"]) for frame in cpu] == [
        ("mesh::poke(char volatile*)", LINES["poke"]),
        ("void mesh::relax<char>(char*, unsigned long)", LINES["relax"]),
    ]
    (gpu,) = (row["stack"] for row in rows if row["gpu_faults"])
    assert [frame["line"] for frame in gpu[:2]] == [LINES["launch"], LINES["main"]]
    assert (gpu[0]["file"], gpu[0]["module"]) == (SOURCE, str(program))
    lines = {row["line"] for row in report("--by", "line", log)["rows"]}
    assert lines == {f"{SOURCE}:{LINES[name]}" for name in ("poke", "launch")}


@pytest.mark.parametrize("layout", ["build-id", "flat", "debuglink"])
def test_a_stripped_binary_with_separate_debug_information(layout, tmp_path):
    program, log = recorded(tmp_path, recorder=record_without_names)
    (build_id,) = (m["build_id"] for m in dump(log, "module") if m["path"] == str(program))
    debug = {
        "build-id": tmp_path / f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug",
        "flat": tmp_path / "debug/app.debug",
        "debuglink": tmp_path / "debug/other-name.dbg",
    }[layout]
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    assert re.fullmatch(r"app\+0x[0-9a-f]+", site(log))
    assert site(log, "--debug-dir", tmp_path / "debug") == SITE
    named_while_stripped = record(program).log
    program.unlink()
    assert re.fullmatch(r"app\+0x[0-9a-f]+", site(named_while_stripped))
    if layout != "debuglink":  # the link went with the program
        assert site(named_while_stripped, "--debug-dir", tmp_path / "debug") == SITE


def test_a_binary_that_is_elsewhere(tmp_path):
    program, log = recorded(tmp_path, recorder=record_without_names)
    moved = tmp_path / "root" / program.relative_to("/")
    moved.parent.mkdir(parents=True)
    program.rename(moved)
    assert "was not found" in report(log)["coverage"]["notes"][0]["text"]
    assert site(log, "--sysroot", tmp_path / "root") == SITE
    assert site(log, "--debug-dir", moved.parent) == SITE


@pytest.mark.parametrize("name", ["program", "without_id"])
def test_a_rebuilt_binary_never_gives_lines(name, tmp_path):
    program, log = recorded(tmp_path, name, recorder=record_without_names)
    assert site(log) == SITE
    shutil.copy(PROGRAMS / ("rebuilt" if name == "program" else name), program)
    result = report("--by", "stack,allocation", log)
    assert "has been rebuilt" in result["coverage"]["notes"][0]["text"]
    assert result["coverage"]["complete"]
    frames = [f for row in result["rows"] for f in row["stack"] if f["module"] == str(program)]
    assert frames
    assert all(f["line"] is None and f["function"].startswith("app+0x") for f in frames)


def test_libraries_that_were_unloaded(tmp_path):
    _, log = recorded(tmp_path, "program", PROGRAMS / "lib100.so", PROGRAMS / "lib200.so")
    result = report(log)
    assert {row["site"]: row["size_bytes"] for row in result["rows"] if row["site"]} == {
        SITE: MIB,
        "tests/symbols/plugin.c:102": 2 * MIB,
        "tests/symbols/plugin.c:202": 4 * MIB,
    }
    assert "no-symbols" not in note_codes(result)


def test_an_instruction_is_looked_up_in_the_module_of_its_time(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "a")
    for number, (name, since, until) in enumerate((("old", 0, 20), ("new", 10, 40)), 1):
        log.add(since * MS, "module", id=number, path=name, bias=MIB, start=MIB, end=2 * MIB)
        log.add(until * MS, "module_gone", id=number)
    for time in (5, 15, 30, 50):
        log.cpu_fault(time * MS, BASE, pc=MIB + 16)
    rows = report("--by", "line", log.save(tmp_path))["rows"]
    assert {r["line"]: r["cpu_faults"] for r in rows} == {
        "old+0x10": 1,
        "new+0x10": 1,
        "0x100010": 2,
    }


def test_a_name_too_long_for_the_cxx_library_is_demangled(tmp_path):
    log = Log()
    log.kernel(0, MS, 2 * MS, "_Z6kernelIJ" + "".join(f"7Tag{n:04}" for n in range(250)) + "EEvv")
    log.migrate(MS, HTOD, BASE, MIB)
    (row,) = report("--by", "kernel", log.save(tmp_path))["rows"]
    assert row["kernel"].startswith("void kernel<Tag0000, Tag0001, ")
