"""Callers from an nsys trace's CPU samples, and lines from its OpenACC tables."""

import random
import sqlite3
from collections import Counter

import pytest
from harness import UM_REPORT, note_codes, real_trace, report, run, text_report
from logs import BASE, KIB, MIB, MS

SAMPLES, CHAINS = "COMPOSITE_EVENTS", "SAMPLING_CALLCHAINS"
FAULTS, ALLOCATIONS = "CUDA_UM_CPU_PAGE_FAULT_EVENTS", "CUDA_GPU_MEMORY_USAGE_EVENTS"
KIND = "CUPTI_ACTIVITY_KIND_"
OTHER, DATA, LAUNCH = (f"{KIND}OPENACC_{name}" for name in ("OTHER", "DATA", "LAUNCH"))
ENQUEUE_LAUNCH, COMPUTE, ENTER_DATA, EXIT_DATA = 4, 9, 11, 12
HINT = "--fault-stacks shows who called that"
COPY = "memcpy@libc.so.6"


class Trace:
    """Tables come into being with their first row. A frame is "function" or "function@module"."""

    def __init__(self, path):
        self.path, self.database = path, sqlite3.connect(path)
        self.strings, self.last_id = {}, 0

    def add(self, table, **row):
        self.database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({','.join(row)})")
        marks = ",".join("?" * len(row))
        self.database.execute(f"INSERT INTO {table} VALUES ({marks})", list(row.values()))

    def string(self, text):
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.add("StringIds", id=self.strings[text], value=text)
        return self.strings[text]

    def names(self, frame):
        function, _, module = frame.partition("@")
        return self.string(function), self.string(module or "app")

    def chain(self, table, frames):
        self.last_id += 1
        for depth, frame in reversed(list(enumerate(frames))):
            symbol, module = self.names(frame)
            self.add(table, id=self.last_id, symbol=symbol, module=module, stackDepth=depth)
        return self.last_id

    def sample(self, time, *frames, pid=1, thread=1):
        self.add(SAMPLES, id=self.chain(CHAINS, frames), start=time, globalTid=pid << 24 | thread)

    def move(self, time, kind, address, size, pid=1):
        self.add(
            f"{KIND}MEMCPY",
            start=time,
            end=time + MS // 2,
            deviceId=0,
            globalPid=pid << 24,
            bytes=size,
            copyKind=kind,
            migrationCause=2,
            virtualAddress=address,
        )

    def fault(self, time, frame=COPY, pid=1, size=4 * KIB):
        function, module = self.names(frame)
        self.add(
            FAULTS,
            start=time,
            globalPid=pid << 24,
            address=BASE,
            originalFaultPc=0x1000 + function,
            CpuInstruction=function,
            module=module,
        )
        self.move(time + 10, 12, BASE, size, pid)

    def call(self, time, name, thread=1, frames=()):
        chain = self.chain("CUDA_CALLCHAINS", frames)
        self.add(
            f"{KIND}RUNTIME",
            start=time,
            globalTid=1 << 24 | thread,
            correlationId=chain,
            nameId=self.string(name),
            callchainId=chain if frames else None,
        )
        return chain

    def launch(self, time, kernel, size=4 * KIB, **call):
        self.add(
            f"{KIND}KERNEL",
            start=time + 10,
            end=time + MS,
            deviceId=0,
            correlationId=self.call(time, "cuLaunchKernel", **call),
            globalPid=1 << 24,
            demangledName=self.string(kernel),
        )
        self.move(time + 20, 11, BASE, size)

    def allocate(self, time, address, size, is_free=False):
        self.add(
            ALLOCATIONS,
            start=time,
            globalPid=1 << 24,
            address=address,
            bytes=size,
            memKind=4,
            memoryOperationType=int(is_free),
            correlationId=self.call(time, "cuMemFree" if is_free else "cuMemAllocManaged"),
        )

    def directive(self, table, kind, start, end, line):
        self.add(
            table,
            start=start,
            end=end,
            globalTid=1 << 24 | 1,
            eventKind=kind,
            lineNo=line,
            srcFile=self.string("solver.f90"),
            funcName=self.string("solve"),
        )

    def data_region(self, start, end, line, exit_line=None):
        self.directive(DATA, ENTER_DATA, start, start + 100, line)
        self.directive(DATA, EXIT_DATA, end - 100, end, exit_line or line)

    def save(self, script=""):
        self.database.commit()
        self.database.executescript(script)
        return self.path


@pytest.fixture
def trace(tmp_path):
    made = Trace(tmp_path / "trace.sqlite")
    yield made
    made.database.close()


def fault_stacks(path):
    rows = report("--by", "stack", path)["rows"]
    return {
        tuple(frame["function"] for frame in row["stack"]): row["cpu_faults"]
        for row in rows
        if row["cpu_faults"]
    }


def launch_lines(path):
    rows = report("--by", "kernel,stack", path)["rows"]
    return {
        row["kernel"]: row["stack"] and [(f["line"], f.get("inferred_from")) for f in row["stack"]]
        for row in rows
    }


def sentences(path):
    return " ".join(text_report(path).split())


def bounce(trace, *sampled):
    """An array goes back and forth between a library's kernel and a copy on the host."""
    trace.allocate(1, BASE, 2 * MIB)
    for time in range(20 * MS, 400 * MS, 20 * MS):
        trace.data_region(time - MS, time + 2 * MS, 40)
        trace.launch(time, "gemm", size=2 * MIB)
        trace.fault(time + 10 * MS, size=2 * MIB)
        trace.sample(time + 11 * MS, *sampled)
    return trace.save()


@pytest.mark.parametrize(
    ("samples", "callers"),
    [
        ([(-5, COPY, "fill", "main"), (5, COPY, "fill", "main")], ["fill", "main"]),
        ([(-6, COPY, "fill"), (6, COPY, "fill")], []),
        ([(-1, COPY, "fill", "main"), (4, COPY, "check", "main")], []),
        ([(-1, COPY, "fill", "setup"), (1, COPY, "fill", "step")], ["fill"]),
        ([(0, "memset@libc.so.6", "fill"), (1, "handler", COPY, "fill")], []),
        ([(0, "memcpy@libother.so", "fill")], []),
        ([(0, "memcpy@/usr/lib/libc.so.6", "fill")], ["fill"]),
        ([(0, "0xffff1@[kernel.kallsyms]", COPY, "fill")], ["fill"]),
        ([(0, COPY, "[Broken backtraces]", "stale"), (1, COPY, "fill", "[Max depth]")], ["fill"]),
        ([(0, COPY, "fill", "MAIN_", "stale")], ["fill", "MAIN_"]),
        ([(0, COPY, "0x4010")], []),
        ([(0, COPY, "0x7f10@libblas.so", "fill")], ["0x7f10", "fill"]),
    ],
)
def test_a_fault_gets_the_callers_that_samples_agree_on(trace, samples, callers):
    trace.fault(100 * MS)
    for offset, *frames in samples:
        trace.sample((100 + offset) * MS, *frames)
    assert fault_stacks(trace.save()) == {("memcpy", *callers): 1}
    assert ("inferred-caller" in note_codes(report(trace.path))) == bool(callers)


def test_every_thread_of_the_process_has_a_say_and_no_other_process(trace):
    for pid, thread, caller in (1, 1, "fill"), (2, 2, "fill"), (2, 3, "check"), (4, 4, "other"):
        trace.sample(MS, COPY, caller, pid=pid, thread=thread)
    for pid in 1, 2, 3:
        trace.fault(MS, pid=pid)
    assert fault_stacks(trace.save()) == {("memcpy", "fill"): 1, ("memcpy",): 2}


def test_random_samples_against_the_rule(trace):
    chance = random.Random(1)
    samples = [
        (chance.randrange(2000 * MS), chance.choices("ab", (9, 1), k=chance.randint(2, 5)))
        for _ in range(800)
    ]
    for time, callers in samples:
        trace.sample(time, COPY, *callers)
    expected = Counter()
    for time in range(0, 2000 * MS, 3 * MS):
        trace.fault(time)
        agreed = ["memcpy"]
        near = [callers for at, callers in samples if abs(at - time) <= 5 * MS]
        for names in zip(*near, strict=False):
            if len(set(names)) > 1:
                break
            agreed.append(names[0])
        expected[tuple(agreed)] += 1
    assert fault_stacks(trace.save()) == expected


def test_faults_in_the_users_code_stay_in_one_place(trace):
    trace.fault(MS, "fill")
    trace.fault(100 * MS, "fill")
    trace.sample(MS, "fill", "main")
    assert fault_stacks(trace.save()) == {("fill",): 2}
    assert "inferred-caller" not in note_codes(report(trace.path))


def test_what_is_inferred_is_marked(trace):
    path = bounce(trace, COPY, "fill")
    text = sentences(path)
    assert "in memcpy <- fill (caller inferred, app)" in text
    assert "in gemm (launched inside the data region at solver.f90:40)" in text
    assert HINT not in text
    result = report("--strict", "--by", "stack", path)
    assert {
        (f["function"], f.get("inferred_from")) for r in result["rows"] for f in r["stack"]
    } == {
        ("memcpy", None),
        ("fill", "cpu-samples"),
        ("solve", "openacc-data-region"),
    }


def test_the_hint_stays_where_no_caller_of_the_users_is_known(trace):
    assert HINT in sentences(bounce(trace, COPY, "fwrite@libc.so.6"))


def test_mpi_as_a_caller_is_marked_too(trace):
    assert "inferred from CPU samples, it is MPI" in sentences(bounce(trace, COPY, "MPI_Send"))


def test_marks_survive_conversion_and_summaries(trace, tmp_path):
    path = bounce(trace, COPY, "fill")
    run(UM_REPORT, "convert", "-o", tmp_path / "run.umlog", path)
    run(UM_REPORT, "--format", "summary", "-o", tmp_path / "run.summary", path)
    for name in "run.umlog", "run.summary":
        assert report("--by", "stack", tmp_path / name) == report("--by", "stack", path)


@pytest.mark.parametrize(
    ("change", "has_caller", "has_line"),
    [
        (f"DROP TABLE {SAMPLES}", False, True),
        (f"DROP TABLE {CHAINS}", False, True),
        (f"DELETE FROM {SAMPLES}", False, True),
        (f"ALTER TABLE {SAMPLES} DROP COLUMN globalTid", False, True),
        (f"ALTER TABLE {CHAINS} DROP COLUMN stackDepth", False, True),
        (f"ALTER TABLE {CHAINS} DROP COLUMN module", True, True),
        (f"ALTER TABLE {DATA} DROP COLUMN lineNo", True, False),
        (f"ALTER TABLE {DATA} DROP COLUMN funcName", True, True),
        (f"UPDATE {DATA} SET srcFile = NULL", True, False),
        (f"ALTER TABLE {ALLOCATIONS} DROP COLUMN correlationId", True, True),
    ],
)
def test_missing_tables_and_columns_cost_only_names(trace, change, has_caller, has_line):
    totals = report(bounce(trace, COPY, "fill"))["totals"]
    text = sentences(trace.save(change))
    assert ("<- fill" in text, "solver.f90:40" in text) == (has_caller, has_line)
    assert report(trace.path)["totals"] == totals


def test_a_launch_gets_the_innermost_construct_of_its_thread(trace):
    trace.data_region(10 * MS, 100 * MS, 10)
    trace.directive(OTHER, COMPUTE, 19 * MS, 30 * MS, 20)
    trace.directive(LAUNCH, ENQUEUE_LAUNCH, 20 * MS, 21 * MS, 21)
    trace.data_region(39 * MS, 45 * MS, 30)
    trace.data_region(200 * MS, 300 * MS, 50, exit_line=60)
    for time, kernel in (20, "loop"), (40, "nested"), (60, "library"), (110, "after"):
        trace.launch(time * MS, kernel)
    trace.launch(80 * MS, "other thread", thread=2)
    trace.launch(250 * MS, "unstructured")
    assert launch_lines(trace.save()) == {
        "loop": [(21, None)],
        "nested": [(30, "openacc-data-region")],
        "library": [(10, "openacc-data-region")],
        "after": None,
        "other thread": None,
        "unstructured": None,
    }


def test_a_recorded_chain_gains_the_line(trace):
    for time, kernel, function in (10, "own", "mod_solve_"), (30, "inlined", "presolve_"):
        trace.directive(LAUNCH, ENQUEUE_LAUNCH, time * MS, (time + 1) * MS, 21)
        trace.launch(time * MS, kernel, frames=["cuLaunchKernel", function, "MAIN_"])
    assert launch_lines(trace.save()) == {
        "own": [(21, None), (None, None)],
        "inlined": [(21, None), (None, None), (None, None)],
    }


def test_allocations_gain_lines_and_keep_their_rows(trace):
    for number, line in enumerate((10, 10, 20, 20, None), 1):
        time, address = number * 20 * MS, BASE + number * 2 * MIB
        if line:
            trace.directive(DATA, ENTER_DATA, time - 10, time + 10, line)
        trace.allocate(time, address, MIB)
        trace.move(time + MS, 11, address, number * 4 * KIB)
        if line == 20:
            trace.allocate(time + 10 * MS, address, MIB, is_free=True)
    rows = report(trace.save())["rows"]
    assert {row["htod_bytes"] // (4 * KIB): row["site"] for row in rows} == {
        1: "solver.f90:10",
        2: "solver.f90:10",
        3: None,
        4: None,
        5: None,
    }


def test_the_real_trace():
    path = real_trace("field/rtx2080ti-lu-with-samples.sqlite")
    stacks = fault_stacks(path)
    copies = {stack[1:2] for stack in stacks if stack[0] == "__c_mcopy16_avx"}
    assert copies - {()} == {("mod_matrix_tools_init_matrices_batched_",)}
    assert sum(stacks.values()) == 2165
    assert sum(count for stack, count in stacks.items() if len(stack) > 1) >= 1345
    lines = {row["line"] for row in report("--by", "line", path)["rows"]}
    assert {"mod_lu.f90:114", "mod_lu.f90:179"} <= lines
    assert "init_matrices_batched_ (caller inferred" in sentences(path)
    stacks = text_report("--by", "stack", path)
    assert "(inferred)" in stacks and "(data region)" in stacks and "OpenACC" in stacks
