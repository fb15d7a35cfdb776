"""Logs of one allocation that moves a given amount, for tests of inputs and of the gate."""

from harness import note_codes, report
from logs import BASE, HTOD, MIB, MS, Log


def small_run(mib=1, at=0, status=None, pid=None, region="solve", kernel="advance", **process):
    identity = {key: process.pop(key) for key in ("launch", "command") if key in process}
    log = Log(**process)
    log.events[0][2].update(identity, pid=pid or log.events[0][2]["pid"])
    log.allocate(0, BASE, 64 * MIB, "field")
    log.region(10 * MS, 40 * MS, region)
    log.kernel(20 * MS, 21 * MS, 30 * MS, kernel)
    if mib:
        log.migrate(22 * MS, HTOD, BASE, mib * MIB)
    else:  # a log with no Unified Memory record at all has measured nothing
        log.cpu_fault(5 * MS, BASE)
    if status is not None:
        log.add(50 * MS, "exit", status=status)
    log.events = [(time + at, event, fields) for time, event, fields in log.events]
    return log


def job(ranks, mib=1, **process):
    return [small_run(mib, rank=rank, ranks=ranks, **process) for rank in range(ranks)]


def folder_of(path, *logs):
    path.mkdir(parents=True, exist_ok=True)
    for number, log in enumerate(logs):
        log.save(path / f"{number}.umlog")
    return path


def two_ranks(path):
    """Together they move 3 MiB."""
    return folder_of(path, small_run(1, rank=0, ranks=2), small_run(2, rank=1, ranks=2))


def outcome(*arguments, **options):
    """The MiB moved, and the notes that say that this is not one whole run."""
    result = report(*arguments, **options)
    codes = note_codes(result) - {"not-recorded", "inferred-thread"}
    assert result["coverage"]["complete"] == (codes <= {"mixed-runs", "other-runs"})
    return result["totals"]["htod_bytes"] / MIB, codes


def note_of(result, code):
    return " ".join(note["text"] for note in result["coverage"]["notes"] if note["code"] == code)
