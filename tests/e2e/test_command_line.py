"""um-report's options, files and terminal."""

import fcntl
import gzip
import os
import pty
import re
import resource
import signal
import struct
import subprocess
import termios
import time

import pytest
from databases import export
from harness import UM_REPORT, environment, report, run, text_report
from logs import BASE, DTOH, HTOD, KIB, MIB, MS, Log, block, block_spans, encode_records

LONG_NAME = (
    "void Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<"
    "miniFE::MatVec<" + "Kokkos::View<double*, Kokkos::LayoutLeft, Kokkos::CudaUVMSpace>, " * 30
    + "int>, Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda> >(Kokkos::Impl::ParallelFor<int>)"
)  # fmt: skip


def thirty_arrays():
    log = Log()
    for index in range(30):
        address = BASE + index * 2 * MIB
        log.allocate(0, address, MIB, f"array{index}")
        log.migrate(MS + index, HTOD, address, 4 * KIB * (index + 1), duration=index + 1)
        log.migrate(2 * MS + index, DTOH, address, 4 * KIB * (30 - index), duration=0)
    return log


@pytest.fixture
def path(tmp_path):
    return thirty_arrays().save(tmp_path)


@pytest.fixture
def long_names(tmp_path):
    log = Log()
    stack = log.stack(("main", "m.cc", 1), ("solve<" + LONG_NAME + ">(int)", "x" * 300 + ".cc", 5))
    log.allocate(0, BASE, MIB, LONG_NAME, stack=stack)
    log.allocate(0, BASE + MIB, MIB, "行列" * 60, stack=stack)
    log.region(1, 99 * MS, LONG_NAME)
    log.bounce(MS, BASE, MIB, 4, stack=stack)
    log.kernel(50 * MS, 50 * MS, 60 * MS, LONG_NAME, stack=stack)
    log.migrate(51 * MS, HTOD, BASE + MIB, MIB)
    return log.save(tmp_path)


def columns(line):
    return len(line) + len(re.findall("[行列]", line))


def on_terminal(*arguments, width=100, env=None, stream="stdout", act=None):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, width, 0, 0))
    streams = {"stdout": subprocess.DEVNULL, stream: terminal}
    env = environment({"TERM": "xterm"} | (env or {}))
    process = subprocess.Popen([UM_REPORT, *arguments], env=env, **streams)
    os.close(terminal)
    if act:
        act(process)
    output = b""
    try:
        while chunk := os.read(reader, 1 << 16):
            output += chunk
    except OSError:  # how a terminal reports its end
        pass
    os.close(reader)
    assert process.wait() >= 0, f"killed by signal {-process.returncode}"
    return output.decode().replace("\r\n", "\n")


def test_sort_and_top(path):
    assert report(path)["rows"][0]["allocation"] == "array29"
    assert len(report("--top", "3", path)["rows"]) == 30
    lines = text_report("--sort", "dtoh_bytes", "--top", "2", path).split("\n\n")[1].splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["array0", "array1", "(28"]
    assert "1.8 MiB  1.6 MiB" in lines[-1]
    assert "COPY" in text_report("--sort", "copy_ns", path)


def test_sort_takes_the_headings_of_the_table(path):
    headings = re.split("  +", text_report(path).split("\n\n")[1].splitlines()[0])
    assert {"ALLOCATION", "SIZE", "TO GPU", "TO HOST"} <= set(headings)
    for heading in headings:
        run(UM_REPORT, "--sort", heading, path)
    for heading, key in (
        ("TO HOST", "dtoh_bytes"),
        ("to-host", "dtoh_bytes"),
        ("size", "size_bytes"),
    ):
        assert report("--sort", heading, path) == report("--sort", key, path)
    for command in ((path,), ("diff", path, path)):
        names = [row["allocation"] for row in report("--sort", "ALLOCATION", *command)["rows"]]
        assert names == [f"array{index}" for index in range(30)]


def test_rows_sort_by_site_and_address(tmp_path):
    log = Log()
    for name, line, mib in (("a", 10, 2), ("b", 9, 4), ("c", 11, 0)):
        log.allocate(0, BASE + mib * MIB, MIB, name, stack=log.stack(("main", "m.cc", line)))
    for heading, order in (("SITE", "bac"), ("ADDRESS", "cab")):
        rows = report("--by", "instance", "--sort", heading, log.save(tmp_path))["rows"]
        assert "".join(row["allocation"] for row in rows) == order


def test_the_region_tree_has_inclusive_and_exclusive_figures(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "a")
    log.region(MS, 9 * MS, "outer")
    log.region(4 * MS, 6 * MS, "inner")
    for start, size in ((2 * MS, 4 * KIB), (5 * MS, 8 * KIB)):
        log.kernel(start, start, start + 9, "k")
        log.migrate(start + 1, HTOD, BASE, size)
    outer, inner = text_report("--by", "region", log.save(tmp_path)).splitlines()[-2:]
    assert re.match(r"outer +12 KiB +0 +0 +4 KiB ", outer)
    assert re.match(r"  inner +8 KiB +0 +0 +8 KiB ", inner)
    assert "    · a" in text_report("--by", "region,allocation", log.save(tmp_path))


@pytest.mark.parametrize(
    "by",
    ["allocation", "instance", "kernel", "region,allocation", "stack", "kernel,line,allocation"],
)
def test_long_template_names_stay_readable(by, long_names):
    assert len(LONG_NAME) > 2000
    text = text_report("--by", by, long_names, env={"COLUMNS": "100"})
    assert max(map(columns, text.splitlines())) <= 100


def test_shortening_keeps_the_telling_part_and_json_keeps_all(long_names):
    assert "cuda_parallel_launch" in text_report("--by", "kernel", long_names)
    assert LONG_NAME in [row["kernel"] for row in report("--by", "kernel", long_names)["rows"]]


@pytest.mark.parametrize("width", [50, 72, 160])
def test_the_report_fits_the_window(width, long_names):
    lines = on_terminal(long_names, width=width, env={"NO_COLOR": "1"}).splitlines()
    assert width - 10 < max(map(columns, lines)) <= width


def test_colour_only_on_a_terminal_and_never_under_no_color(path):
    assert "\x1b[" in on_terminal(path)
    assert "\x1b" not in on_terminal(path, env={"NO_COLOR": "1"})
    assert "\x1b" not in on_terminal(path, env={"TERM": "dumb"})
    assert "\x1b" not in text_report(path)


def test_binary_formats_stay_off_the_terminal(path):
    reader, terminal = pty.openpty()
    command = [UM_REPORT, "--format", "summary", path]
    result = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, text=True)
    os.close(reader)
    os.close(terminal)
    assert "give -o FILE" in result.stderr


@pytest.mark.waits
def test_progress_shows_once_work_has_taken_a_second(path, tmp_path):
    (tmp_path / "job").mkdir()
    log = thirty_arrays()
    start, _, process = log.events.pop(0)
    data = log.encode(ended=False)
    blocks = len(block_spans(data))
    for pid in range(1, 3001):
        record = encode_records([(start, "process", process | {"pid": pid})])
        end = block(0, blocks, record, start, start) + block(255, blocks + 1, b"")
        (tmp_path / f"job/{pid}.umlog").write_bytes(data + end)

    def hold_up(process):
        """Lets it run in short bursts, so that a second passes while it works."""
        while process.poll() is None:
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
            process.send_signal(signal.SIGCONT)
            time.sleep(0.003)
            if bursts.pop():
                return

    bursts = [True] + [False] * 40
    output = on_terminal(tmp_path / "job", stream="stderr", act=hold_up)
    assert re.search(r"\rReading \[#* *\] +\d+%", output)
    assert output.endswith("\r\x1b[K")
    assert run(UM_REPORT, path).stderr == ""


@pytest.mark.parametrize("arguments", [(), ("--format", "json"), ("dump",)])
def test_a_closed_pipe_is_quiet(arguments, path):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([UM_REPORT, *arguments, path], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_an_input_is_never_overwritten(path, tmp_path):
    before = path.read_bytes()
    (tmp_path / "link").symlink_to(path)
    for arguments in (
        (path, path),
        (tmp_path / "link", path),
        (path, tmp_path),
        (path, "dump", path),
    ):
        assert "is an input" in run(UM_REPORT, "-o", *arguments, status=2).stderr
    assert path.read_bytes() == before


def test_no_log_summary_or_trace_is_overwritten_with_another_format(path, tmp_path):
    trace, summary = export(tmp_path / "run.sqlite"), tmp_path / "run.summary"
    run(UM_REPORT, "-o", summary, path)
    contents = [file.read_bytes() for file in (path, trace, summary)]
    contents += [*map(gzip.compress, contents), b"NVIDIA Tegra Profiler Report"]
    commands = [(path,), ("--format=json", path), ("diff", path, path), ("dump", path)]
    commands += [("convert", trace), ("--format=summary", path)]
    for content in contents:
        (output := tmp_path / "kept").write_bytes(content)
        for command in commands[: -1 if content is contents[2] else None]:
            assert "not be overwritten" in run(UM_REPORT, "-o", output, *command, status=2).stderr
        assert output.read_bytes() == content
    for _ in range(2):
        for name in ("run.summary", "a.pb.gz", "a.html"):
            run(UM_REPORT, "-o", tmp_path / name, path)
        run(UM_REPORT, "convert", "-o", tmp_path / "a.umlog", trace)


def test_standard_output_by_name_keeps_what_the_file_held(path, tmp_path):
    script = 'echo first >"$2"; "$0" -o /dev/stdout "$1" >>"$2"'
    run("sh", "-c", script, UM_REPORT, path, tmp_path / "out")
    assert (tmp_path / "out").read_text() == "first\n" + text_report(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, tmp_path):
    output = tmp_path / "report.json"
    output.write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    result = run(UM_REPORT, "--format", "json", "-o", output, path, status=2, preexec_fn=limit)
    assert "File too large" in result.stderr
    assert output.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [output, path]
    assert "No space" in run(UM_REPORT, "-o", "/dev/full", path, status=2).stderr
    assert "No such file" in run(UM_REPORT, "-o", tmp_path / "a/b", path, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--by", "array"), "not one of allocation, instance"),
        (("--by", ""), "not one of allocation"),
        (("--sort", "bytes"), "htod_bytes"),
        (("--sort", "REGION"), "put it first in --by"),
        (("--format", "xml"), "not one of text, json"),
        (("--top", "0"), "positive"),
        (("--rank", "3-1"), "0,4-7"),
        (("--time", "5"), "FROM:TO"),
        (("--time", "5:1"), "ends before"),
        (("--sysroot", "/no/such"), "not a folder"),
        (("--frobnicate",), "unknown option --frobnicate"),
        (("--fail-above", "htod_bytes=1"), "diff"),
        (("diff",), "two paths"),
        (("convert",), "-o OUT.umlog"),
        (("--format", "summary", "--time", "0:1"), "whole run"),
    ],
)
def test_bad_usage(arguments, cause, path):
    result = run(UM_REPORT, *arguments, path, status=2)
    assert cause in result.stderr
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)


def test_a_long_name_keeps_its_place_in_the_tree(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "x" * 80)
    log.region(MS, 9 * MS, "outer")
    log.region(2 * MS, 8 * MS, "inner")
    log.cpu_fault(5 * MS, BASE)
    text = text_report("--by", "region,allocation", log.save(tmp_path), env={"COLUMNS": 90})
    assert text.splitlines()[-1].startswith("    · xxx")


def test_following_the_top_hint_hides_no_row(tmp_path):
    log = Log()
    for index in range(6):
        log.allocate(0, BASE + index * 2 * MIB, MIB, f"array{index}")
    log.kernel(MS, MS, 2 * MS, "fill")
    log.gpu_fault(MS + 1000, MS // 2, BASE)
    log.bounce(10 * MS, BASE, MIB, 400)
    log.migrate(3 * MS, HTOD, BASE + 2 * MIB, MIB)
    path = log.save(tmp_path)
    (top,) = re.findall(r"--top (\d+) shows", text_report(path))
    assert len(re.findall(r"^array\d ", text_report("--top", top, path), re.M)) == 6


def test_an_empty_report_says_whether_anything_was_measured(tmp_path):
    assert "No Unified Memory activity" in text_report(Log().save(tmp_path / "quiet.umlog"))
    blind = text_report(Log(counters=0).save(tmp_path / "blind.umlog"))
    assert "The traffic is unknown" in blind and "No Unified Memory activity" not in blind
