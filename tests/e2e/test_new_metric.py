"""A metric can be added anywhere in its table without misreading released summaries."""

import json
import shutil

import pytest
from harness import ROOT, SANITIZED, UM_REPORT, report, run

SUMMARY = ROOT / "tests/fixtures/v1-every-event.summary"


@pytest.mark.skipif(SANITIZED, reason="it builds an analyzer of its own")
def test_a_new_metric_is_null_in_a_released_summary_and_the_rest_are_as_before(tmp_path):
    for part in ("analyze", "lib", "tests", "workloads"):
        shutil.copytree(ROOT / part, tmp_path / part)
    shutil.copy(ROOT / "Makefile", tmp_path)
    header = tmp_path / "analyze/model/metrics.h"
    column = header.read_text().count("\n    M(")
    added = f'    M({column}, NEW, "new", "NEW", COUNT, HTOD) \\\n    M(3, '
    header.write_text(header.read_text().replace("    M(3, ", added))
    run("make", "-C", tmp_path, "-j2", "BUILD=b", "CFLAGS=-O0", "b/bin/um-report")

    program = tmp_path / "b/bin/um-report"
    totals = json.loads(run(program, "--format", "json", SUMMARY).stdout)["totals"]
    assert totals == report(SUMMARY)["totals"] | {"new": None}
    for form in ("text", "csv", "pprof", "cali"):
        assert run(program, "--format", form, "-o", tmp_path / form, SUMMARY).stderr == (
            run(UM_REPORT, "--format", form, "-o", tmp_path / "usual", SUMMARY).stderr
        )
