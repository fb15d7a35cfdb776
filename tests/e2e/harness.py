"""What every end-to-end test needs: where the build is, and how to run its commands."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
TRACES = ROOT / os.environ.get("TRACES", "../shared/traces")
UM_RECORD = BUILD / "bin/um-record"
UM_REPORT = BUILD / "bin/um-report"
LIBUMPROF = BUILD / "lib/libumprof.so"
SANITIZED = bool(os.environ.get("SANITIZE"))

# Variables of a surrounding job or profiler would change what a test records.
FOREIGN_PREFIXES = (
    *("UMPROF_", "SIM_", "KOKKOS_", "NVTX_", "CUDA_INJECTION", "LD_PRELOAD", "NO_COLOR", "COLUMNS"),
    *("SLURM_", "OMPI_COMM", "PMI_", "PMIX_", "PALS_", "FLUX_", "MAKEFLAGS", "MAKELEVEL"),
)

# Whether um-record is left to decide about malloc memory. A real driver's files would overrule the
# simulator, and a sanitized collector cannot serve the allocator hooks in a plain program.
TRACKS_BY_DEFAULT = not SANITIZED and not Path("/proc/driver/nvidia/version").exists()


def environment(extra=None):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN_PREFIXES)}
    if not TRACKS_BY_DEFAULT and "UMPROF_SYSTEM_MEMORY" not in (extra or {}):
        clean["UMPROF_NO_SYSTEM_MEMORY"] = "1"
    return clean | {k: str(v) for k, v in (extra or {}).items()}


def run(*command, env=None, status=0, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None."""
    options = {"text": True, "errors": "backslashreplace"} | options
    result = subprocess.run(
        [str(word) for word in command],
        env=environment(env),
        capture_output=True,
        timeout=timeout,
        **options,
    )
    assert status in (None, result.returncode), f"exit {result.returncode}: {result.stderr}"
    return result


def report(*arguments, **options):
    """um-report's JSON."""
    return json.loads(run(UM_REPORT, "--format", "json", *arguments, **options).stdout)


def text_report(*arguments, **options):
    return run(UM_REPORT, *arguments, **options).stdout


def note_codes(result):
    return {note["code"] for note in result["coverage"]["notes"]}


def dump(path, *kinds):
    """A log's events of the given kinds, as dicts with "event", "time" and the fields."""
    lines = run(UM_REPORT, "dump", "--format", "json", path).stdout.split("\n")[:-1]
    return [event for event in map(json.loads, lines) if not kinds or event["event"] in kinds]


def real_trace(name):
    if not (TRACES / name).exists():
        pytest.skip(f"the real trace {name} is not in TRACES")
    return TRACES / name


def real_traces():
    """Parameters (name, expected) for each real trace, or one skip."""
    if not (TRACES / "expected.json").exists():
        skip = pytest.mark.skip(reason="TRACES does not name a folder of real traces")
        return [pytest.param(None, None, marks=skip)]
    expected = json.loads((TRACES / "expected.json").read_text())
    return [pytest.param(name, answer, id=name) for name, answer in expected.items()]
