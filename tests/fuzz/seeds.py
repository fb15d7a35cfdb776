"""Turns the fixtures into the fuzzer's first inputs: seeds.py FOLDER."""

import bz2
import gzip
import lzma
import sqlite3
import struct
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
# In pages of 512 bytes this fits the fuzzer's limit, and the migrations need an interior page.
DATABASE = """
PRAGMA page_size = 512;
CREATE TABLE StringIds AS SELECT 0 id, 'cudaLaunchKernel' value;
CREATE TABLE META_DATA_EXPORT AS SELECT 'EXPORT_PARAM_TABLES_TO_EXPORT' name, 'CU.*' value
    UNION SELECT 'EXPORT_PARAM_TIME_SHIFT', '-9';
CREATE TABLE META_DATA_CAPTURE AS SELECT 'ENVIRONMENT_VARIABLE' name, 'PMI_RANK="1"' value;
CREATE TABLE TARGET_INFO_SESSION_START_TIME AS SELECT 1700000000000000000 utcEpochNs;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT 5 start, 1 globalTid, 9 correlationId, 0 nameId;
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY AS
    WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 50)
    SELECT i * i start, i * 99 end, 0 deviceId, 1 globalPid, 4096 bytes, 11 + i % 3 copyKind,
        i << 40 virtualAddress FROM n;
"""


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
(folder / "export.sqlite").unlink(missing_ok=True)
sqlite3.connect(folder / "export.sqlite").executescript(DATABASE).connection.close()
for path in FIXTURES.iterdir():
    (folder / path.name).write_bytes(path.read_bytes())
    for number in range(9):
        mode = number << 4 | number % 3 << 1 | (path.suffix == ".summary")
        (folder / f"{path.name}.{number}").write_bytes(bytes([mode]) + recipe(path.read_bytes()))

smallest = min(FIXTURES.glob("*.umlog"), key=lambda path: path.stat().st_size)
start = smallest.read_bytes()[:2048]
for module in (bz2, gzip, lzma):
    (folder / f"log.{module.__name__}").write_bytes(module.compress(start))
for mode in ("", "gz", "xz"):
    with tarfile.open(
        folder / f"inputs.tar.{mode}", f"w:{mode}", format=tarfile.USTAR_FORMAT
    ) as tar:
        tar.add(folder / "log.gzip", "logs/a.umlog.gz")
        tar.add(folder / "export.sqlite", "../export.sqlite")
with zipfile.ZipFile(folder / "inputs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr("a.umlog", start)
    archive.write(folder / "export.sqlite", "export.sqlite")
