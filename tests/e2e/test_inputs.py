"""Folders, archives, pipes and nsys reports are read, or the report says that they were not."""

import bz2
import gzip
import io
import lzma
import os
import resource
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
from harness import UM_REPORT, environment, report, run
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


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_that_was_cut_between_members_is_incomplete(layout, tmp_path):
    logs = folder_of(tmp_path / "logs", small_run(1, pid=1), small_run(2, pid=2))
    with tarfile.open(path := tmp_path / "logs.tar", "w", format=layout) as tar:
        tar.add(logs, "logs")
    with tarfile.open(path) as tar:
        second = tar.getmember("logs/1.umlog")
    whole = path.read_bytes()
    for end in {second.offset, second.offset_data - 512, second.offset_data}:
        path.write_bytes(whole[:end])
        for form in (path, pack(path, keep=True), pack(path, "xz", keep=True)):
            assert outcome(form) == (1, UNREAD)


def test_joined_tars_and_a_cut_zip(tmp_path):
    logs = [(f"{pid}.umlog", small_run(pid, pid=pid).encode()) for pid in (1, 2)]
    path = tmp_path / "logs"
    path.write_bytes(b"".join([tar_of(path, log).read_bytes() for log in logs]))
    assert outcome(path) == (3, set())
    with zipfile.ZipFile(path, "w") as archive:
        for log in logs:
            archive.writestr(*log)
    os.truncate(path, archive.getinfo("2.umlog").header_offset)
    assert outcome(path) == (1, UNREAD)


@pytest.mark.parametrize(("suffix", "database_suffix"), [("gz", None), ("gz", "gz"), ("xz", "bz2")])
def test_a_compressed_wal_file_is_read(suffix, database_suffix, tmp_path):
    database = sqlite3.connect(trace(tmp_path / "live/a.sqlite"), isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute(f"UPDATE {COPIES} SET bytes = {8 * MIB}")
    folder = shutil.copytree(tmp_path / "live", tmp_path / "traces")
    database.close()
    wal = pack(folder / "a.sqlite-wal", suffix)
    path = pack(folder / "a.sqlite", database_suffix) if database_suffix else folder / "a.sqlite"
    for form in (path, folder, tar_of(tmp_path / "a.tar", folder)):
        assert outcome(form) == (8, set())
    os.truncate(wal, 40)
    assert outcome(path) == (1, UNREAD)


def test_unrelated_files_change_nothing_in_a_folder_or_its_tar(tmp_path):
    logs = two_ranks(tmp_path / ".logs")
    expected = report(logs)
    folder_of(logs / ".snapshot", small_run(9, at=9000 * MS, run="hidden"))
    for name, target in (
        ("core", "gone"),
        ("again.umlog", "./0.umlog"),
        ("b.umlog", logs / "1.umlog"),
    ):
        (logs / name).symlink_to(target)
    (logs / "results.sqlite").touch()
    (logs / "output.gz").write_bytes(b"\x1f\x8b\x08 no more")
    (logs / "array.npz").write_bytes(b"PK\3\4 no more")
    os.truncate(tar_of(logs / "meshes.tar", ("a.vtk", bytes(9000))), 2000)
    for path in (logs, tar_of(tmp_path / "logs.tar", logs)):
        assert report("--strict", path) == expected
        assert "meshes.tar was skipped" in run(UM_REPORT, path).stderr
    (logs / "2.umlog").write_text("damaged")
    assert outcome(logs) == outcome(tar_of(tmp_path / "logs.tar", logs)) == (3, {"corrupt"})


def test_another_program_s_database_does_not_hide_a_summary(logs, tmp_path):
    (folder := tmp_path / "kept").mkdir()
    run(UM_REPORT, "-o", folder / "a.summary", logs)
    sqlite3.connect(folder / "results.sqlite").execute("CREATE TABLE t (x)").connection.close()
    assert outcome(folder) == (3, set())


def test_an_archive_writes_nothing_outside_the_temporary_folder(tmp_path, temporary):
    (outside := tmp_path / "outside").mkdir()
    logs = [small_run(run=str(number)).encode() for number in range(3)]
    names = (f"{outside}/a.umlog", f"../../../../../../..{outside}/b.umlog", "link/c.umlog")
    archive = tar_of(tmp_path / "a.tar", ("link", outside), *zip(names, logs, strict=True))
    assert outcome("--run", "all", archive) == (3, {"mixed-runs"})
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


@pytest.mark.parametrize("form", ["folder", "tar", "gzip"])
@pytest.mark.parametrize(("export_time", "mib"), [(10**9, 2), (3 * 10**9, 1)])
def test_an_export_stands_in_only_for_an_older_report(form, export_time, mib, nsys, tmp_path):
    database = trace((path := tmp_path / "traces") / "a.sqlite", 1)
    os.utime(nsys_report(path / "a.nsys-rep", 2), (2 * 10**9, 2 * 10**9))
    os.utime(pack(database) if form == "gzip" else database, (export_time, export_time))
    path = tar_of(tmp_path / "a.tar", path) if form == "tar" else path
    assert outcome("--nsys", nsys, path) == (mib, set())
    if mib == 1:
        assert outcome(path, env={"PATH": "/none"}) == (1, set())
    else:
        assert "newer than a.sqlite" in refusal(path, env={"PATH": "/none"})


def test_the_latest_of_several_traces(tmp_path):
    for name, mib, began in (("a", 2, 1_800_000_000), ("b", 1, 1_700_000_000)):
        trace(tmp_path / f"{name}.sqlite", mib, TARGET_INFO_SESSION_START_TIME=[(began * 10**9,)])
    assert outcome(tmp_path) == (2, {"other-runs"})
    assert outcome("--run", "latest", tmp_path) == (2, set())


@pytest.mark.parametrize("name", ["TERM", "QUIT", "XCPU", "USR1", "ALRM", "ABRT", "RTMIN"])
def test_an_interrupted_report_leaves_no_temporary_file(name, temporary):
    number = signal.Signals[f"SIG{name}"]

    def prepare():
        signal.signal(number, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    options = {"stdin": subprocess.PIPE, "env": environment(), "preexec_fn": prepare}
    with subprocess.Popen([UM_REPORT, "-"], **options) as process:
        wait_until(lambda: list(temporary.glob("*/*/*")))
        process.send_signal(number)
        assert process.wait() == -number
    assert list(temporary.iterdir()) == []
