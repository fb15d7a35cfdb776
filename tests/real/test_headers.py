"""The layouts and numbers that the collector and the simulator assume, against each release."""

import os
import re

import pytest
from harness import ROOT, run
from real import RELEASES, file_of, includes

OPERATION = ("start", "end", "deviceId", "streamId", "correlationId")
# The struct through which the collector reads each kind of record, and the fields that it reads.
READ = {
    "UnifiedMemoryCounter2": (
        *("counterKind", "value", "start", "end", "address", "srcId", "dstId", "flags"),
    ),
    "Kernel9": (*OPERATION, "name"),
    "Memcpy5": (*OPERATION, "bytes"),
    "Memset4": OPERATION,
    "MemcpyPtoP4": (*OPERATION, "bytes"),
    "Memory3": (
        *("memoryOperationType", "memoryKind", "correlationId", "address", "bytes"),
        *("timestamp", "name", "isAsync"),
    ),
    "Device4": (
        "id",
        "name",
        "uuid",
        "globalMemorySize",
        "isCudaVisible",
        "isMigEnabled",
        "migUuid",
    ),
    "API": ("start", "threadId", "correlationId"),
}
SIMULATED_SIZES = ("UnifiedMemoryCounter", "Kernel", "Memory", "Memcpy", "Device")


def sent_struct(release, name):
    """A release sends the newest version of each record."""
    family = name.rstrip("0123456789")
    header = file_of(release, "include/cupti_activity.h").read_text()
    versions = re.findall(rf"}}\s*CUpti_Activity{family}(\d*);", header)
    return f"CUpti_Activity{family}{max(versions, key=lambda number: int(number or 0))}"


def evaluate(flags, expressions, folder):
    lines = "".join(f'printf("%ld\\n", (long)({expression}));' for expression in expressions)
    source = f"#include <cupti.h>\n#include <stddef.h>\n#include <stdio.h>\nint main() {{{lines}}}"
    run("cc", "-w", *flags, "-xc", "-", "-o", folder / "evaluate", input=source)
    return [int(word) for word in run(folder / "evaluate").stdout.split()]


@pytest.mark.parametrize("release", RELEASES)
def test_the_fields_that_we_read_lie_where_we_read_them(release, tmp_path):
    def layout(flags, struct_of):
        expressions = [
            f"offsetof({struct_of(name)}, {field}) * 100"
            f" + sizeof((({struct_of(name)} *)0)->{field})"
            for name, fields in READ.items()
            for field in fields
        ]
        return evaluate(flags, expressions, tmp_path)

    ours = layout(os.environ["CUDA_CPPFLAGS"].split(), lambda name: f"CUpti_Activity{name}")
    assert layout(includes(release), lambda name: sent_struct(release, name)) == ours


def callback_ids(header):
    pattern = r"CUPTI_DRIVER_TRACE_CBID_(\w+)\s*=\s*(\d+),"
    return {name: int(number) for name, number in re.findall(pattern, header.read_text())}


@pytest.mark.parametrize("release", RELEASES)
def test_every_call_has_the_id_that_it_has_in_the_newest_release(release):
    newest, theirs = (
        callback_ids(file_of(name, "include/cupti_driver_cbid.h"))
        for name in (RELEASES[-1], release)
    )
    sources = "".join(
        (ROOT / "lib/sources/cupti" / f).read_text() for f in ("calls.c", "cuda_abi.h")
    )
    handled = set(re.findall(r"\bcu[A-Z]\w+", sources)) & set(theirs)
    assert len(handled) > 50
    assert {name: theirs[name] for name in handled} == {name: newest[name] for name in handled}


@pytest.mark.parametrize("release", RELEASES)
def test_the_collector_compiles_and_its_assertions_hold(release):
    sources = sorted((ROOT / "lib/sources/cupti").glob("*.c"))
    flags = ("-std=c11", "-D_GNU_SOURCE", "-Wall", "-Werror", "-fsyntax-only", f"-I{ROOT}")
    run("cc", *flags, *includes(release), *sources)


@pytest.mark.parametrize("release", RELEASES)
def test_the_simulator_has_the_figures_of_the_release(release, tmp_path):
    table = (ROOT / "tests/sim/driver/settings.c").read_text()
    (row,) = re.findall(rf'{{"{re.escape(release)}", ([\d, ]+)}}', table)
    expressions = ["CUPTI_API_VERSION", "CUDA_VERSION", "CUPTI_DRIVER_TRACE_CBID_SIZE"]
    expressions += [f"sizeof({sent_struct(release, name)})" for name in SIMULATED_SIZES]
    assert [int(word) for word in row.split(",")] == evaluate(
        includes(release), expressions, tmp_path
    )
