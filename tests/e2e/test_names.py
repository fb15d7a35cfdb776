"""Names can be read: in tables of any width, without debug lines, and beside their source."""

import os
import re

import pytest
from harness import SANITIZED, UM_REPORT, report, run, text_report
from logs import BASE, HTOD, MIB, MS, US, Log
from simulated import record
from test_pieces import build_for_simulator

THRUST = "void cub::detail::for_each::static_kernel<cub::policy_hub_t::policy_500_t, long, thrust::%s<thrust::device_ptr<float> > >(long, int)"  # noqa: E501
COPIES = [f"deep_copy {name}_mirror_on_the_host <- u" for name in ("density", "pressure")]
PROGRAM = """#include "tests/sim/sim.h"
#include <string.h>
__attribute__((noinline)) char *get(size_t bytes) {
    void *block;
    cudaMallocManaged(&block, bytes, 1);
    return block;
}
__attribute__((noinline)) void solve(void) {
    char *pressure = get(2 << 20); /* \x1b[2J </script> */
    char *velocity = get(4 << 20);
    memset(pressure, 1, 2 << 20);
    cudaSimTouch(pressure, 2 << 20, 0);
    cudaSimTouch(velocity, 4 << 20, 0);
    cudaDeviceSynchronize();
}
int main(void) { solve(); }
"""
built_here = pytest.mark.skipif(SANITIZED, reason="this program is built without the sanitizer")


def kernels(tmp_path, names, site=("main", "a_rather_long_file_name.cu", 12)):
    log = Log()
    log.allocate(0, BASE, 8 * MIB, stack=log.stack(site))
    for n, name in enumerate(names):
        log.kernel((n + 1) * MS, (n + 1) * MS, (n + 1) * MS + 500 * US, name)
        log.migrate((n + 1) * MS + US, HTOD, BASE + n * MIB, MIB)
    return log.save(tmp_path)


def first_cells(text):
    table = text.split("\n\n")[-1].splitlines()
    return [re.split(r"  +", line)[0] for line in table[1:]]


@pytest.mark.parametrize("columns", [40, 60, 100])
@pytest.mark.parametrize(
    "names",
    [
        [THRUST % "fill_functor", THRUST % "copy_functor"],
        COPIES,
        ["scale(float*)", "scale(double*)"],
    ],
    ids=["thrust", "copies", "overloads"],
)
def test_shortened_names_stay_distinct(names, columns, tmp_path):
    text = text_report("--by", "kernel", kernels(tmp_path, names), env={"COLUMNS": columns})
    assert len(set(first_cells(text))) == 2
    assert max(map(len, text.splitlines())) <= columns


def test_what_differs_is_what_is_kept(tmp_path):
    path = kernels(tmp_path, [THRUST % "fill_functor", THRUST % "copy_functor"])
    cells = first_cells(text_report("--by", "kernel", path, env={"COLUMNS": 80}))
    assert "copy" in cells[0] and "fill" in cells[1]


def test_empty_columns_go_before_a_name_is_cut(tmp_path):
    text = text_report("--by", "kernel", kernels(tmp_path, COPIES), env={"COLUMNS": 70})
    assert first_cells(text) == COPIES and "THRASH" not in text


def test_no_name_is_cut_in_a_pipe(tmp_path):
    names = ["label " + "x" * 300, THRUST % "fill_functor"]
    text = text_report("--by", "kernel", kernels(tmp_path, names))
    assert first_cells(text) == [
        names[0],
        names[1].removeprefix("void ").removesuffix("(long, int)"),
    ]


def test_a_site_that_repeats_the_name_is_left_out(tmp_path):
    text = text_report(kernels(tmp_path, ["step"]), env={"COLUMNS": 100})
    assert "SITE" not in text and first_cells(text) == ["a_rather_long_file_name.cu:12"]


def recorded(tmp_path, *after_build):
    (tmp_path / "solver.c").write_text(PROGRAM)
    program = build_for_simulator(tmp_path, "gcc", "solver.c")
    if after_build:
        run(*after_build, program)
    return record(program).logs


@built_here
def test_without_lines_a_row_is_named_after_its_function(tmp_path):
    logs = recorded(tmp_path, "strip", "--strip-debug")
    rows = report(logs)["rows"]
    assert {row["allocation"] for row in rows} == {"solve", "solve #2"}
    assert all(row["site"].startswith("program+0x") for row in rows)
    assert re.search(r"solve +get ", text_report(logs))
    assert "solve at program+0x" in text_report("--by", "line", logs)


@built_here
def test_the_allocating_line_is_quoted_and_its_variable_used(tmp_path):
    logs = recorded(tmp_path)
    findings = {finding["allocation"]: finding for finding in report(logs)["findings"]}
    assert "solver.c:9: char *pressure = get(2 << 20);" in findings["solver.c:9"]["evidence"]
    assert "cudaMemPrefetchAsync(pressure, bytes" in findings["solver.c:9"]["advice"]
    assert "cudaMemPrefetchAsync(velocity, bytes" in findings["solver.c:10"]["advice"]
    text = text_report("--allocation", "solver.c:9", logs)
    assert "| solver.c:9: char *pressure" in text and "\x1b" not in text
    page = run(UM_REPORT, "--format", "html", logs).stdout
    assert "</script>" not in page.split("char *pressure")[1][:80]


@built_here
@pytest.mark.parametrize("change", ["edit", "remove", "pipe"])
def test_a_source_that_is_not_the_one_built_is_not_quoted(change, tmp_path):
    logs = recorded(tmp_path)
    before = report(logs)
    source = tmp_path / "solver.c"
    source.unlink()
    if change == "edit":
        source.write_text("\n" + PROGRAM)
    elif change == "pipe":
        os.mkfifo(source)
    after = report(logs)
    assert after["rows"] == before["rows"]
    for finding in after["findings"]:
        assert "get(" not in finding["evidence"] and "(ptr, bytes" in finding["advice"]
