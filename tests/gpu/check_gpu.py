"""`make check-gpu`: tries umprof and CUPTI on a GPU, and leaves an archive for a bug report."""

from __future__ import annotations

import argparse
import ctypes
import os
import platform
import sys
import tarfile
import tempfile
from pathlib import Path

from bench import Bench
from managed_checks import run_managed_checks
from plain_checks import run_plain_checks
from window_checks import run_window_checks

SIMULATED = "This is the SIMULATED GPU: no answer or time here says anything about real hardware."


def why_no_gpu() -> str:
    try:
        result = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError as error:
        return str(error)
    return f"cuInit gave {result}" if result else ""


def describe_node(bench: Bench) -> None:
    bench.say(bench.run(bench.build / "bin/um-record", "--version").output.strip())
    page_kib = os.sysconf("SC_PAGESIZE") // 1024
    bench.say(f"{platform.machine()}, Linux {platform.release()}, {page_kib} KiB pages")
    query = "--query-gpu=name,driver_version,memory.total"
    if bench.is_simulated:
        bench.say(SIMULATED)
    else:
        bench.say(bench.run("nvidia-smi", query, "--format=csv,noheader").output.strip())


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def check(options: argparse.Namespace, folder: Path) -> int:
    bench = Bench(options.build.resolve(), folder, options.sim)
    archive = options.archive or bench.build / f"check-gpu{'-simulated' * options.sim}.tar.gz"
    try:
        describe_node(bench)
        run_plain_checks(bench)
        run_window_checks(bench, "plain")
        if not options.plain:
            run_managed_checks(bench, options.oversubscribe)
            run_window_checks(bench, "managed")
        bench.say(f"\nChecks that failed: {bench.failures}. {SIMULATED * options.sim}".rstrip())
    finally:
        (folder / "summary.txt").write_text("\n".join(bench.lines) + "\n")
        with tarfile.open(archive, "w:gz") as packed:
            packed.add(folder, "check-gpu", filter=anonymous)
        print(f"Attach {archive} to a bug report. Its logs name this host and the build folder.")
    return 1 if bench.failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--archive", type=Path)
    parser.add_argument("--sim", action="store_true", help="use the simulated GPU")
    parser.add_argument("--only-find-gpu", action="store_true", help="check that there is one")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--plain", action="store_true", help="use no managed memory")
    scope.add_argument("--oversubscribe", action="store_true", help="also overfill the GPU")
    options = parser.parse_args()
    obstacle = "" if options.sim else why_no_gpu()
    if obstacle:
        print(f"check-gpu: there is no GPU here ({obstacle}).", file=sys.stderr)
        print("Run it on a GPU node; SIM=1 tries it on the simulated GPU.", file=sys.stderr)
        return 2
    if options.only_find_gpu:
        return 0
    with tempfile.TemporaryDirectory(prefix="umprof-check-gpu-") as folder:
        return check(options, Path(folder))


if __name__ == "__main__":
    sys.exit(main())
