"""What leaves um-report in a file: its format, its order, and nothing secret or harmful."""

import gzip
import re
import zlib

import pytest
from collector_hosts import host, preloading
from databases import export
from harness import ROOT, UM_REPORT, dump, report, run, text_report
from logs import BASE, HTOD, MIB, MS, Log, block_spans
from simulated import record
from small_runs import small_run

FORMATS = ("text", "json", "csv", "html", "trace", "pprof", "folded", "cali", "summary")
METADATA = {
    "adiak.cmdline": "[SECRET]",
    "launch": "srun -n 4 /bin/app SECRET",
    "options": "-v --token=SECRET",
    "mesh": "64",
    "title": "app 2.0",
    "binary": "/bin/app",
}


def written(path, *arguments):
    run(UM_REPORT, "-o", path, *arguments)
    data = path.read_bytes()
    if data.startswith(b"\x89UMSUM"):
        return b"".join(zlib.decompress(data[a + 44 : b]) for _, a, b in block_spans(data)[:-1])
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


@pytest.fixture
def secret(tmp_path):
    log = small_run(command="./app --token=SECRET 64")
    for key, value in METADATA.items():
        log.add(0, "metadata", key=key, value=value)
    return log.save(tmp_path)


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_keeps_the_arguments(name, secret, tmp_path):
    assert b"SECRET" not in written(tmp_path / "out", "--format", name, secret)


def test_nor_do_summaries_diffs_and_dumps(secret, tmp_path):
    summary, out, other = tmp_path / "a.summary", tmp_path / "out", small_run().save(tmp_path / "b")
    assert b"SECRET" in written(summary, "--arguments", secret)
    for arguments in ((summary,), ("diff", summary, other), ("dump", secret)):
        assert b"./app --token=SECRET" in written(out, "--no-arguments", "--arguments", *arguments)
        for options in ((), ("--arguments", "--no-arguments")):
            shown = written(out, *options, *arguments)
            assert b"SECRET" not in shown and b"./app" in shown


def test_other_metadata_stays(secret):
    shown = report(secret)["metadata"]
    assert [key for key in METADATA if shown[key] == METADATA[key]] == ["mesh", "title", "binary"]
    assert report("--arguments", secret)["metadata"] == METADATA


@pytest.mark.parametrize("suffix", ["umlog", "summary"])
def test_files_of_an_earlier_release_hide_them_too(suffix):
    path = ROOT / f"tests/fixtures/v1-0.2-python.{suffix}"
    assert text_report(path).startswith("/usr/bin/python3 · ")
    assert text_report("--arguments", path).startswith("/usr/bin/python3 solve.py · ")


@pytest.mark.parametrize(
    ("options", "is_kept"),
    [((), False), (("--arguments",), True), (("--arguments", "--no-arguments"), False)],
)
def test_the_log_has_them_only_if_asked(options, is_kept, tmp_path):
    (program := tmp_path / "my app").symlink_to(host("kokkos_host"))
    log = record(program, "10", "x", "10", options=options, env=preloading()).log
    assert ("10 x 10" in run(UM_REPORT, "dump", "--arguments", log).stdout) == is_kept
    assert dump(log, "process")[0]["command"] == str(program)


@pytest.mark.parametrize(
    ("program", "binary"),
    [("./my app", "/home/my app"), ("/My Work/venv/bin/python", "/My Work/venv/lib/a.so")],
)
def test_an_older_log_s_binaries_show_where_its_program_ends(program, binary, tmp_path):
    log = small_run(command=f"{program} SECRET/my app")
    log.add(0, "module", id=1, start=4096, end=8192, path=binary)
    path = log.save(tmp_path)
    assert dump(path, "process")[0]["command"] == program
    run(UM_REPORT, "--arguments", "-o", tmp_path / "a.summary", path)
    assert text_report(tmp_path / "a.summary").startswith(f"{program} · ")
    assert text_report("--format", "folded", path).startswith(program.split("/")[-1] + " [")


@pytest.mark.parametrize("command", ["/bin/app --token=SECRET", "app SECRET", "SECRET 2"])
def test_an_import_keeps_its_name_and_quotes_no_command(command, tmp_path):
    capture = [("PROCESS_0:COMMAND", "/bin/app"), ("PROCESS_0:ARGUMENT_0", "SECRET")]
    path = export(
        tmp_path / "Report 1.sqlite",
        META_DATA_CAPTURE=[*capture, ("PROCESS_0:ARGUMENT_1", "2")],
        DIAGNOSTIC_EVENT=[(f"Some events of {command} were lost.", 0)],
    )
    run(UM_REPORT, "convert", "-o", tmp_path / "a.umlog", path)
    for text in (text_report(path), text_report("dump", "--arguments", tmp_path / "a.umlog")):
        assert "Report 1.sqlite" in text and "were lost" in text and "SECRET" not in text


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
        *(("a.HTM", "html"), ("A.PB.GZ", "pprof"), ("A.Trace.Json", "trace")),
        *((name, "text") for name in ("a.txt", "a.LOG", "a.out", "html", ".html", "a.o4211")),
    ],
)
def test_the_extension_picks_the_format(file, name, secret, tmp_path):
    assert written(tmp_path / file, secret) == written(tmp_path / "out", "--format", name, secret)


def test_a_given_format_wins_and_diff_takes_only_json(secret, tmp_path):
    assert written(tmp_path / "a.html", "--format", "json", secret).startswith(b"{")
    assert written(tmp_path / "a.json", "diff", secret, secret).startswith(b"{")
    assert written(tmp_path / "a.txt", "diff", secret, secret).startswith(b"Run time:")
    assert written(tmp_path / "a.pdf", "--format", "text", secret).startswith(b"./app")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        *(("report", file) for file in ("r.pdf", "r.json.gz", "r.umlog", "r.h5")),
        *(("diff", "d.html"), ("diff", "d.csv"), ("dump", "d.summary"), ("convert", "a.json")),
    ],
)
def test_a_name_that_promises_another_format_is_refused(command, file, secret, tmp_path):
    paths = {"diff": [secret, secret], "convert": [export(tmp_path / "a.sqlite")]}.get(
        command, [secret]
    )
    words = [] if command == "report" else [command]
    assert file in run(UM_REPORT, *words, "-o", tmp_path / file, *paths, status=2).stderr
    assert not (tmp_path / file).exists()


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
