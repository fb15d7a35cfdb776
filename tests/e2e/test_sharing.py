"""What leaves um-report in a file: its format, its order, and nothing secret or harmful."""

import gzip
import re
import zlib

import pytest
from harness import UM_REPORT, dump, report, run
from logs import BASE, HTOD, MIB, MS, Log, block_spans
from simulated import record
from small_runs import small_run

FORMATS = ("text", "json", "csv", "html", "trace", "pprof", "folded", "cali", "summary")


def written(path, *arguments):
    run(UM_REPORT, "-o", path, *arguments)
    data = path.read_bytes()
    if data.startswith(b"\x89UMSUM"):
        return b"".join(zlib.decompress(data[a + 44 : b]) for _, a, b in block_spans(data)[:-1])
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


@pytest.fixture
def secret(tmp_path):
    log = small_run()
    log.events[0][2]["command"] = "./app --token=SECRET"
    return log.save(tmp_path)


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_keeps_the_arguments(name, secret, tmp_path):
    assert b"SECRET" not in written(tmp_path / "out", "--no-arguments", "--format", name, secret)


def test_nor_do_summaries_diffs_and_dumps(secret, tmp_path):
    summary, out = tmp_path / "a.summary", tmp_path / "out"
    for arguments in ((summary,), ("diff", summary, secret), ("dump", secret)):
        assert b"SECRET" in written(summary, secret) and b"SECRET" in written(out, *arguments)
        shown = written(out, "--no-arguments", *arguments)
        assert b"SECRET" not in shown and b"./app" in shown


def test_the_log_can_be_without_them():
    (process,) = dump(record("stream_add", "--fixed", options=["--no-arguments"]).log, "process")
    assert process["command"].endswith("/stream_add")


@pytest.mark.parametrize("name", ["text", "json", "csv", "folded", "cali", "trace"])
def test_no_format_passes_terminal_controls(name, tmp_path):
    label = "a\x1b[2J\x07\r\x9b\u202eb"
    log = small_run(region=label, kernel=label)
    log.add(1, "name", address=BASE, name=log.string(label))
    log.add(0, "metadata", key=label, value=label)
    arguments = ("--format", name, "--by", "region,allocation,kernel", log.save(tmp_path))
    text = written(tmp_path / "out", *arguments).decode().replace("\r\n", "\n")
    assert "2J" in text and not re.search("[\x1b\x07\r\x9b\u202e]", text)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        *((f"a.{name}", name) for name in FORMATS),
        *(("A.HTML", "html"), ("a.pb.gz", "pprof"), ("a.trace.json", "trace")),
        *(("a.txt", "text"), ("html", "text")),
    ],
)
def test_the_extension_picks_the_format(file, name, secret, tmp_path):
    assert written(tmp_path / file, secret) == written(tmp_path / "out", "--format", name, secret)


def test_a_given_format_wins_and_diff_takes_only_json(secret, tmp_path):
    assert written(tmp_path / "a.html", "--format", "json", secret).startswith(b"{")
    assert written(tmp_path / "a.json", "diff", secret, secret).startswith(b"{")
    assert written(tmp_path / "a.csv", "diff", secret, secret).startswith(b"base:")


def test_rows_sort_by_size_and_times_take_hours(tmp_path):
    log = Log()
    for number, (name, mib) in enumerate((("b", 2), ("a", 4), ("c", 8), ("b", 2))):
        log.allocate(0, BASE + number * 8 * MIB, mib * MIB, name)
        log.migrate(MS + number * 1800_000 * MS, HTOD, BASE + number * 8 * MIB, MIB // (1 + number))
    path = log.save(tmp_path)
    for key, order in (("size_bytes", "cab"), ("instances", "bac")):
        for command in ((path,), ("diff", path, path)):
            rows = report("--sort", key, *command)["rows"]
            assert "".join(row["allocation"] for row in rows) == order
    refusal = run(UM_REPORT, "--sort", "size_bytes", "--by", "kernel", path, status=2).stderr
    assert "only allocations" in refusal
    assert report("--time", "0:1h", path)["totals"]["htod_bytes"] == MIB + MIB // 2
