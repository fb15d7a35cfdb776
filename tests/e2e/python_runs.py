"""Records the programs of tests/python under a given interpreter."""

import os

from harness import BUILD, ROOT, SANITIZED, dump, report, run, text_report
from simulated import record

PROGRAMS = ROOT / "tests/python"
HOSTS = BUILD / "tests/python"


def line_of(file, comment):
    lines = (PROGRAMS / file).read_text().splitlines()
    ends = (f"# {comment}", f"/* {comment} */")
    (number,) = [i for i, line in enumerate(lines, 1) if line.endswith(ends)]
    return f"{file}:{number}"


def record_python(program, *arguments, paths=(), env=None, **options):
    folders = (*paths, PROGRAMS, PROGRAMS / "site-packages")
    env = {
        "EXTENSION": HOSTS / "libextension.so",
        "PYTHONPATH": ":".join(map(str, folders)),
        "PYTHONDONTWRITEBYTECODE": 1,
    } | (env or {})
    if SANITIZED:  # Python leaks, and is not linked with the sanitizer
        runtime = run(os.environ.get("CC", "cc"), "-print-file-name=libasan.so").stdout.strip()
        env |= {"LD_PRELOAD": runtime, "LSAN_OPTIONS": "detect_leaks=0"}
    return record(program, *arguments, env=env, **options)


def python_stacks(log, kind):
    """(event, its Python frames as [function, file, line], innermost first) for each event."""
    events = dump(log, "string", "frame", kind)
    strings = {e["id"]: e["text"] for e in events if e["event"] == "string"}
    stacks = {0: []}
    for frame in sorted((e for e in events if e["event"] == "frame"), key=lambda e: e["id"]):
        own = [strings.get(frame["function"]), strings.get(frame["file"]), frame["line"]]
        stacks[frame["id"]] = [own] * bool(frame["function"]) + stacks[frame["caller"]]
    return [(e, stacks[e["stack"]]) for e in events if e["event"] == kind]


def check_training(python, package, threads, paths=()):
    """train.py's own lines name its allocations, its prefetch and its launch."""
    logs = record_python(python, PROGRAMS / "train.py", package, threads, paths=paths).logs
    weights, pair, prefetch, launch = (
        line_of("train.py", name) for name in ("weights", "pair", "prefetch", "launch")
    )
    rows = {row["allocation"]: row["instances"] for row in report(logs)["rows"]}
    assert rows == {
        f"{PROGRAMS}/{weights}": threads,
        f"{PROGRAMS}/{pair}": 40 * threads,
        f"{PROGRAMS}/{pair} #2": 40 * threads,
    }
    assert f" {weights} " in " ".join(text_report(logs).split())
    by_line = {row["line"]: row for row in report("--by", "line", logs)["rows"]}
    assert by_line[f"{PROGRAMS}/{prefetch}"]["htod_bytes"] >= threads << 19
    assert by_line[f"{PROGRAMS}/{launch}"]["gpu_faults"] > 0
