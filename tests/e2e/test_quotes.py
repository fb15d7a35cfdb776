"""A report quotes a file only if the log has its hash, or the reader names its folder."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import UM_REPORT, dump, run, text_report
from logs import BASE, MIB, MS, START, Log
from python_runs import record_python
from test_names import PROGRAM, built_here, recorded

SECRET = 'key = "hunter2"\n'
SCRIPT = """import ctypes
cuda, block = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
cuda.cudaMallocManaged(ctypes.byref(block), ctypes.c_size_t(4 << 20), 1)  # the line
ctypes.memset(block, 1, 4 << 20)
cuda.cudaSimTouch(block, ctypes.c_size_t(4 << 20), 0)
cuda.cudaDeviceSynchronize()
"""


def naming(folder, path, sha256=None):
    """Someone else's log, whose allocation is on the first line of `path`."""
    log = Log()
    if sha256:
        log.add(0, "source_file", path=str(path), sha256=sha256)
    log.allocate(0, BASE, 8 * MIB, stack=log.stack(("main", str(path), 1)))
    log.bounce(MS, BASE, 8 * MIB, 8)
    return log.save(folder)


def old_file(path, text=SECRET):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, ns=(START // 2, START // 2))
    return path


def summary_of(logs, folder):
    run(UM_REPORT, "--format", "summary", "-o", folder / "run.summary", logs)
    return folder / "run.summary"


@pytest.mark.parametrize("name", ["settings.py", "keys.c"])
@pytest.mark.parametrize("sha256", [None, "0" * 64])
def test_a_log_cannot_have_the_readers_file_quoted(name, sha256, tmp_path):
    log = naming(tmp_path, old_file(tmp_path / name), sha256)
    for path in (log, summary_of(log, tmp_path)):
        assert "hunter2" not in text_report(path)
    for output in ("json", "html"):
        assert "hunter2" not in text_report("--format", output, log)


def test_a_hash_of_the_contents_is_proof(tmp_path):
    digest = hashlib.sha256(SECRET.encode()).hexdigest()
    log = naming(tmp_path, old_file(tmp_path / "settings.py"), digest)
    assert "hunter2" in text_report(log) and "hunter2" in text_report(summary_of(log, tmp_path))


@pytest.mark.parametrize("path", ["{}/tree/src/a.py", "/cluster/me/app/src/a.py", "src/a.py"])
def test_a_named_folder_is_quoted_wherever_the_tree_was(path, tmp_path):
    old_file(tmp_path / "tree/src/a.py")
    old_file(tmp_path / "tree/a.py", "another_file = 1\n")
    (tmp_path / "link").symlink_to("tree")
    log = naming(tmp_path, path.format(tmp_path))
    assert "hunter2" not in text_report(log, cwd=tmp_path / "tree")
    assert "hunter2" in text_report("--source-dir", "link", log, cwd=tmp_path)


@pytest.mark.parametrize(
    "path",
    ["{}/tree-2/a.py", "{}/tree/../tree-2/a.py", "../tree-2/a.py", "out.py", "out/a.py", "env.py"],
)
def test_no_path_leads_out_of_a_named_folder_or_to_what_is_no_source(path, tmp_path):
    old_file(tmp_path / "tree-2/a.py")
    old_file(tmp_path / "tree/.env")
    for link, target in (("out.py", "../tree-2/a.py"), ("out", "../tree-2"), ("env.py", ".env")):
        (tmp_path / "tree" / link).symlink_to(target)
    log = naming(tmp_path, path.format(tmp_path))
    assert "hunter2" not in text_report("--source-dir", tmp_path / "tree", log)


def test_a_script_is_quoted_until_it_changes_and_the_log_holds_none_of_it(tmp_path):
    script = old_file(tmp_path / "solve.py", SCRIPT)
    log = record_python(Path(sys.executable), script).log
    assert "# the line" in text_report("--format", "json", log) and "the line" not in str(dump(log))
    old_file(script, SCRIPT.replace("the line", "hunter2!"))
    assert "hunter2" not in text_report("--format", "json", log)


@built_here
def test_a_moved_tree_is_quoted_unless_the_file_is_known_to_differ(tmp_path):
    logs = recorded(tmp_path)
    (tmp_path / "laptop").mkdir()
    source = Path(shutil.move(tmp_path / "solver.c", tmp_path / "laptop"))
    source.touch()
    options = ("--format", "json", "--source-dir", source.parent)
    assert "char *pressure" in text_report(*options, logs)
    source.write_text("\n" + PROGRAM)
    assert "get(" not in text_report(*options, logs)


@built_here
def test_a_source_that_was_edited_after_the_build_has_no_hash(tmp_path):
    logs = recorded(tmp_path, "sh", "-c", f"sed -i s/velocity/speed/ {tmp_path}/solver.c")
    assert "get(" not in text_report("--format", "json", logs)
