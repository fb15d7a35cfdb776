"""Runs programs on the simulated GPU and reads its ledger; see docs/dev/simulator.md."""

import atexit
import functools
import json
import mmap
import shutil
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess

import pytest
from harness import BUILD, SANITIZED, UM_RECORD, report, run

SIM_LIB = BUILD / "sim/lib"
SIM_BIN = BUILD / "sim/bin"
BREACH_STATUS = 86
CUPTI_VERSIONS = ("12.1", "12.6", "12.8", "13.0", "13.1", "13.5")
PAGE_SIZES = tuple(size for size in (4096, 65536) if size >= mmap.PAGESIZE)

# Makes a log's times independent of the machine's load. The kernel stamps its samples of faults
# with the real clock, so they are off.
VIRTUAL_CLOCK = {"LD_PRELOAD": SIM_LIB / "libsimclock.so", "UMPROF_NO_FAULT_STACKS": 1}

# What each workload needs from the simulator to show its problem.
WORKLOAD_ENV = {
    "allocation_churn": {},
    "cg_solve": {},
    "false_sharing": {},
    "gpu_bounce": {"SIM_DEVICES": 2},
    "gpu_first_touch": {},
    "harmful_advice": {},
    "host_only": {},
    "oversubscription": {"SIM_GPU_MIB": 8},
    "ping_pong": {},
    "read_only_sharing": {},
    "shared_gpu": {"SIM_GPU_MIB": 8, "SIM_RANKS_PER_GPU": 2, "SIM_DEVICES": 2},
    "stream_add": {},
    "stream_add_static": {},
    "streams": {},
    "thrashing": {},
    "wasted_prefetch": {},
}

BYTES = ("htod_bytes", "dtoh_bytes", "dtod_bytes")
COUNTS = ("htod_count", "dtoh_count", "dtod_count")
FAULTS = ("cpu_faults", "gpu_faults", "gpu_fault_groups")
TIMES = ("gpu_stall_ns", "copy_ns", "throttle_ns")
METRICS = (*BYTES, *COUNTS, *FAULTS, *TIMES, "thrashing_events", "remote_map_bytes")


def sim_env(extra=None):
    """The variables that put a program on the simulated GPU."""
    env = {"LD_LIBRARY_PATH": SIM_LIB}
    if SANITIZED:
        # gcc 12's LeakSanitizer misreads, and crashes on, a loaded library's thread-local block
        # that lies 16 bytes into a page.
        env["ASAN_OPTIONS"] = "verify_asan_link_order=0:intercept_tls_get_addr=0"
    return env | (extra or {})


@functools.cache
def demangled(name):
    return run("c++filt", name).stdout.strip() if name.startswith("_Z") else name


class Ledger:
    """What the simulator says happened, in all processes that wrote to one folder."""

    def __init__(self, folder):
        self.allocations = []
        self.entries = []
        self.kernels = []
        for path in sorted(Path(folder).glob("*.jsonl")):
            self._read(path)

    def _read(self, path):
        owners = defaultdict(dict, {0: {"name": "(unattributed)"}})
        lines = json.loads("[" + ",".join(path.read_text().splitlines()) + "]")
        for line in lines:
            if "allocation" in line:
                owners[line["allocation"]].update(line)
        self.allocations += [owner for number, owner in owners.items() if number]
        self.kernels += [line for line in lines if "launch" in line]
        for line in lines:
            if "owner" in line:
                line["allocation"] = owners[line["owner"]].get("name")
                line["region"] = tuple(line["region"].split("/")) if line["region"] else None
                line["kernel"] = demangled(line["kernel"]) or None
                self.entries.append(line)

    def totals(self):
        """A Counter of METRICS and of "bytes_by_cause.CAUSE"."""
        return sum_entries(self.entries, count_shared=False)

    def by(self, key):
        """Such a Counter for each "allocation" (name), "owner", "region", "kernel" or "device"."""
        groups = defaultdict(list)
        for entry in self.entries:
            groups[entry[key]].append(entry)
        return {value: sum_entries(group, count_shared=True) for value, group in groups.items()}


def sum_entries(entries, count_shared):
    total = Counter()
    for entry in entries:
        for metric, amount in entry.items():
            if metric in METRICS and (count_shared or "shared" not in entry or metric in BYTES):
                total[metric] += amount
            if metric in BYTES:
                total[f"bytes_by_cause.{entry['cause']}"] += amount
    return total


@dataclass
class Recording:
    folder: Path
    result: CompletedProcess

    @property
    def logs(self):
        """The folder of logs."""
        return self.folder / "logs"

    @property
    def log(self):
        """The only log."""
        (path,) = self.logs.glob("*.umlog")
        return path

    @functools.cached_property
    def ledger(self):
        return Ledger(self.folder)


def scratch_folder():
    folder = Path(tempfile.mkdtemp(prefix="umprof-test-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def simulate(program, *arguments, env=None, launcher=(), folder=None, **run_options):
    """Runs a workload (by name) or any program (by absolute path), without the collector."""
    folder = folder or scratch_folder()
    env = sim_env({"SIM_LEDGER": folder} | (env or {}))
    return Recording(folder, run(*launcher, SIM_BIN / program, *arguments, env=env, **run_options))


def record(program, *arguments, options=(), launcher=(), folder=None, **run_options):
    """The same under um-record, with its `options`; `launcher` is a prefix such as mpirun."""
    folder = folder or scratch_folder()
    launcher = (*launcher, UM_RECORD, "-o", folder / "logs", *options, "--")
    return simulate(program, *arguments, launcher=launcher, folder=folder, **run_options)


def record_workload(name, *arguments, env=None, **options):
    """Records a workload on the simulated GPU that it is made for."""
    if name.startswith("cg_solve") and not (SIM_BIN / name).exists():
        pytest.skip(f"{name} was not built: Kokkos or Open MPI is not installed")
    return record(name, *arguments, env=WORKLOAD_ENV.get(name, {}) | (env or {}), **options)


def figures(metrics, names):
    """The non-zero figures among `names` and the bytes by cause, of a report's or ledger's row."""
    causes = {f"bytes_by_cause.{k}": v for k, v in (metrics.get("bytes_by_cause") or {}).items()}
    return {
        name: amount
        for name, amount in (dict(metrics) | causes).items()
        if amount and (name in names or name.startswith("bytes_by_cause."))
    }


def assert_rows_equal_ledger(recording, dimension, names):
    """Checks the totals, and the given figures in each row of one view."""
    result = report("--by", dimension, recording.logs)
    assert result["coverage"]["complete"], result["coverage"]
    assert figures(result["totals"], METRICS) == figures(recording.ledger.totals(), METRICS)
    reported = defaultdict(Counter)
    for row in result["rows"]:
        key = row[dimension]
        reported[tuple(key) if isinstance(key, list) else key].update(figures(row, names))
    expected = {key: figures(row, names) for key, row in recording.ledger.by(dimension).items()}
    assert {key: dict(row) for key, row in reported.items() if row} == {
        key: row for key, row in expected.items() if row
    }
