"""Runs the programs of tests/hosts with and without the collector, and reads their logs."""

import functools
import os
import subprocess
import time
from collections import Counter

import pytest
from harness import BUILD, LIBUMPROF, SANITIZED, UM_RECORD, dump, environment, run
from logs import block_spans
from simulated import record, scratch_folder, sim_env, simulate

HOSTS = BUILD / "tests/hosts"

CUDA, CONTEXT, ALLOCATIONS, ADDRESSES, OPERATIONS = (1 << bit for bit in range(5))
TEXT_FIELDS = ("name", "domain")


def host(name):
    if not (HOSTS / name).exists():
        pytest.skip(f"{name} was not built: Kokkos or MPI is missing")
    return HOSTS / name


@functools.cache
def sanitizer_runtime():
    return run("gcc", "-print-file-name=libasan.so").stdout.strip()


def preloading(*libraries):
    """LD_PRELOAD, also for programs that were built without this build's sanitizer."""
    if not SANITIZED:
        return {"LD_PRELOAD": ":".join(map(str, libraries))}
    return {
        "LD_PRELOAD": ":".join(map(str, (*libraries, sanitizer_runtime()))),
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
    }


@functools.cache
def fixed_addresses():
    """A launcher. With wide address randomisation, gcc 12's sanitizers cannot map their shadow."""
    return ("setarch", "-R") if run("setarch", "-R", "true", status=None).returncode == 0 else ()


class Log:
    """One log's events, with string ids replaced by their text."""

    def __init__(self, path):
        self.path = path
        self.events = dump(path)
        strings = {0: None} | {event["id"]: event["text"] for event in self.of("string")}
        for event in self.events:
            for field in TEXT_FIELDS:
                if isinstance(event.get(field), int):
                    event[field] = strings[event[field]]
        self.modules = {module["id"]: module for module in self.of("module")}
        self.frames = {frame["id"]: frame for frame in self.of("frame")}
        (self.process,) = self.of("process")

    def of(self, *kinds):
        return [event for event in self.events if event["event"] in kinds]

    def values(self, kind, *fields):
        """The one field of each such event, or a tuple of several."""
        rows = [tuple(event[field] for field in fields) for event in self.of(kind)]
        return [row[0] for row in rows] if len(fields) == 1 else rows

    def stack(self, frame):
        """The frames, innermost first."""
        return [self.frames[frame], *self.stack(self.frames[frame]["caller"])] if frame else []

    def stack_files(self, frame):
        modules = (self.modules[f["module"]] for f in self.stack(frame))
        return [os.path.basename(module["path"]) for module in modules]

    def notes(self, code):
        return [text for found, text in self.values("note", "code", "text") if found == code]

    def covered(self, field):
        return functools.reduce(int.__or__, self.values("coverage", field), 0)

    def losses(self):
        total = Counter()
        for kind, count in self.values("loss", "kind", "count"):
            total[kind] += count
        return total

    def moved(self):
        """Bytes to the GPU and to the host."""
        moves = self.values("migration", "direction", "bytes")
        return tuple(sum(size for way, size in moves if way == wanted) for wanted in (1, 2))


def logs_in(folder):
    return [Log(path) for path in sorted(folder.glob("*.umlog"))]


def recorded(program, *arguments, **options):
    """The only log of a run."""
    return Log(record(program, *arguments, **options).log)


def record_without_names(program, *arguments):
    """With a plain preload, so that reports need the binaries."""
    folder = scratch_folder()
    env = {"LD_PRELOAD": LIBUMPROF, "UMPROF_OUTPUT": folder / "logs"}
    return simulate(program, *arguments, env=env, folder=folder)


def size_before_names(log):
    """Up to the old end marker, which became a block of stream 254."""
    return next(end for stream, _, end in block_spans(log.read_bytes()) if stream == 254)


def warnings_of(result):
    lines = result.stderr.splitlines()
    return [line for line in lines if line.startswith("umprof:") and "um-report" not in line]


def same_with_collector(program, *arguments, options=(), **run_options):
    """Records a program, and checks that its status and stdout are as without the collector."""
    folder = run_options.pop("folder", None)
    bare = simulate(program, *arguments, status=None, **run_options).result
    assert bare.returncode not in (86, 99), bare.stderr
    recording = record(
        program, *arguments, options=options, status=bare.returncode, folder=folder, **run_options
    )
    assert recording.result.stdout == bare.stdout
    return recording


def start_recording(folder, *command, launcher=(), env=None):
    return subprocess.Popen(
        [str(word) for word in (*launcher, UM_RECORD, "-o", folder, *command)],
        env=environment(sim_env(env)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
