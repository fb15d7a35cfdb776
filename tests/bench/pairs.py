"""Predicted savings beside those measured on real GPUs: pairs.py BUILD TRACES.

It also leaves each program out of the tuning in turn: it derives the constants from the others,
builds um-report with those, and predicts the program that was left out.
"""

import json
import math
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CONSTANTS = Path("analyze/cost/constants.h")


class Figure(NamedTuple):
    pair: str
    finding: str
    sides: str
    measured_ms: float
    allocation_mib: float | None = None  # only the findings about allocations of this size

    @property
    def program(self) -> str:
        return "v100-mc" if self.pair.startswith("v100-mc") else self.pair


class Prediction(NamedTuple):
    figure: Figure
    likely_ms: float
    low_ms: float
    high_ms: float

    @property
    def error(self) -> float:
        return self.likely_ms / self.figure.measured_ms - 1

    @property
    def holds(self) -> bool:
        return self.low_ms <= self.figure.measured_ms <= self.high_ms

    @property
    def width(self) -> float:
        return self.high_ms / self.low_ms if self.low_ms else math.inf


# docs/dev/savings.md says whose traces these are and how each saving was measured.
FIGURES = (
    Figure("a100-add", "demand-migration", "gpu", 15.7),
    Figure("rtx3070-increment", "demand-migration", "gpu", 31.7),
    Figure("rtx3070-increment", "demand-migration", "host", 10.9),
    Figure("rtx3090-flags-small", "ping-pong", "gpu host", 10.3),
    Figure("v100-mc-small", "demand-migration", "host", 4.6),
    Figure("v100-mc-small", "gpu-first-touch", "gpu", 4.6, 37.5),
    Figure("v100-mc-large", "demand-migration", "host", 426),
    Figure("v100-mc-large", "gpu-first-touch", "gpu", 4.5, 37.5),
    Figure("v100-mc-2gpu-1024", "demand-migration", "host", 5.5),
    Figure("v100-mc-4gpu-4096", "demand-migration", "host", 110),
    Figure("v100-select", "demand-migration", "gpu", 10_600),
    Figure("v100-select", "demand-migration", "host", 12_000),
)

# What each program's traces show of the constants. A fault's cost is the median of the fitted
# lines, or for the flags, of the kernels with one fault. v100-select's GPU was shared, so its
# faults there say nothing. A rate is that of the prefetch to the GPU, in the trace after the fix.
GPU_FAULT_US = {"a100-add": 34, "rtx3090-flags-small": 70, "v100-mc": 50}
HOST_FAULT_US = {"a100-add": 40, "rtx3070-increment": 17, "v100-mc": 272, "v100-select": 830}
PREFETCH_GB_S = {"a100-add": 15.8, "rtx3070-increment": 4.6, "v100-mc": 7.2, "v100-select": 5.8}
CREATING_PERCENT = {"v100-mc": 30}
RANGE_MARGIN = 1.05


def predict(report: dict[str, Any], figure: Figure) -> Prediction:
    """A finding's range is for both sides, so one side gets its share of that."""
    sizes = {row["allocation"]: row["size_bytes"] for row in report["rows"]}
    likely = low = high = 0.0
    for finding in report["findings"]:
        saving, mib = finding["saving"], sizes[finding["allocation"]] / 2**20
        own = sum(saving[f"{side}_ns"] or 0 for side in figure.sides.split())
        if own and finding["id"] == figure.finding and figure.allocation_mib in (None, mib):
            share = own / ((saving["gpu_ns"] or 0) + saving["host_ns"])
            likely += own
            low += share * saving["low_ns"]
            high += share * (saving["high_ns"] - finding["hidden_ns"])
    return Prediction(figure, likely / 1e6, low / 1e6, high / 1e6)


def predict_all(um_report: Path, traces: Path) -> list[Prediction]:
    reports = {}
    for pair in {figure.pair for figure in FIGURES}:
        command = [um_report, "--format", "json", traces / "pairs" / f"{pair}.before.sqlite"]
        reports[pair] = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return [predict(reports[figure.pair], figure) for figure in FIGURES]


def constants_without(program: str | None) -> dict[str, int]:
    def others(values: dict[str, Any]) -> list[float]:
        return [value for name, value in values.items() if name != program]

    return {
        "GPU_FAULT_NS": 1000 * round(statistics.geometric_mean(others(GPU_FAULT_US))),
        "HOST_FAULT_NS": 1000 * round(statistics.geometric_mean(others(HOST_FAULT_US))),
        "LATENCY_MAX_NS": 2000 * round(max(others(HOST_FAULT_US))),
        "PCIE_PREFETCH_RATE": round(1000 * max(others(PREFETCH_GB_S))),
        "CREATING_PERCENT": round(max(others(CREATING_PERCENT), default=0)),
    }


def range_percent(predictions: list[Prediction]) -> int:
    worst = max(max(1 + p.error, 1 / max(1 + p.error, 0.1)) for p in predictions)
    return 5 * math.ceil(20 * RANGE_MARGIN * worst)


def build_with(folder: Path, constants: dict[str, int]) -> Path:
    text = (ROOT / CONSTANTS).read_text()
    for name, value in constants.items():
        text = re.sub(rf"\b{name} = \d+", f"{name} = {value}", text)
    (folder / CONSTANTS).write_text(text)
    command = ["make", "-s", "-j2", "BUILD=build", "CFLAGS=-O0", "build/bin/um-report"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "build/bin/um-report"


def predict_left_out(traces: Path) -> list[Prediction]:
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("analyze", "lib", "tests", "workloads"):
            shutil.copytree(ROOT / part, folder / part)
        shutil.copy(ROOT / "Makefile", folder)
        for program in dict.fromkeys(figure.program for figure in FIGURES):
            constants = constants_without(program)
            tuning = predict_all(build_with(folder, constants), traces)
            reach = range_percent([p for p in tuning if p.figure.program != program])
            final = predict_all(build_with(folder, constants | {"RANGE_PERCENT": reach}), traces)
            results += [p for p in final if p.figure.program == program]
    return results


def show(title: str, predictions: list[Prediction]) -> None:
    print(title)
    for p in predictions:
        print(
            f"  {p.figure.pair:<20} {p.figure.finding:<17} {p.figure.sides:<8}"
            f" {p.likely_ms:8.1f} ms ({p.low_ms:.1f} to {p.high_ms:.1f}),"
            f" measured {p.figure.measured_ms} ms, {p.error:+.0%}{'' if p.holds else ', outside'}"
        )
    print(
        f"  median error {statistics.median(abs(p.error) for p in predictions):.0%};"
        f" {sum(p.holds for p in predictions)} of {len(predictions)} in range;"
        f" median range {statistics.median(p.width for p in predictions):.1f}-fold"
    )


def main(build: Path, traces: Path) -> None:
    if not (traces / "pairs").is_dir():
        print("Savings were not compared: TRACES does not hold the folder pairs.")
        return
    show("With the constants from all programs:", predict_all(build / "bin/um-report", traces))
    show("With each program left out of the tuning:", predict_left_out(traces))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
