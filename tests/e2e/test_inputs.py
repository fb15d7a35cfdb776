"""Folders, archives, pipes and nsys reports are read, or the report says that they were not."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import zipfile

import pytest
from collector_hosts import wait_until
from databases import COPIES, export, migration
from harness import SANITIZED, UM_REPORT, environment, report, run
from logs import MIB, MS
from small_runs import folder_of, note_of, outcome, small_run, two_ranks

UNREAD = {"unread-input"}
WITHOUT_ROOT = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
FAKE_NSYS = f"""#!{sys.executable}
import pathlib, sys
assert sys.argv[1:5] == ["export", "-t", "sqlite", "-o"]
source = pathlib.Path(sys.argv[6])
if source.suffix == ".qdrep":
    source.with_suffix(".nsys-rep").touch()
_, _, database = source.read_bytes().partition(b"\\n")
pathlib.Path(sys.argv[5]).write_bytes(database or sys.exit("Section Table is wrong."))
"""


def zstd(data):
    if not shutil.which("zstd"):
        pytest.skip("zstd is not installed")
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd}


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture
def logs(tmp_path):
    return two_ranks(tmp_path / "logs")


def pack(path, suffix="gz", keep=False):
    packed = path.with_name(f"{path.name}.{suffix}")
    packed.write_bytes(PACKERS[suffix](path.read_bytes()))
    if not keep:
        path.unlink()
    return packed


def tar_of(path, *members):
    """Members are folders, or (name, bytes), or (name, the target of a link)."""
    with tarfile.open(path, "w") as tar:
        for member in members:
            if not isinstance(member, tuple):
                tar.add(member, member.name)
                continue
            info, content = tarfile.TarInfo(member[0]), member[1]
            if isinstance(content, bytes):
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
            else:
                info.type, info.linkname = tarfile.SYMTYPE, str(content)
                tar.addfile(info)
    return path


def trace(path, mib=1, **changes):
    export(path, **{COPIES: [migration(12 * MS, mib * MIB)]}, **changes)
    return path


def refusal(*arguments, **options):
    return run(UM_REPORT, *arguments, status=2, **options).stderr


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_logs_and_archives_give_the_same_report(suffix, logs, tmp_path):
    expected = report(logs)
    assert report(pack(tar_of(tmp_path / "logs.tar", logs), suffix)) == expected
    packed = pack(logs / "1.umlog", suffix)
    assert report(logs) == report(logs / "0.umlog", packed) == expected
    assert report(tar_of(tmp_path / "nested.tar", logs)) == expected


def test_a_zip_archive(logs, tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for log in logs.iterdir():
            archive.write(log, f"logs/{log.name}")
        archive.writestr("__MACOSX/logs/._0.umlog", b"\0\5\x16\7")
    assert report(tmp_path / "logs.zip") == report(logs)


def test_a_compressed_trace_and_summary(logs, tmp_path):
    database, summary = trace(tmp_path / "a.sqlite"), tmp_path / "a.summary"
    run(UM_REPORT, "-o", summary, logs)
    for path in (database, summary):
        assert report(pack(path, keep=True)) == report(path)
    run(UM_REPORT, "convert", "-o", tmp_path / "a.umlog", tmp_path / "a.sqlite.gz")
    assert report(tmp_path / "a.umlog") == report(database)


def test_copies_in_other_forms_count_once(logs):
    pack(logs / "0.umlog", keep=True)
    archive = tar_of(logs / "all.tar", ("1.umlog", (logs / "1.umlog").read_bytes()))
    run(UM_REPORT, "-o", logs / "run.summary", logs)
    run(UM_REPORT, "-o", logs / "profile.pb.gz", logs)
    assert outcome(logs) == outcome(archive, logs, archive) == (3, set())


def test_standard_input_and_pipes(logs, tmp_path):
    archive = pack(tar_of(tmp_path / "logs.tar", logs))
    for path, mib in ((archive, 3), (trace(tmp_path / "a.sqlite", 5), 5)):
        for script in ('cat "$1" | "$0" --format json -', '"$0" --format json <(cat "$1")'):
            assert (
                f'"htod_bytes": {mib * MIB},' in run("bash", "-c", script, UM_REPORT, path).stdout
            )
    assert "standard input: the file is empty" in refusal("-", input="")


def test_rows_in_a_wal_file_survive_an_archive(tmp_path):
    (folder := tmp_path / "traces").mkdir()
    database = sqlite3.connect(trace(folder / "a.sqlite"), isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute(f"UPDATE {COPIES} SET bytes = {8 * MIB}")
    assert outcome(tar_of(tmp_path / "a.tar", folder)) == (8, set())
    assert outcome(pack(folder / "a.sqlite", keep=True)) == (1, UNREAD)
    database.close()


@pytest.mark.parametrize("damage", ["cut", "crc"])
def test_a_damaged_archive_never_reads_as_complete(damage, logs, tmp_path):
    noise = ("noise", os.urandom(MIB))
    archive = pack(tar_of(tmp_path / "logs.tar", logs, noise))
    data = bytearray(archive.read_bytes())
    data[-8] ^= 1
    archive.write_bytes(data[: len(data) // 2] if damage == "cut" else data)
    assert outcome(archive) == (3, UNREAD)
    assert "cannot be unpacked" in run(UM_REPORT, "dump", "--strict", archive, status=3).stderr


def test_an_archive_writes_nothing_outside_the_temporary_folder(tmp_path, temporary):
    (outside := tmp_path / "outside").mkdir()
    logs = [small_run(run=str(number)).encode() for number in range(3)]
    names = (f"{outside}/a.umlog", f"../../../../../../..{outside}/b.umlog", "link/c.umlog")
    archive = tar_of(tmp_path / "a.tar", ("link", outside), *zip(names, logs, strict=True))
    assert outcome(archive) == (3, {"mixed-runs"})
    assert list(outside.iterdir()) == []
    assert "will not be overwritten" in refusal("-o", archive, archive)


def test_expansion_and_nesting_are_limited(logs, tmp_path):
    bomb = tmp_path / "bomb.sqlite.gz"
    bomb.write_bytes(gzip.compress(b"SQLite format 3\0") + 300 * gzip.compress(bytes(MIB)))
    assert "expands past the limit" in refusal(bomb)
    deep = (logs / "1.umlog").read_bytes()
    for _ in range(5):
        deep = tar_of(logs / "deep.tar", ("inner", deep)).read_bytes()
    assert "nested too deeply" in note_of(report(logs), "unread-input")


@pytest.mark.parametrize("kind", ["dangling", "gzip", "pipe", "trace", "archived link", "folder"])
def test_what_cannot_be_read_beside_the_logs_is_noted(kind, tmp_path):
    logs = folder_of(tmp_path / "logs", small_run())
    other = logs / "other.umlog.gz"
    if kind == "dangling":
        other.symlink_to("gone")
    elif kind == "gzip":
        other.write_bytes(b"\x1f\x8b\x08 no more")
    elif kind == "pipe":
        os.mkfifo(other)
    elif kind == "trace":
        trace(other)
    elif kind == "archived link":
        tar_of(other, ("x.umlog", "/gone"))
    else:
        other.mkdir(0)
    result = run(*WITHOUT_ROOT, UM_REPORT, "--strict", logs, status=3)
    assert "unread-input" in result.stderr and "other.umlog.gz" in result.stderr
    assert "Moved 1 MiB" in result.stdout
    if kind == "folder":
        other.rmdir()


def test_files_of_the_program_and_converted_traces_are_no_loss(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    run(UM_REPORT, "convert", "-o", logs / "a.umlog", trace(logs / "a.sqlite"))
    (logs / "input.txt.gz").write_bytes(gzip.compress(b"x = 1"))
    sqlite3.connect(logs / "results.sqlite").execute("CREATE TABLE t (x)").connection.close()
    assert outcome(logs) == (1, set())


def test_links_that_loop_and_deep_folders(tmp_path):
    deep = two_ranks(tmp_path.joinpath(*"abcdefghijkl"))
    for name in "xyz":
        (deep / name).symlink_to(tmp_path)
    (deep / "self").symlink_to("self")
    assert outcome(tmp_path, timeout=20) == (3, set())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\xff\xff\xff\xff\xf8\1", "Arrow"),
        (b"PAR1\x15", "Parquet"),
        (b'{"data":["GpuMetrics"]}', "JSON"),
        (b'data: "GpuMetrics"', "text"),
        (b"Time (%),Total Time", "not a umprof log"),
    ],
)
def test_other_exports_name_the_right_one(content, words, tmp_path):
    (tmp_path / "export").write_bytes(content)
    for path in (tmp_path / "export", tmp_path):
        message = refusal(path)
        assert words in message and "nsys export -t sqlite" in message
        assert "initialised CUDA" not in message


@pytest.fixture
def nsys(tmp_path_factory):
    path = tmp_path_factory.mktemp("bin") / "nsys"
    path.write_text(FAKE_NSYS)
    path.chmod(0o755)
    return path


def nsys_report(path, mib=1, **changes):
    database = trace(path, mib, **changes).read_bytes()
    path.write_bytes(b"NVIDIA Tegra Profiler Report 1.\n" + database)
    return path


@pytest.mark.parametrize("name", ["-it's $(here).nsys-rep", "old.qdrep"])
def test_nsys_exports_a_report(name, nsys, tmp_path):
    path = nsys_report(tmp_path / name, 4)
    assert outcome("--nsys", nsys, "--", name, cwd=tmp_path) == (4, set())
    assert outcome(tmp_path, env={"PATH": nsys.parent}) == (4, set())
    assert list(tmp_path.iterdir()) == [path]
    assert "--nsys" in refusal(tmp_path, env={"PATH": "/none"})


def test_a_folder_of_reports_is_a_job(nsys, tmp_path):
    for rank in range(2):
        nsys_report(tmp_path / f"run.{rank}.nsys-rep", rank + 1)
    trace(tmp_path / "run.1.sqlite", 2)
    rows = report("--nsys", nsys, "--by", "rank", tmp_path)["rows"]
    assert {row["rank"]: row["htod_bytes"] for row in rows} == {0: MIB, 1: 2 * MIB}
    assert outcome(tmp_path, env={"PATH": "/none"}) == (2, UNREAD)
    (tmp_path / "run.0.nsys-rep").write_text("NVIDIA Tegra Profiler Report")
    assert "Section Table" in note_of(report("--nsys", nsys, tmp_path), "unread-input")
    assert "nsys export failed" in refusal("--nsys", nsys, tmp_path / "run.0.nsys-rep")


def test_a_report_that_was_recorded_again_wins_over_its_old_export(nsys, tmp_path):
    os.utime(trace(tmp_path / "a.sqlite", 1), (0, 0))
    nsys_report(tmp_path / "a.nsys-rep", 2)
    assert outcome("--nsys", nsys, tmp_path) == (2, set())


def test_the_latest_of_several_traces(tmp_path):
    for name, mib, began in (("a", 2, 1_800_000_000), ("b", 1, 1_700_000_000)):
        trace(tmp_path / f"{name}.sqlite", mib, TARGET_INFO_SESSION_START_TIME=[(began * 10**9,)])
    assert outcome(tmp_path) == (3, {"mixed-runs"})
    assert outcome("--run", "latest", tmp_path) == (2, set())


def test_an_interrupted_report_leaves_no_temporary_file(temporary):
    with subprocess.Popen([UM_REPORT, "-"], stdin=subprocess.PIPE, env=environment()) as process:
        wait_until(lambda: list(temporary.glob("*/*/*")))
        process.terminate()
        assert process.wait() == -signal.SIGTERM


@pytest.mark.skipif(SANITIZED, reason="the sanitizer searches for libraries in its own way")
def test_without_libarchive_the_message_says_so(logs, tmp_path):
    run("cc", "-shared", "-x", "c", "/dev/null", "-o", tmp_path / "libarchive.so.13")
    env = {"LD_LIBRARY_PATH": tmp_path}
    assert "libarchive is not installed" in refusal(pack(logs / "1.umlog"), env=env)
    assert outcome(logs, env=env) == (1, UNREAD | {"missing-ranks"})
