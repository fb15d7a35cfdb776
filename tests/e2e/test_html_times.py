"""The HTML report's kernel and region times, and its chart of the steps."""

import re

import pytest
from harness import real_trace, report
from html_pages import data_of, first_cells, pixels_of
from logs import BASE, DRIVER, DTOH, HTOD, KIB, MIB, MS, US, Log

TIMES = ("wall_ns", "entries", "gpu_time_ns", "launches")
CLOSED, OPEN = range(2)


def add_step(log, start, size, region=None):
    """Its kernels run from 10 to 700 us, and its region from 0 to 900 us."""
    log.kernel(start + US, start + 10 * US, start + 400 * US, "solve")
    log.kernel(start + 2 * US, start + 500 * US, start + 700 * US, "norm")
    if size:
        log.gpu_fault(start + 20 * US, 100 * US, BASE)
        log.migrate(start + 30 * US, HTOD, BASE, size, duration=40 * US)
        log.cpu_fault(start + 450 * US, BASE)
        log.migrate(start + 460 * US, DTOH, BASE, size, duration=20 * US)
    if region:
        log.region(start, start + 900 * US, region)


def looping(sizes, region=None, **process):
    log = Log(**process)
    log.allocate(US, BASE, 2 * MIB, "field")
    for step, size in enumerate(sizes, 1):
        add_step(log, step * MS, size, region)
    return log


def bars(data):
    return data["loop"]["bins"][1:-1]


def amounts(data, metric):
    return [bar["amounts"][metric] for bar in bars(data)]


def steps_of_problems(*arguments):
    return {problem["steps"]["count"] for problem in report(*arguments)["problems"]}


@pytest.mark.parametrize(("region", "last_length"), [(None, 690 * US), ("step", 900 * US)])
def test_each_step_has_its_length_and_its_own_traffic(region, last_length, tmp_path):
    sizes = [64 * KIB * step for step in range(1, 13)]
    path = looping(sizes, region).save(tmp_path)
    data = data_of(path)
    assert data["loop"]["marker"] == (region or "solve")
    assert {data["loop"]["count"]} == steps_of_problems(path) == {12}
    assert [bar["length"] for bar in bars(data)] == [MS] * 11 + [last_length]
    assert amounts(data, "htod_bytes") == amounts(data, "dtoh_bytes") == sizes
    assert amounts(data, "gpu_stall_ns") == [100 * US] * 12
    assert amounts(data, "copy_ns") == [60 * US] * 12


def test_traffic_outside_the_loop_is_in_no_step(tmp_path):
    log = looping([0] * 10)
    log.migrate(MS // 2, HTOD, BASE, MIB)
    log.migrate(20 * MS, DTOH, BASE, 4 * KIB)
    before, *_, after = (each["amounts"] for each in data_of(log.save(tmp_path))["loop"]["bins"])
    assert (before["htod_bytes"], after["dtoh_bytes"]) == (MIB, 4 * KIB)


def test_the_copy_time_of_padding_goes_with_its_neighbour(tmp_path):
    log = looping([])
    log.allocate(US, BASE + 4 * MIB, 4 * KIB, "small")
    for start in range(MS, 6 * MS, MS):
        add_step(log, start, 0)
        log.migrate(start + 30 * US, HTOD, BASE + 4 * MIB, 4 * KIB, duration=US)
        log.migrate(start + 31 * US, HTOD, BASE + 4 * MIB + 4 * KIB, 60 * KIB, DRIVER, 5 * US)
    assert amounts(data_of("--allocation", "small", log.save(tmp_path)), "copy_ns") == [6 * US] * 5


def test_very_many_steps_share_bars_but_the_first_does_not(tmp_path):
    data = data_of(looping([MIB] + [0] * 2999).save(tmp_path))
    assert data["loop"]["count"] == 3000 and 200 < len(bars(data)) <= 250
    assert (bars(data)[0]["steps"], amounts(data, "htod_bytes")[0]) == (1, MIB)


def test_a_job_shows_its_busiest_rank_with_a_loop_or_the_chosen_one(tmp_path):
    for rank, sizes in enumerate(([2 * MIB], [4 * KIB] * 10, [64 * KIB] * 10, [0] * 30)):
        looping(sizes, rank=rank, ranks=4).save(tmp_path / f"{rank}.umlog")
    data = data_of(tmp_path)
    assert (data["loop"]["rank"], amounts(data, "htod_bytes")) == (2, [64 * KIB] * 10)
    assert amounts(data_of("--rank", "1", tmp_path), "htod_bytes") == [4 * KIB] * 10
    assert "loop" not in data_of("--rank", "0", tmp_path)


def test_a_time_filter_selects_steps_and_the_others_select_traffic(tmp_path):
    path = looping([MIB] * 20, "step").save(tmp_path)
    count = data_of("--time", "5ms:15ms", path)["loop"]["count"]
    assert {count} == steps_of_problems("--time", "5ms:15ms", path) == {10}
    assert amounts(data_of("--kernel", "norm", path), "htod_bytes") == [0] * 20


@pytest.mark.parametrize(("region", "last_length"), [(None, 690 * US), ("step", 900 * US)])
def test_the_time_between_capture_windows_is_in_no_step(region, last_length, tmp_path):
    log = looping([])
    log.add(0, "property", key="window.capture_range", value="cudaProfilerApi")
    for opening in (100 * MS, 110 * MS):
        log.add(opening, "window", state=OPEN)
        for step in range(1, 6):
            add_step(log, opening + step * MS, MIB, region)
        log.add(opening + 7 * MS, "window", state=CLOSED)
        add_step(log, opening + 8 * MS, 0, region)
    path = log.save(tmp_path)
    assert [bar["length"] for bar in bars(data_of(path))] == ([MS] * 4 + [last_length]) * 2
    assert steps_of_problems(path) == {10}


def test_a_real_trace_has_the_steps_of_its_problems_and_no_unmeasured_stall():
    path = real_trace("rtx2080ti-lu-nvtx-cpufaults.sqlite")
    data = data_of(path)
    assert {data["loop"]["count"]} == steps_of_problems(path)
    assert "gpu_stall_ns" not in bars(data)[0]["amounts"]


def nested():
    """Only `solve` in `work` moves anything."""
    log = looping([MIB] * 4, "work")
    log.region(MS // 2, 9 * MS, "all")
    log.region(5 * MS, 6 * MS, "quiet")
    log.kernel(5 * MS + US, 5 * MS + 2 * US, 8 * MS + 2 * US, "long")
    log.region(10 * MS, 30 * MS, "idle")
    return log


def times_of(data, table, key="metrics"):
    columns = [data["metricNames"].index(name) for name in TIMES]
    return {row["name"]: tuple(row[key][i] for i in columns) for row in data[table]}


def test_code_has_its_times_even_if_it_moved_nothing(tmp_path):
    data = data_of(nested().save(tmp_path))
    assert times_of(data, "kernels") == {
        "solve": (None, None, 1560 * US, 4),
        "norm": (None, None, 800 * US, 4),
        "long": (None, None, 3 * MS, 1),
        "(no kernel)": (None, None, None, None),
    }
    assert times_of(data, "regions") == {
        "all": (8500 * US, 1, 5360 * US, 9),
        "work": (3600 * US, 4, 2360 * US, 8),
        "quiet": (MS, 1, 3 * MS, 1),
        "idle": (20 * MS, 1, 0, 0),
    }
    assert times_of(data, "regions", "exclusive")["all"] == (8500 * US, 1, 0, 0)
    costliest = {row["name"]: row.get("allocation") for row in data["regions"]}
    assert costliest == {"all": "field", "work": "field", "quiet": None, "idle": None}


def test_a_region_around_the_selected_one_has_no_wall_time(tmp_path):
    times = times_of(data_of("--region", "work", nested().save(tmp_path)), "regions")
    assert (times["all"][:2], times["work"][:2]) == ((None, None), (3600 * US, 4))


def test_times_sort_their_tables_and_regions_stay_a_tree(open_page, tmp_path):
    page = open_page(nested().save(tmp_path))
    page.locator("#kernels").get_by_text("Kernel time").click()
    assert first_cells(page, "kernels") == ["long", "solve", "norm", "(no kernel)"]
    page.locator("#regions th").get_by_text("Wall time").click()
    assert first_cells(page, "regions") == ["idle", "all", "work", "quiet"]
    page.locator("#regions").get_by_text("Kernel time").click()
    assert first_cells(page, "regions") == ["all", "quiet", "work", "idle"]


def test_a_filter_by_array_leaves_out_the_times_of_kernels(open_page, tmp_path):
    filtered = open_page("--allocation", "field", nested().save(tmp_path))
    assert re.search(r"solve\s+–\s+–\s+4 MiB", filtered.inner_text("#kernels"))


def test_steps_are_drawn_where_there_is_a_loop(open_page, tmp_path):
    page = open_page(looping([MIB] * 12, "step").save(tmp_path / "loop.umlog"))
    assert re.search(r"When\s+in each of 12 steps", page.inner_text("#problems"))
    assert "12 steps" in page.inner_text("#steps h3")
    canvas = page.get_by_label("Migrated of each step")
    assert pixels_of(canvas, "to-gpu") > 1000 and pixels_of(canvas, "to-host") > 1000
    canvas.hover(position={"x": 5, "y": 20})
    assert re.search(r"In step 1\b.*Length\s+1 ms.*100 µs", page.inner_text("#tooltip"), re.S)


def test_steps_are_hidden_where_there_is_none(open_page, tmp_path):
    assert open_page(looping([MIB]).save(tmp_path / "once.umlog")).is_hidden("#steps")


def test_a_site_does_not_wrap(open_page, tmp_path):
    log = Log()
    stack = log.stack(("main", "a_rather_long_file_name.cu", 12345))
    log.allocate(US, BASE, MIB, stack=stack)
    log.bounce(MS, BASE, MIB, 5, stack=stack)
    page = open_page(log.save(tmp_path))
    page.set_viewport_size({"width": 500, "height": 900})
    sites = page.get_by_text("a_rather_long_file_name.cu:12345", exact=True)
    lines = sites.evaluate_all(
        """sites => sites.filter(site => site.checkVisibility()).map(site => {
            const range = document.createRange();
            range.selectNodeContents(site);
            return new Set([...range.getClientRects()].map(box => box.top)).size;
        })"""
    )
    assert len(lines) > 2 and set(lines) == {1}
