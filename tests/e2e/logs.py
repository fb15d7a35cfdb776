"""Writes logs event by event, following docs/dev/log-format.md and none of the product's code."""

import re
import struct
import zlib

from harness import ROOT

KIB, MIB, MS, US = 1 << 10, 1 << 20, 1_000_000, 1_000
START = 1_700_000_000 * 10**9
BASE = 0x7F0000000000
HTOD, DTOH, DTOD = 1, 2, 8
USER, FAULT, DRIVER, EVICTION, ACCESS_COUNTER = 1, 2, 3, 4, 5
READ, WRITE = 1, 2
ON_DEVICE, ON_HOST = 1, 2
ALL_COUNTERS, USUAL_FEATURES = 0b111111110, 0b11111
NOTHING_PINNED = 1 << 14  # without it, a log that has no scans is seldom clear
STREAMS = {"META": 0, "HOST": 1, "GPU": 2, "UM": 3, "SAMPLES": 4}
MASK = (1 << 64) - 1

_TABLE = (ROOT / "lib/format/events.h").read_text().replace("\\\n", " ")
EVENTS = {
    name: (
        int(number),
        STREAMS[stream],
        re.findall(
            r"F\([^,]+, (\w+), (\w+)\)", re.search(rf"UM_FIELDS_{name}\(F\)(.*)", _TABLE)[1]
        ),
    )
    for number, stream, name in re.findall(r"E\((\d+), (\w+), \w+, (\w+)\)", _TABLE)
}


def varint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def zigzag(value):
    value = (value + (1 << 63) & MASK) - (1 << 63)
    return 2 * value if value >= 0 else -2 * value - 1


def encode_field(coding, value, last):
    if coding == "TEXT":
        data = value if isinstance(value, bytes) else (value or "").encode()
        return varint(len(data)) + data
    if coding == "SIZE":
        return varint(value >> 11) if value % 4096 == 0 else b"\1" + varint(value)
    if coding == "ADDRESS":
        step = value - last
        if step % 4096 == 0 and abs(step) < 1 << 63:
            return varint(zigzag(step // 4096) << 1)
        return b"\1" + varint(zigzag(step))
    return varint({"PLAIN": value, "SIGNED": zigzag(value), "DELTA": zigzag(value - last)}[coding])


def encode_records(events):
    """`events` are (time, name, fields). The field "extra" is bytes from a later version."""
    out, time, last = bytearray(), events[0][0], {}
    for when, name, fields in events:
        number, _, layout = EVENTS.get(name, (name, None, []))
        payload = b""
        for field, coding in layout:
            payload += encode_field(coding, fields.get(field, 0), last.get((name, field), 0))
            last[name, field] = fields.get(field, 0)
        payload += fields.get("extra", b"")
        out += varint(number) + varint(when - time & MASK) + varint(len(payload)) + payload
        time = when
    return bytes(out)


def sealed(header):
    return header + struct.pack("<I", zlib.crc32(header))


def file_header(version=1, magic=b"\x89UMLOG\r\n"):
    return sealed(magic + struct.pack("<I", version))


def block(stream, sequence, raw, first=0, last=0):
    stored = zlib.compress(raw) if raw else b""
    fields = (stream, sequence, len(raw), len(stored), first, last, zlib.crc32(stored))
    return sealed(b"UMBK" + struct.pack("<IIIIQQI", *fields)) + stored


def block_spans(data):
    """(stream, start, end) of each block of an intact file."""
    spans, at = [], 16
    while at < len(data):
        stream, _, _, stored = struct.unpack_from("<IIII", data, at + 4)
        spans.append((stream, at, at + 44 + stored))
        at += 44 + stored
    return spans


class Log:
    """Times are nanoseconds since the process started."""

    def __init__(self, rank=-1, ranks=0, page_size=4096, run="run", uuid=None, **coverage):
        self.events, self.strings, self.frames, self.correlation = [], {}, 0, 0
        process = {"pid": 100 + rank, "rank": rank, "ranks": ranks, "page_size": page_size}
        self.add(0, "process", host="node", command="./app", run=run, **process)
        self.add(0, "coverage", **{"counters": ALL_COUNTERS, "features": USUAL_FEATURES} | coverage)
        for device in range(2):
            identity = uuid or f"{rank + 2:030x}"
            self.add(
                0,
                "device",
                device=device,
                memory_bytes=1 << 30,
                numa_node=-1,
                name="Simulated GPU",
                uuid=f"{identity}{device:02x}",
            )

    def add(self, time, event, /, **fields):
        self.events.append((START + time, event, fields))

    def string(self, text):
        if text and text not in self.strings:
            self.strings[text] = len(self.strings) + 1
            self.add(0, "string", id=self.strings[text], text=text)
        return self.strings.get(text, 0)

    def stack(self, *frames):
        """Frames are (function, file, line), outermost first."""
        caller = 0
        for function, file, line in frames:
            self.frames += 1
            names = {"function": self.string(function), "file": self.string(file)}
            self.add(0, "frame", id=self.frames, caller=caller, line=line, **names)
            caller = self.frames
        return caller

    def allocate(self, time, address, size, name=None, thread=1, **fields):
        self.add(time, "allocate", thread=thread, address=address, bytes=size, **fields)
        if name:
            self.add(time, "name", thread=thread, address=address, name=self.string(name))

    def free(self, time, address, **fields):
        self.add(time, "free", thread=1, address=address, **fields)

    def region(self, start, end, name, thread=1, **fields):
        self.add(start, "push", thread=thread, name=self.string(name), **fields)
        if end is not None:
            self.add(end, "pop", thread=thread, **fields)

    def kernel(self, launched, start, end, name, thread=1, stack=0, **fields):
        self.correlation += 1
        self.add(launched, "launch", thread=thread, correlation=self.correlation, stack=stack)
        fields |= {"correlation": self.correlation, "name": self.string(name)}
        self.add(start, "operation", duration=end - start, **fields)

    def migrate(self, time, direction, address, size, cause=FAULT, duration=US, **fields):
        fields |= {"direction": direction, "cause": cause, "duration": duration}
        self.add(time, "migration", address=address, bytes=size, **fields)

    def gpu_fault(self, time, duration, address, faults=1, access=READ, **fields):
        fields |= {"faults": faults, "access": access, "duration": duration}
        self.add(time, "gpu_fault", address=address, **fields)

    def cpu_fault(self, time, address, access=READ, **fields):
        self.add(time, "cpu_fault", address=address, access=access, **fields)

    def bounce(self, start, address, size, trips, gpu_access=WRITE, host_access=READ, stack=0):
        """One arrival, then `trips` round trips, each in its own kernel; returns the end."""
        for step in range(trips + 1):
            time = start + step * MS
            self.kernel(time, time + US, time + 200 * US, "step")
            self.gpu_fault(time + 2 * US, 50 * US, address, access=gpu_access)
            self.migrate(time + 3 * US, HTOD, address, size)
            if step < trips:
                self.cpu_fault(time + 500 * US, address, host_access, stack=stack)
                self.migrate(time + 510 * US, DTOH, address, size)
        return start + (trips + 1) * MS

    def encode(self, block_size=4096, shuffle=None, ended=True):
        """`shuffle` is a random.Random that makes UM and GPU records arrive out of order."""
        batches = []
        for stream in STREAMS.values():
            events = [e for e in self.events if EVENTS.get(e[1], (0, 3))[1] == stream]
            if shuffle and stream in (2, 3):
                shuffle.shuffle(events)
            elif stream:
                events.sort(key=lambda event: event[0])
            for at in range(0, len(events), block_size):
                batch = events[at : at + block_size]
                batches.append((stream, sorted(batch, key=lambda e: e[0]) if stream else batch))
        blocks = [
            block(stream, sequence, encode_records(batch), batch[0][0], batch[-1][0])
            for sequence, (stream, batch) in enumerate(batches)
        ]
        return file_header() + b"".join(blocks) + (block(255, len(blocks), b"") if ended else b"")

    def save(self, path, **options):
        path = path / "run.umlog" if path.is_dir() else path
        path.write_bytes(self.encode(**options))
        return path
