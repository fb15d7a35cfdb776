"""Inputs that are missing, foreign, cut, changed or from a later version."""

import json
import os
import sqlite3
import struct

import pytest
from harness import UM_REPORT, note_codes, report, run, text_report
from logs import (
    BASE,
    HTOD,
    KIB,
    MIB,
    MS,
    START,
    Log,
    block,
    block_spans,
    encode_records,
    file_header,
    sealed,
)

BLOCK_BYTES = 8 * 4 * KIB


def sample():
    log = Log()
    log.allocate(0, BASE, MIB, "field")
    for index in range(24):
        log.migrate(MS * (index + 1), HTOD, BASE, 4 * KIB)
    return log


def refusal(*arguments):
    result = run(UM_REPORT, *arguments, status=2)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1
    return result.stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.umlog", None, "No such file"),
        ("empty.umlog", b"", "empty"),
        ("notes.umlog", b"just some text\n", "not a umprof log"),
        ("run.umlog.gz", b"\x1f\x8b\x08\0", "unpack"),
        ("it's.nsys-rep", b"NVIDIA Tegra Profiler Report", "nsys export -t sqlite '"),
        ("cut.sqlite", b"SQLite format 3\0" + b"x" * 200, "cannot read the database"),
        ("future.umlog", file_header(version=2), "upgrade"),
    ],
)
def test_unusable_file(name, content, cause, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    message = refusal(tmp_path / name)
    assert name in message
    assert cause in message


def test_foreign_database(tmp_path):
    sqlite3.connect(tmp_path / "mail.db").execute("CREATE TABLE letters (text)")
    assert "not from Nsight Systems or nvprof" in refusal(tmp_path / "mail.db")


def test_unreadable_file(tmp_path):
    path = sample().save(tmp_path)
    path.chmod(0)
    without_root = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    assert f"{path}: Permission denied" in run(*without_root, UM_REPORT, path, status=2).stderr


def test_a_run_that_wrote_no_log(tmp_path):
    for folder in (tmp_path, tmp_path / "umprof-never-made"):
        assert "never initialised CUDA" in refusal(folder)


def test_content_decides_what_a_file_is(tmp_path):
    assert report(sample().save(tmp_path / "named.sqlite"))["totals"]["htod_count"] == 24


def test_one_bad_log_does_not_lose_the_folder(tmp_path):
    sample().save(tmp_path)
    (tmp_path / "empty.umlog").touch()
    (tmp_path / "job.out").write_text("not a log")
    result = report(tmp_path)
    assert result["totals"]["htod_count"] == 24
    assert not result["coverage"]["complete"]
    assert "empty.umlog" in result["coverage"]["notes"][0]["text"]


def check_damage(path, data, intact_blocks):
    """Gives every intact block and says that it is incomplete, or refuses."""
    path.write_bytes(data)
    result = run(UM_REPORT, "--strict", "--format", "json", path, status=None)
    if result.returncode == 2:
        assert str(path) in result.stderr
        return None
    assert result.returncode == 3
    result = json.loads(result.stdout)
    assert (result["totals"]["htod_bytes"] or 0) == intact_blocks * BLOCK_BYTES
    return note_codes(result)


def test_a_log_cut_at_any_byte(tmp_path):
    data = sample().encode(block_size=8)
    ends = [end for stream, _, end in block_spans(data) if stream == 3]
    for size in range(len(data)):
        codes = check_damage(tmp_path / "cut.umlog", data[:size], sum(end <= size for end in ends))
        assert codes is None if size < 16 else "truncated" in codes


def test_a_log_with_any_byte_changed(tmp_path):
    data = sample().encode(block_size=8)
    spans = [(start, end) for stream, start, end in block_spans(data) if stream == 3]
    for at in range(len(data)):
        changed = data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]
        intact = sum(not start <= at < end for start, end in spans)
        codes = check_damage(tmp_path / "changed.umlog", changed, intact)
        assert codes is None if at < 16 else "corrupt" in codes


def test_blocks_lost_repeated_or_appended(tmp_path):
    data = sample().encode(block_size=8)
    _, start, end = next(span for span in block_spans(data) if span[0] == 3)
    path = tmp_path / "edited.umlog"
    assert "corrupt" in check_damage(path, data[:start] + data[end:], 2)
    assert "corrupt" in check_damage(path, data[:end] + data[start:], 3)
    assert "corrupt" in check_damage(path, data + data, 3)


def test_a_damaged_summary_is_refused(tmp_path):
    summary = tmp_path / "run.summary"
    run(UM_REPORT, "--format", "summary", "-o", summary, sample().save(tmp_path))
    data = summary.read_bytes()
    for at in range(9, len(data), 7):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            summary.write_bytes(damaged)
            assert str(summary) in refusal(summary)


def test_records_fields_and_streams_of_later_versions_are_skipped(tmp_path):
    log = sample()
    log.add(MS + 1, 250, extra=b"a record from the future")
    log.migrate(30 * MS, HTOD, BASE, 4 * KIB, extra=b"\x07\x08")
    data = log.encode(ended=False)
    count = len(block_spans(data))
    (tmp_path / "later.umlog").write_bytes(
        data + block(9, count, b"?") + block(255, count + 1, b"")
    )
    result = report("--strict", tmp_path / "later.umlog")
    assert result["totals"]["htod_count"] == 25


def test_limits(tmp_path):
    path = tmp_path / "huge.umlog"
    oversized = sealed(b"UMBK" + struct.pack("<IIIIQQI", 3, 0, 17 * MIB, 17 * MIB, 0, 0, 0))
    assert "corrupt" in check_damage(path, file_header() + oversized + bytes(100), 0)
    long_text = encode_records([(START, "string", {"id": 1, "text": "x" * 70_000})])
    assert "corrupt" in check_damage(path, file_header() + block(0, 0, long_text), 0)
    log = sample()
    log.stack(*[("recurse", "a.c", 1)] * 5000)
    assert "limit of 4096 frames" in refusal(log.save(path))


def test_labels_cannot_reach_the_terminal_as_controls(tmp_path):
    log = Log()
    label = b"\x1b[2J\xff\xc0\x80\nx\0\xc2\x9b\xe2\x80\xae\xc3\xa9"
    log.allocate(0, BASE, MIB, label)
    log.add(0, "metadata", key=label, value=label)
    log.add(0, "note", code=label, text=label)
    log.region(1, 99 * MS, label)
    log.bounce(MS, BASE, MIB, 4, stack=log.stack((label, label, 1)))
    path = log.save(tmp_path)
    assert report(path)["rows"][0]["allocation"] == "\x1b[2J\\xff\\xc0\\x80\nx\\x00\x9b\u202eé"
    outputs = [text_report("--by", by, path) for by in ("allocation", "region,line", "stack")]
    for output in (*outputs, text_report("dump", path), text_report("diff", path, path)):
        assert all(line.isprintable() for line in output.split("\n"))
        assert "é" in output
