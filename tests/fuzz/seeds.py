"""Turns the fixtures into the fuzzer's first inputs: seeds.py FOLDER."""

import struct
import sys
import zlib
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def recipe(data):
    out, at = b"", 16
    while at < len(data):
        stream, _, size, stored = struct.unpack_from("<IIII", data, at + 4)
        if 0 < size < 1 << 16:
            out += struct.pack("<BH", stream, size) + zlib.decompress(
                data[at + 44 : at + 44 + stored]
            )
        at += 44 + stored
    return out


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for path in FIXTURES.iterdir():
    (folder / path.name).write_bytes(path.read_bytes())
    for number in range(9):
        mode = number << 4 | number % 3 << 1 | (path.suffix == ".summary")
        (folder / f"{path.name}.{number}").write_bytes(bytes([mode]) + recipe(path.read_bytes()))
