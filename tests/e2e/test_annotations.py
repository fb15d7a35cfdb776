"""NVTX and Kokkos, through their real headers and libraries."""

import platform
import sys
from pathlib import Path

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
from harness import LIBUMPROF, ROOT, note_codes, report, text_report
from simulated import record, simulate

UNIT = 64 << 10
NVTX, REGION, KERNEL, DEEP_COPY = range(4)


def test_every_form_of_nvtx_from_c():
    recording = record(host("nvtx_core"))
    assert recording.result.stdout == "0 1 2 0 3 3 2 1 0 -1 0\n"
    log = Log(recording.log)
    assert log.values("push", "name", "domain") == [
        ("push A", None),
        ("push B", None),
        ("push é世😀", None),
        ("own", "solver"),
        ("push Ex", None),
    ]
    assert log.values("pop", "domain") == [None] * 5 + ["solver"]
    assert log.values("mark", "name", "domain") == [
        *((f"mark {form}", None) for form in ("A", "W", "Ex")),
        ("mark registered", "wide"),
        *[(None, None)] * 2,
    ]
    starts = dict(log.values("range_start", "id", "name"))
    ended = [starts[number] for number in log.values("range_end", "id")]
    assert ended == ["start W", "start Ex", "start in domain", "start A"]
    worker = log.of("range_end")[-1]["thread"]
    assert log.values("thread_name", "thread", "name") == [
        (log.process["pid"], "main thread"),
        (worker, "worker"),
    ]
    assert log.values("name", "address", "name") == [
        (log.of("allocate")[0]["address"] + 100, "resource")
    ]
    assert [row["allocation"] for row in report(recording.logs)["rows"]] == ["resource"]


def test_payload_marks_and_ranges_pair_with_plain_ones():
    recording = record(host("nvtx_payload"))
    assert recording.result.stdout == "1 0 1 1 0\n"
    log = Log(recording.log)
    assert log.values("push", "name") == ["init", "pushed", "solve"]
    assert log.values("pop", "domain") == ["library", "library", None]
    assert log.values("range_start", "name") == ["started", "init"]
    assert log.values("range_end", "id") == log.values("range_start", "id")
    marks = ["attached", "aligned", "schema", "packed", "full", "plain", None, None]
    assert log.values("mark", "name") == marks
    assert "unbalanced-regions" not in note_codes(report(recording.logs))


def test_ranges_from_cxx_nest():
    recording = record(host("nvtx_cxx"))
    log = Log(recording.log)
    assert log.values("push", "name", "domain") == [
        ("timestep", None),
        ("collide", "physics"),
        ("work", None),
    ]
    assert (log.values("mark", "name"), log.values("range_start", "name")) == (
        ["marked"],
        ["unique"],
    )
    rows = report(recording.logs, "--by", "region")["rows"]
    assert [row["region"] for row in rows if row["htod_bytes"]] == [["timestep", "collide", "work"]]


def test_each_shared_object_has_its_own_nvtx_and_all_are_heard():
    log = recorded(host("unloading"), host("libplugin_a.so"), host("libplugin_b.so"))
    names = log.values("push", "name")
    assert [names.count(name) for name in ("main", "plugin a", "plugin b")] == [1, 20, 20]


def test_pythons_nvtx_package():
    pytest.importorskip("nvtx")
    log = recorded(Path(sys.executable), ROOT / "tests/hosts/nvtx_python.py", env=preloading())
    assert log.values("push", "name", "domain") == [
        ("decorated", None),
        ("größe", "library"),
        ("pushed", None),
    ]
    assert len(log.of("pop")) == 3
    assert (log.values("mark", "name"), log.values("range_start", "name")) == (
        ["here"],
        ["started"],
    )
    assert log.values("range_end", "id") == log.values("range_start", "id")


def test_pieces_of_a_pool_have_their_own_lifetimes():
    recording = record(host("nvtx_pool"))
    log = Log(recording.log)
    (pool,) = log.values("allocate", "address")
    events = log.of("piece", "piece_resize", "piece_end")
    assert [
        (e["event"], (e["address"] - pool) // UNIT, e.get("bytes", 0) // UNIT) for e in events
    ] == [
        ("piece", 0, 1),
        ("piece", 1, 1),
        ("piece_resize", 1, 2),
        ("piece_end", 0, 0),
        ("piece_end", 1, 0),
        ("piece", 0, 3),
        ("piece_end", 0, 0),
    ]
    moved = {row["allocation"]: row["htod_bytes"] // UNIT for row in report(recording.logs)["rows"]}
    assert moved == {"one": 1, "two": 2, "three": 3, "pool": 4}


def kokkos(*arguments, **env):
    return record(host("kokkos_host"), *arguments, env=preloading() | env)


def annotations(log):
    kinds = ("push", "pop", "range_start", "range_end", "mark", "piece", "piece_end")
    return [(e["event"], e.get("kind"), e.get("name")) for e in log.of(*kinds)]


def test_real_kokkos_without_fences():
    recording = kokkos()
    assert recording.result.stdout == "fenced: 0\nsum: 499500\n"
    log = Log(recording.log)
    pushes = log.values("push", "kind", "name")
    assert [push for push in pushes if not push[1].startswith("Kokkos::")] == [
        (REGION, "solve"),
        (KERNEL, "fill"),
        (KERNEL, "sum"),
        (KERNEL, "scan"),
        (DEEP_COPY, "deep_copy b <- a"),
    ]
    assert sorted(log.values("pop", "kind")) == sorted(kind for kind, _ in pushes)
    views = [piece for piece in log.of("piece") if piece["name"] in ("a", "b")]
    assert [(view["name"], view["bytes"], view["source"]) for view in views] == [
        ("a", 8000, 0),
        ("b", 8000, 0),
    ]
    assert {view["address"] for view in views} <= set(log.values("piece_end", "address"))
    assert "kokkos_host" in log.stack_files(views[0]["stack"])
    assert log.values("range_start", "kind", "name") == [(REGION, "first"), (REGION, "second")]
    assert log.values("range_end", "id") == log.values("range_start", "id")
    assert log.values("mark", "name") == ["event"]
    result = report(recording.logs)
    assert result["metadata"]["mesh"] == "10 x 10" and "truncated" not in note_codes(result)
    assert "10 x 10" in text_report(recording.logs)


def test_preloading_alone_finds_old_kokkos(tmp_path):
    simulate(host("kokkos_host"), env=preloading(LIBUMPROF) | {"UMPROF_OUTPUT": tmp_path})
    assert "solve" in logs_in(tmp_path)[0].values("push", "name")


@pytest.mark.parametrize(
    ("answer", "fenced"), [({}, 1), ({"TOOL_FENCES": 1}, 1), ({"TOOL_FENCES": 0}, 0)]
)
def test_chained_tool_hears_the_same_and_counts_nothing_twice(answer, fenced):
    env = {"KOKKOS_PROFILE_LIBRARY": host("libkokkos_tool.so")} | answer
    alone = simulate(host("kokkos_host"), env=preloading() | env).result.stdout
    recording = kokkos(**env)
    assert recording.result.stdout == alone
    assert f"fenced: {fenced}" in alone and "tool: stop 41" in alone
    assert annotations(Log(recording.log)) == annotations(Log(kokkos().log))


def test_tool_is_chained_on_ranks_that_are_not_recorded():
    env = {"KOKKOS_PROFILE_LIBRARY": host("libkokkos_tool.so")}
    alone = simulate(host("kokkos_host"), env=preloading() | env).result.stdout
    recording = kokkos(**env, UMPROF_RANKS=0, PMI_RANK=1)
    assert recording.result.stdout == alone and not recording.logs.exists()


def test_tool_that_cannot_be_loaded_gets_a_warning():
    recording = kokkos(KOKKOS_PROFILE_LIBRARY="/nowhere/tool.so")
    (warning,) = warnings_of(recording.result)
    assert "/nowhere/tool.so" in warning
    assert "solve" in Log(recording.log).values("push", "name")


def test_tool_named_on_the_command_line_does_not_abort_old_kokkos():
    assert (
        "tool: push solve"
        in kokkos(f"--kokkos-tools-library={host('libkokkos_tool.so')}").result.stdout
    )


@pytest.mark.parametrize("program", ["kokkos_loader", "kokkos_loader_shared"])
@pytest.mark.parametrize(
    "variables", [(), ("TOOLS_LIBS",), ("PROFILE_LIBRARY",), ("TOOLS_LIBS", "PROFILE_LIBRARY")]
)
def test_new_kokkos_gets_no_new_warning_and_no_conflict(program, variables):
    env = {f"KOKKOS_{name}": host("libkokkos_tool.so") for name in variables}
    recording = record(host(program), env=env)
    output = recording.result.stdout
    assert ("deprecated" in output) == (
        "PROFILE_LIBRARY" in variables and program == "kokkos_loader"
    )
    assert ("tool: push region" in output) == bool(variables)
    assert Log(recording.log).values("push", "kind", "name") == [(REGION, "region")]


def test_first_tool_of_a_list_can_find_the_next():
    env = {"KOKKOS_TOOLS_LIBS": f"{host('libkokkos_tool.so')};second.so"}
    assert "next is second.so" in same_with_collector(host("kokkos_loader"), env=env).result.stdout


def test_chained_tool_finds_itself_in_the_variable():
    env = {"KOKKOS_TOOLS_LIBS": host("libkokkos_tool.so")}
    assert "tool: init" in same_with_collector(host("kokkos_loader"), env=env).result.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="elsewhere a struct is a pointer")
def test_chained_tool_that_takes_the_interface_by_pointer():
    env = {"KOKKOS_TOOLS_LIBS": host("libkokkos_tool.so"), "TOOL_TAKES_POINTER": 1}
    assert "0x1234" in same_with_collector(host("kokkos_loader"), env=env).result.stdout


def test_tool_that_kokkos_loads_in_our_place_reaches_its_own_hooks():
    recording = record(host("kokkos_loader"), "new", host("libkokkos_tool.so"))
    assert "tool: begin scan" in recording.result.stdout


def test_static_old_kokkos_needs_its_option():
    assert not record(host("kokkos_loader"), "old").logs.exists()
    log = recorded(host("kokkos_loader"), "old", options=["--old-kokkos"])
    assert log.values("push", "name") == ["region"]
