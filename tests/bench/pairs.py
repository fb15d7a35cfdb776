"""Predicted savings beside those measured on real GPUs: pairs.py BUILD TRACES."""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple


class Figure(NamedTuple):
    pair: str
    finding: str
    side: str
    measured_ms: float
    allocation_mib: float | None = None  # only the finding about the allocation of this size


# docs/savings.md says whose traces these are and how each saving was measured.
PREFETCHES = (
    Figure("a100-add", "demand-migration", "gpu", 15.7),
    Figure("rtx3070-increment", "demand-migration", "gpu", 31.7),
    Figure("rtx3070-increment", "demand-migration", "host", 10.9),
    Figure("v100-mc-small", "demand-migration", "host", 4.6),
    Figure("v100-mc-large", "demand-migration", "host", 426),
)
FIRST_TOUCHES = (
    Figure("v100-mc-small", "gpu-first-touch", "gpu", 4.6, 37.5),
    Figure("v100-mc-large", "gpu-first-touch", "gpu", 4.5, 37.5),
)


def predicted_ms(report: dict[str, Any], figure: Figure) -> float:
    sizes = {row["allocation"]: row["size_bytes"] for row in report["rows"]}
    return sum(
        (finding["saving"][f"{figure.side}_ns"] or 0) / 1e6
        for finding in report["findings"]
        if finding["id"] == figure.finding
        and finding["saving"]["kind"] == "estimate"
        and figure.allocation_mib in (None, sizes[finding["allocation"]] / 2**20)
    )


def main(build: Path, traces: Path) -> None:
    errors = []
    for figure in PREFETCHES + FIRST_TOUCHES:
        trace = traces / "pairs" / f"{figure.pair}.before.sqlite"
        if not trace.exists():
            print(f"Savings were not compared: TRACES does not hold pairs/{trace.name}.")
            return
        command = [build / "bin/um-report", "--format", "json", trace]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        predicted = predicted_ms(report, figure)
        errors.append(predicted / figure.measured_ms - 1)
        print(
            f"{figure.pair:<18} {figure.finding:<17} {figure.side:<5}"
            f" predicted {predicted:6.1f} ms, measured {figure.measured_ms:6.1f} ms,"
            f" {errors[-1]:+.0%}"
        )
    median = statistics.median(abs(error) for error in errors[: len(PREFETCHES)])
    print(f"median error of the demand-migration figures: {median:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
