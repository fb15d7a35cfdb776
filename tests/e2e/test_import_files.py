"""How rows are stored: in a -wal file, behind a journal, and in pages of every shape."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from databases import COLUMNS, COPIES, KERNELS, PROCESS, add_rows, export, migration
from harness import UM_REPORT, dump, note_codes, report, run
from logs import KIB, MS

MORE = [migration(13 * MS + i) for i in range(3000)]
WITHOUT_ROOT = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


def interrupted(tmp_path, mode, is_finished):
    """The files as a killed writer leaves them, with 3001 rows committed."""
    source = export(tmp_path / "source/run.sqlite")
    with closing(sqlite3.connect(source)) as database:
        database.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 2")
        add_rows(database, COPIES, MORE)
        database.commit()
        if not is_finished:
            database.execute(f"UPDATE {COPIES} SET bytes = 2 * bytes")
        shutil.copytree(source.parent, tmp_path / "left")
    return tmp_path / "left/run.sqlite"


def outcome(*arguments, **options):
    result = report(*arguments, **options)
    return result["totals"]["htod_bytes"] // (4 * KIB), note_codes(result)


@pytest.mark.parametrize(
    ("mode", "is_finished"), [("WAL", True), ("WAL", False), ("DELETE", False), ("PERSIST", True)]
)
def test_committed_rows_are_read_and_no_file_changes(mode, is_finished, tmp_path):
    path = interrupted(tmp_path, mode, is_finished)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert len(before) > 1
    (tmp_path / "link").symlink_to(path)
    (tmp_path / "scratch").mkdir()
    expected = (3001, set() if is_finished else {"unread-input"})
    assert outcome(tmp_path / "link", env={"TMPDIR": tmp_path / "scratch"}) == expected
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    assert not list((tmp_path / "scratch").iterdir())


def test_a_read_only_folder_and_an_unreadable_wal(tmp_path):
    path = interrupted(tmp_path, "WAL", True)
    for file in (*path.parent.iterdir(), path.parent):
        file.chmod(0o500)
    assert "Moved 11.7 MiB" in run(*WITHOUT_ROOT, UM_REPORT, "--strict", path).stdout
    path.with_name("run.sqlite-wal").chmod(0)
    text = run(*WITHOUT_ROOT, UM_REPORT, "--strict", path, status=3).stdout
    assert "-wal file was not read (Permission denied)" in text
    path.parent.chmod(0o700)


@pytest.mark.parametrize("damage", ["cut", "header", "frame", "foreign"])
def test_a_wal_that_cannot_be_applied(damage, tmp_path):
    path = interrupted(tmp_path, "WAL", True)
    wal = path.with_name("run.sqlite-wal")
    data = bytearray(wal.read_bytes())
    if damage == "foreign":
        path.unlink()
        export(tmp_path / "other").rename(path)
    elif damage == "cut":
        del data[-100:]
    else:
        data[0 if damage == "header" else 5000] ^= 1
    wal.write_bytes(data)
    assert outcome(path) == (1, {"unread-input"})


def test_a_journal_cannot_have_another_file_deleted(tmp_path):
    path = interrupted(tmp_path, "DELETE", False)
    other = tmp_path / "precious"
    other.write_text("kept")
    name = bytes(other)
    with path.with_name("run.sqlite-journal").open("ab") as journal:
        journal.write(name + len(name).to_bytes(4) + sum(name).to_bytes(4) + JOURNAL_MAGIC)
    assert "unread-input" in note_codes(report(path))
    assert other.exists()


@pytest.mark.parametrize(
    ("page_size", "change"),
    [
        (512, ""),
        (65536, ""),
        (512, f"DELETE FROM {COPIES} WHERE rowid % 7 < 3"),
        (512, f"UPDATE {COPIES} SET rowid = -rowid WHERE rowid % 2"),
        (4096, f"UPDATE {COPIES} SET extra = zeroblob(9000) WHERE rowid = 4096"),
        (4096, f"UPDATE {COPIES} SET extra = zeroblob(90) WHERE rowid = 2049"),
        (4096, f"UPDATE {COPIES} SET bytes = 4096.0 WHERE rowid = 5000"),
        (4096, f"UPDATE {COPIES} SET bytes = '4096' WHERE rowid = 1"),
        (4096, f"ALTER TABLE {COPIES} ADD COLUMN streamId DEFAULT 7"),
        (4096, f"ALTER TABLE {COPIES} ADD COLUMN streamId AS (deviceId + 1)"),
    ],
)
def test_pages_give_what_sqlite_gives(page_size, change, tmp_path):
    numbers = random.Random(1)
    path = export(tmp_path / "run.sqlite", **{COPIES: []})
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA page_size = {page_size}; VACUUM")
        database.execute(f"CREATE TABLE {COPIES} (extra, {COLUMNS[COPIES]})")
        for i in range(5000):
            size = numbers.choice((None, numbers.getrandbits(64) - (1 << 63) >> i % 64))
            row = (numbers.choice((None, 0.5, "text")), MS + i, MS + i, 0, PROCESS, size, 1, 0, 0)
            database.execute(f"INSERT INTO {COPIES} VALUES (?,?,?,?,?,?,?,?,?)", row)
        database.executescript(change)
        stream = "streamId" if "streamId" in change else "0"
        query = f"SELECT bytes, {stream} FROM {COPIES} ORDER BY start"
        expected = [(int(size or 0) % (1 << 64), n) for size, n in database.execute(query)]
    copies = dump(path, "operation")[:-1]
    assert [(int(copy["bytes"]), copy["stream"]) for copy in copies] == expected


def test_damaged_pages_are_never_a_silent_loss(tmp_path):
    path = export(tmp_path / "run.sqlite", **{COPIES: MORE})
    with closing(sqlite3.connect(path)) as database:
        (root,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (COPIES,))
    data, start = path.read_bytes(), (root[0] - 1) * 4096
    for at, patch in ((0, b"\0"), (8, root[0].to_bytes(4)), (8, b"\x7f"), (3, b"\x7f")):
        path.write_bytes(data[: start + at] + patch + data[start + at + len(patch) :])
        assert "malformed" in run(UM_REPORT, path, status=2).stderr


@pytest.mark.parametrize("tables", [[COPIES], [KERNELS, "NVTX_EVENTS"], COLUMNS])
def test_tables_that_are_views_are_read(tables, tmp_path):
    path = export(tmp_path / "run.sqlite", lazy=False, **{COPIES: MORE})
    expected = report("--by", "region,kernel,allocation", path), dump(path)
    with closing(sqlite3.connect(path)) as database:
        for table in tables:
            database.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
            database.execute(f"CREATE VIEW {table} AS SELECT * FROM old_{table}")
    assert (report("--by", "region,kernel,allocation", path), dump(path)) == expected


def test_a_view_without_end_is_refused(tmp_path):
    path = export(tmp_path / "run.sqlite", **{COPIES: []})
    endless = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n WHERE i < 0"
    )
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"CREATE VIEW {COPIES} AS {endless}")
    assert f"{COPIES} is a view that failed" in run(UM_REPORT, path, status=2).stderr
