"""Turns an Nsight Systems or nvprof database into the event file that replay.c reads.

It shares no code with um-report's importers, so each checks the other. Every line is
    TYPE START END ADDRESS VALUE KIND DEVICE PEER FLAGS NAME
with times counted from the first event.
"""

import argparse
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

HTOD, DTOH, CPU_FAULT, GPU_FAULT, DTOD = 1, 2, 3, 4, 8
COUNTER_OF_COPY_KIND = {11: HTOD, 12: DTOH, 13: DTOD}
MEMCPY, MEMSET, KERNEL = 1, 2, 10
NSYS_MANAGED, NSYS_MANAGED_STATIC = 4, 6
NVPROF_COUNTERS = "CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER"

Row = dict[str, Any]


class Event(NamedTuple):
    type: str
    start: int
    end: int = 0
    address: int = 0
    value: int = 0
    kind: int = 0
    device: int = 0
    peer: int = 0
    flags: int = 0
    name: str = "-"


def rows(database: sqlite3.Connection, table: str) -> Iterator[Row]:
    """A table's rows without their NULL columns; none if the table is absent."""
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone():
        cursor = database.execute(f"SELECT * FROM {table}")
        columns = [column[0] for column in cursor.description]
        for values in cursor:
            yield {k: v for k, v in zip(columns, values, strict=True) if v is not None}


def operation(row: Row, kind: int, name: str = "-") -> Event:
    return Event(
        "operation", row["start"], row["end"], kind=kind, device=row["deviceId"], name=name
    )


def nvprof_events(database: sqlite3.Connection) -> Iterator[Event]:
    """In the order in which CUPTI delivered them."""
    strings = {row["_id_"]: row["value"] for row in rows(database, "StringTable")}
    for row in rows(database, "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"):
        yield operation(row, KERNEL, strings[row["name"]])
    for row in rows(database, NVPROF_COUNTERS):
        kind = row["counterKind"]
        device = row["dstId" if kind in (HTOD, DTOD) else "srcId"]
        fields = (row[column] for column in ("start", "end", "address", "value"))
        yield Event("counter", *fields, kind, device, row["srcId"], row["flags"])


def nsys_copy(row: Row) -> Event:
    if row["copyKind"] not in COUNTER_OF_COPY_KIND:
        return operation(row, MEMCPY)._replace(value=row["bytes"])
    return Event(
        "counter",
        row["start"],
        row["end"],
        row.get("virtualAddress", 0),
        row["bytes"],
        COUNTER_OF_COPY_KIND[row["copyKind"]],
        row["deviceId"],
        row.get("srcDeviceId", 0),
        row.get("migrationCause", 0),
    )


def nsys_events(database: sqlite3.Connection) -> Iterator[Event]:
    strings = {row["id"]: row["value"] for row in rows(database, "StringIds")}
    for row in rows(database, "CUDA_GPU_MEMORY_USAGE_EVENTS"):
        if row["memKind"] in (NSYS_MANAGED, NSYS_MANAGED_STATIC):
            action = "allocate" if row["memKind"] == NSYS_MANAGED else "static"
            action = "free" if row["memoryOperationType"] else action
            yield Event(action, row["start"], 0, row["address"], row["bytes"])
    for row in rows(database, "CUPTI_ACTIVITY_KIND_KERNEL"):
        yield operation(row, KERNEL, strings[row["demangledName"]])
    for row in rows(database, "CUPTI_ACTIVITY_KIND_MEMSET"):
        yield operation(row, MEMSET)
    yield from map(nsys_copy, rows(database, "CUPTI_ACTIVITY_KIND_MEMCPY"))
    for row in rows(database, "CUDA_UM_CPU_PAGE_FAULT_EVENTS"):
        yield Event("counter", row["start"], 0, row["address"], kind=CPU_FAULT)
    for row in rows(database, "CUDA_UM_GPU_PAGE_FAULT_EVENTS"):
        fields = (row[column] for column in ("start", "end", "address", "numberOfPageFaults"))
        yield Event("counter", *fields, GPU_FAULT, row["deviceId"], 0, row["faultAccessType"])


def read_events(path: Path) -> list[Event]:
    uri = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        if next(rows(database, NVPROF_COUNTERS), None):
            return list(nvprof_events(database))
        return sorted(nsys_events(database), key=lambda event: max(event.start, event.end))


def with_allocations(events: list[Event]) -> list[Event]:
    """Makes up an allocation for each run of migrated addresses, unless the trace has some."""
    if any(event.type in ("allocate", "static") for event in events):
        return events
    moves = (e for e in events if e.type == "counter" and e.kind in COUNTER_OF_COPY_KIND.values())
    ranges: list[list[int]] = []
    for base, size in sorted((move.address, move.value) for move in moves):
        if not ranges or base > ranges[-1][1]:
            ranges.append([base, base])
        ranges[-1][1] = max(ranges[-1][1], base + size)
    first = min(event.start for event in events)
    return [Event("allocate", first, 0, base, end - base) for base, end in ranges] + events


def write_events(events: list[Event], path: Path) -> None:
    first = min(event.start for event in events)
    with path.open("w") as file:
        for event in events:
            end = event.end - first if event.end else 0
            print(event.type, event.start - first, end, *event[3:], file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--allocate", action="store_true", help=with_allocations.__doc__)
    arguments = parser.parse_args()
    try:
        events = read_events(arguments.database)
    except sqlite3.Error as error:
        parser.error(f"{arguments.database}: {error}")
    if not events:
        parser.error(f"{arguments.database} holds no events to replay")
    write_events(with_allocations(events) if arguments.allocate else events, arguments.output)


if __name__ == "__main__":
    main()
