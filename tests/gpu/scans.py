"""Reads from a log's events what each kernel was passed, as docs/dev/log-format.md describes it."""

from __future__ import annotations

from typing import Any, NamedTuple

SCANNED, NO_LAYOUT, AMBIGUOUS, NO_FUNCTOR, GRAPH, LIMIT, UNSEEN = range(7)


class Kernel(NamedTuple):
    name: str
    correlation: int
    node: int
    outcome: int
    arrays: dict[int, int]  # bytes by address


def kernels_of(events: list[dict[str, Any]]) -> list[Kernel]:
    """In the order in which they began."""
    names = {event["id"]: event["text"] for event in events if event["event"] == "string"}
    slots: dict[tuple[int, int], dict[int, int]] = {}
    scans = {}
    for event in events:
        slot = (event.get("thread", 0), event.get("slot", 0))
        if event["event"] == "passed":
            earlier = slots[slot] if event["index"] else {}
            slots[slot] = {**earlier, event["address"]: event["bytes"]}
        elif event["event"] == "scan":
            arrays = slots[slot] if event["slot"] else {}
            scans[event["correlation"], event["node"]] = (event["outcome"], arrays)
    keys = [
        (names[event["name"]], event["correlation"], event["node"])
        for event in events
        if event["event"] == "operation" and event["kind"] == 0
    ]
    return [Kernel(*key, *scans.get(key[1:], (UNSEEN, {}))) for key in keys]
