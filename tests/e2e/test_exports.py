"""Each export, loaded by the tool that it is made for, gives the report's totals."""

import csv
import html
import io
import json
import re
import shutil
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import pytest
from export_runs import (
    FILTERS,
    HOSTILE_TEXTS,
    crowded,
    export,
    hostile,
    inferred,
    job,
    partial,
    sampled,
    workload,
)
from harness import UM_REPORT, real_trace, report, run
from logs import BASE, HTOD, MIB, MS, US, Log
from views import VIEWS, flat

FLAMEGRAPH = Path(shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
TRACED = ("htod_bytes", "dtoh_bytes", "dtod_bytes", "gpu_stall_ns", "cpu_faults")

each_filter = pytest.mark.parametrize("filters", FILTERS, ids=" ".join)
needs_go = pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
needs_flamegraph = pytest.mark.skipif(not FLAMEGRAPH.exists(), reason="flamegraph.pl is absent")


def totals(*arguments):
    """The measured ones that add up."""
    figures = flat(report(*arguments)["totals"])
    return {k: v for k, v in figures.items() if v is not None and k != "round_trips"}


def saved(path, name, *arguments):
    path.write_bytes(export(name, *arguments))
    return str(path)


def read_csv(*arguments):
    return list(csv.DictReader(io.StringIO(export("csv", *arguments).decode(), newline="")))


def csv_cells(value, key=""):
    if isinstance(value, dict):
        parts = (csv_cells(v, f"{key}.{k}".lstrip(".")) for k, v in value.items())
        return {k: v for part in parts for k, v in part.items()}
    if key.endswith("stack") and value:
        value = [f"{frame['function']} ({frame['file']}:{frame['line']})" for frame in value]
    if isinstance(value, list):
        return {key: "/".join(value)}
    return {key: "" if value is None else str(value).replace("True", "true")}


@pytest.mark.parametrize("view", VIEWS)
def test_csv_has_the_keys_and_values_of_the_json(view):
    rows = read_csv("--by", view, job())
    expected = [csv_cells(row) for row in report("--by", view, job())["rows"]]
    assert rows and [list(row.items()) for row in rows] == [list(row.items()) for row in expected]


@each_filter
def test_csv_follows_the_filters(filters):
    expected = [csv_cells(row) for row in report(*filters, job())["rows"]]
    assert read_csv(*filters, job()) == expected
    assert export("csv", *filters, job()).startswith(b"allocation,kind,site,size_bytes,")


def test_csv_leaves_the_unmeasured_empty_and_warns_of_missing_data():
    (row,) = read_csv(partial())
    assert (row["htod_bytes"], row["dtoh_bytes"], row["gpu_stall_ns"]) == ("1048576", "0", "")
    assert "truncated" in run(UM_REPORT, "--format", "csv", partial()).stderr


def test_csv_keeps_integers_past_53_bits_exact(tmp_path):
    log = Log()
    log.migrate(MS, HTOD, 0, 2**53 + 1)
    assert read_csv(log.save(tmp_path))[0]["htod_bytes"] == str(2**53 + 1)


def test_csv_says_which_figures_are_lower_bounds(tmp_path):
    log = Log(features=0xFF)
    log.allocate(0, BASE, MIB, "sampled", kind=2)
    log.allocate(0, BASE + 2 * MIB, MIB, "managed")
    log.add(MS, "fault_sample", thread=1, address=BASE)
    log.add(0, "loss", kind=3, count=1000)
    rows = read_csv(log.save(tmp_path))
    assert {row["allocation"]: row["lower_bounds"] for row in rows} == {
        "sampled": "cpu_faults",
        "managed": "",
    }


def test_csv_has_sampled_residency():
    (row,) = read_csv(sampled())
    assert row["residency.sampled"] == "true"
    assert (row["residency.gpu_share"], row["residency.to_gpu_bytes"]) == ("0.25", str(64 << 20))


@pytest.mark.parametrize("view", ["allocation", "region", "kernel"])
def test_csv_labels_stay_one_field_and_are_no_formulas(view):
    labels = {row[view] for row in read_csv("--by", view, hostile())}
    texts = (text.replace("\r", "\\x0d") for text in HOSTILE_TEXTS)
    assert labels >= {f"'{text}" if text[0] in "=@" else text for text in texts}


def read_cali(path):
    return pytest.importorskip("caliperreader").read_caliper_contents(path)


@each_filter
def test_caliper_reader_gives_the_totals(tmp_path, filters):
    records, _ = read_cali(saved(tmp_path / "run.cali", "cali", *filters, job()))
    assert len({tuple(record["path"]) for record in records}) == len(records)
    roots = [record for record in records if len(record["path"]) == 1]
    for metric, total in totals(*filters, job()).items():
        assert sum(int(record[metric]) for record in records) == total, metric
        assert sum(int(root[f"inclusive#{metric}"]) for root in roots) == total, metric


def test_cali_has_what_spot_needs_and_says_what_is_missing(tmp_path):
    records, facts = read_cali(saved(tmp_path / "run.cali", "cali", partial()))
    assert (facts["spot.format.version"], facts["launchdate"]) == ("2", "1700000000")
    assert set(facts["spot.metrics"].split(",")) == set(records[0]) - {"path", "region"}
    assert "gpu_stall_ns" not in records[0]
    assert (facts["umprof.complete"], facts["umprof.simulated"]) == ("false", "true")
    assert facts["umprof.notes"].startswith("truncated: ")


def test_cali_labels_stay_text(tmp_path):
    records, facts = read_cali(saved(tmp_path / "run.cali", "cali", hostile()))
    texts = [text.replace("\r\t", "\\x0d\\t") for text in HOSTILE_TEXTS]
    assert {tuple(record["path"]) for record in records} >= {(text, text) for text in texts}
    assert [facts[text] for text in texts] == texts
    assert "htod_bytes" in facts["spot.metrics"] and facts["spot.metrics.user"] == "mine"


@pytest.mark.filterwarnings("ignore")
def test_hatchet_and_thicket_compare_two_kokkos_runs(tmp_path):
    hatchet, thicket = pytest.importorskip("hatchet"), pytest.importorskip("thicket")
    runs = [workload("cg_solve"), workload("cg_solve", "--fixed")]
    files = [saved(tmp_path / f"{i}.cali", "cali", logs) for i, logs in enumerate(runs)]
    frame = hatchet.GraphFrame.from_caliperreader(files[0])
    assert {"cg_solve", "exchange_halo", "halo_send"} <= set(frame.dataframe["name"])
    assert "inclusive#htod_bytes" in frame.inc_metrics
    for metric, total in totals(runs[0]).items():
        assert frame.dataframe[metric].sum() == total, metric
    metadata = report(runs[0])["metadata"]
    assert metadata and set(metadata) <= set(frame.metadata)

    both = thicket.Thicket.from_caliperreader(files, disable_tqdm=True)
    moved = both.dataframe.groupby("profile")["dtoh_bytes"].sum()
    assert sorted(moved) == sorted(totals(logs)["dtoh_bytes"] for logs in runs)
    assert len(both.metadata) == 2


def pprof(path, *options):
    return run("go", "tool", "pprof", *options, path, env={"HOME": Path(path).parent}).stdout


def pprof_totals(path):
    samples = pprof(path, "-raw").split("Samples:\n")[1].split("Locations")[0].splitlines()
    names = [word.split("/")[0] for word in samples[0].split()]
    rows = [[int(word) for word in line.split(":")[0].split()] for line in samples[1:]]
    return {name: sum(row[i] for row in rows) for i, name in enumerate(names)}


@needs_go
@each_filter
def test_pprof_gives_the_totals(tmp_path, filters):
    path = saved(tmp_path / "run.pb.gz", "pprof", *filters, job())
    assert pprof_totals(path) == totals(*filters, job())


@needs_go
def test_pprof_shows_the_allocation_under_its_code(tmp_path):
    path = saved(tmp_path / "run.pb.gz", "pprof", "--sort", "dtoh_bytes", "--region=solve", job())
    heading, trace = pprof(path, "-traces", "-lines").split("+---", 1)
    assert "Type: dtoh_bytes" in heading and "Simulated GPU" in heading
    assert re.search(
        r"halo\s+send\(int, char\*\) app.cc:40\s+main app.cc:5\s+exchange\s+solve\s+app", trace
    )


@needs_go
def test_pprof_omits_the_unmeasured_and_keeps_labels(tmp_path):
    path = saved(tmp_path / "run.pb.gz", "pprof", partial())
    assert pprof_totals(path) == totals(partial())
    assert "truncated" in pprof(path, "-top")
    top = pprof(saved(tmp_path / "run.pb.gz", "pprof", hostile()), "-top")
    assert all(text in top for text in HOSTILE_TEXTS if "\n" not in text)
    assert "two\\nlines" in top


def read_folded(*arguments):
    lines = export("folded", *arguments).decode().split("\n")[:-1]
    return {tuple(line.rsplit(" ", 1)[0].split(";")): int(line.split()[-1]) for line in lines}


@each_filter
def test_folded_gives_the_totals(filters):
    expected = totals(*filters, job())
    moved = expected["htod_bytes"] + expected["dtoh_bytes"] + expected["dtod_bytes"]
    assert sum(read_folded(*filters, job()).values()) == moved
    for metric in ("htod_count", "gpu_stall_ns", "bytes_by_cause.eviction"):
        assert sum(read_folded("--sort", metric, *filters, job()).values()) == expected[metric]


def test_folded_paths_follow_by_and_end_in_the_allocation():
    root = "app [simulated GPU]"
    assert read_folded("--sort", "cpu_faults", job()) == {
        (root, "solve", "exchange", "main", "send(int, char*)", "halo"): 7
    }
    assert read_folded("--sort", "cpu_faults", "--by", "allocation,rank", job()) == {
        (root, "rank 0", "halo"): 3,
        (root, "rank 1", "halo"): 4,
    }
    assert read_folded(partial()) == {(f"{root} [incomplete]", "array"): 1 << 20}


@pytest.mark.parametrize("metric", ["gpu_stall_ns", "round_trips"])
def test_folded_refuses_a_metric_that_it_cannot_show(tmp_path, metric):
    options = ("--format", "folded", "--sort", metric, "-o", tmp_path / "out")
    assert metric in run(UM_REPORT, *options, partial(), status=2).stderr
    assert list(tmp_path.iterdir()) == []


@needs_flamegraph
@pytest.mark.parametrize("make_run", [hostile, lambda: workload("ping_pong")])
def test_flamegraph_gives_the_total(tmp_path, make_run):
    path = saved(tmp_path / "run.folded", "folded", "--sort", "dtoh_bytes", make_run())
    result = run("perl", FLAMEGRAPH, path)
    assert "Ignored" not in result.stderr
    assert f"all ({totals(make_run())['dtoh_bytes']:,} samples" in html.unescape(result.stdout)


def only_faults(folder):
    log = Log()
    log.allocate(US, BASE, MIB, "array")
    log.cpu_fault(MS, BASE)
    return log.save(folder)


def test_folded_says_that_runs_were_added():
    runs = [real_trace(f"pairs/a100-add.{which}.sqlite") for which in ("before", "after")]
    assert {steps[0] for steps in read_folded(*runs)} == {"a100-add.after.sqlite [2 runs added]"}


def test_folded_says_why_it_is_empty(tmp_path):
    result = run(UM_REPORT, "--format", "folded", only_faults(tmp_path))
    assert result.stdout == "" and "nothing moved; try --sort cpu_faults" in result.stderr
    assert run(UM_REPORT, "--format", "folded", job()).stderr == ""


@needs_go
def test_pprof_opens_on_a_metric_that_has_something_to_show(tmp_path):
    top = pprof(saved(tmp_path / "run.pb.gz", "pprof", only_faults(tmp_path)), "-top")
    assert "Type: cpu_faults" in top and "array" in top


def test_folded_labels_stay_one_frame():
    paths = read_folded("--sort", "cpu_faults", hostile())
    assert [len(path) for path in paths] == [4] * len(HOSTILE_TEXTS)


def test_csv_marks_inferred_frames():
    assert "memcpy (app.c:1)/fill (app.c:1) (inferred)/solve (app.c:1) (data region)" in {
        row["stack"] for row in read_csv("--by", "stack", inferred())
    }


def test_paths_mark_inferred_frames(tmp_path):
    frames = ("solve (data region)", "fill (inferred)", "memcpy")
    assert [path[1:-1] for path in read_folded("--sort", "cpu_faults", inferred())] == [frames]
    records, _ = read_cali(saved(tmp_path / "run.cali", "cali", "--by", "stack", inferred()))
    assert frames in {tuple(record["path"]) for record in records}


@needs_go
def test_pprof_marks_inferred_frames(tmp_path):
    path = saved(tmp_path / "run.pb.gz", "pprof", "--sort", "cpu_faults", inferred())
    assert "fill (inferred)" in pprof(path, "-top")


@pytest.mark.parametrize("name", ["csv", "cali", "folded", "pprof"])
def test_a_summary_exports_like_its_logs(tmp_path, name):
    summary = saved(tmp_path / "summary", "summary", job())
    assert export(name, summary) == export(name, job())


@pytest.mark.parametrize("name", ["html", "trace"])
def test_timelines_say_that_they_need_the_logs(tmp_path, name):
    summary = saved(tmp_path / "summary", "summary", job())
    assert "needs the logs" in run(UM_REPORT, "--format", name, summary, status=2).stderr


def read_trace(*arguments, **options):
    """Also checks that the slices of each thread nest, and that they give the totals."""
    trace = json.loads(export("trace", *arguments, **options), parse_float=Decimal)
    threads, sums = defaultdict(list), Counter()
    for event in trace["traceEvents"]:
        if event["ph"] == "X":
            threads[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
        if event["ph"] in "Xi":
            assert event["ts"] >= 0
            sums.update({k: v for k, v in event["args"].items() if k in TRACED})
    for slices in threads.values():
        ends = []
        for start, end in sorted(slices, key=lambda pair: (pair[0], -pair[1])):
            ends = [other for other in ends if other > start]
            assert all(end <= other for other in ends)
            ends.append(end)
    assert +sums == {k: v for k, v in totals(*arguments).items() if k in TRACED and v}
    return trace


def names_in(trace, category):
    return {event["name"] for event in trace["traceEvents"] if event.get("cat") == category}


@each_filter
@pytest.mark.parametrize("limit", [(), ("--top", "20")])
def test_trace_nests_and_gives_the_totals(filters, limit):
    assert read_trace(*filters, *limit, job())["otherData"]["umprof.simulated"] == "true"


def test_an_import_is_named_after_its_whole_file_name(tmp_path):
    path = shutil.copy(real_trace("rtx4060-add.sqlite"), tmp_path / "Report 1.sqlite")
    assert {steps[0] for steps in read_folded(path)} == {"Report 1.sqlite"}
    assert read_trace(path)["traceEvents"][0]["args"]["name"] == "Report 1.sqlite rank 0"
    assert b'"program":"Report 1.sqlite"' in export("html", path)


def test_trace_names_everything():
    trace = read_trace(job())
    assert names_in(trace, "region") == {"solve", "exchange"}
    assert names_in(trace, "kernel") == {"step", "pack"}
    assert names_in(trace, "marker") == {"checkpoint"}
    assert names_in(trace, "migration") == {
        *("halo (fault)", "mesh (fault)", "mesh (eviction)", "(unattributed) (user_prefetch)")
    }
    tracks = {(e["pid"], e["args"]["name"]) for e in trace["traceEvents"] if e["ph"] == "M"}
    assert {(1, "main thread"), (0, "GPU 1 migrations to host")} <= tracks
    assert (1, "app rank 1 [simulated GPU]") in tracks
    eviction = next(e for e in trace["traceEvents"] if e["name"] == "mesh (eviction)")
    assert (eviction["ts"], eviction["dur"]) == (10009, 200)
    assert eviction["args"] == {
        **{"events": 1, "dtoh_bytes": 2 << 20, "allocation": "mesh", "cause": "eviction"},
        **{"kernel": "pack", "address": hex(BASE + (3 << 20))},
    }


def test_trace_filters_apply_to_regions_and_kernels():
    trace = read_trace("--region", "exchange", job())
    assert (names_in(trace, "region"), names_in(trace, "kernel")) == ({"exchange"}, {"step"})
    events = read_trace("--time", "2ms:5ms", job())["traceEvents"]
    assert {(e["ts"], e["dur"]) for e in events if e.get("cat") == "region"} == {(2000, 3000)}
    assert all(2000 <= e["ts"] <= 5000 for e in events if "ts" in e)


def test_trace_moves_crossing_regions_to_their_own_track(tmp_path):
    log = Log()
    log.region(MS, 3 * MS, "first", domain=log.string("one"))
    log.region(2 * MS, 4 * MS, "second", domain=log.string("other"))
    log.region(US, 5 * MS, "outer")
    events = read_trace(log.save(tmp_path))["traceEvents"]
    threads = {e["name"]: e["tid"] for e in events if e.get("cat") == "region"}
    assert threads["first"] == threads["outer"] == 1 != threads["second"]


def test_trace_labels_stay_text():
    trace = read_trace(hostile())
    for category in ("region", "kernel", "marker"):
        assert names_in(trace, category) >= set(HOSTILE_TEXTS)


def test_trace_bins_a_crowded_run():
    trace = read_trace("--top", "1000", crowded())
    slices = [event for event in trace["traceEvents"] if event["ph"] in "Xi"]
    assert 100 < len(slices) <= 1000 and trace["otherData"]["umprof.bin_ns"] > 1
    assert sum(e["args"]["events"] for e in slices if e["cat"] == "kernel") == 6000


def test_trace_of_a_large_real_run_is_binned_by_default():
    trace = read_trace(real_trace("rtx2080ti-lu-parallel-nvtx-big.sqlite"))
    assert sum(event["ph"] in "Xi" for event in trace["traceEvents"]) <= 50_000
    assert len(names_in(trace, "region")) > 1
