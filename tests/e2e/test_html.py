"""The HTML report: its data, and the page in a real browser."""

import os
import re

import pytest
from export_runs import (
    FILTERS,
    HOSTILE_TEXTS,
    crowded,
    hostile,
    inferred,
    job,
    partial,
    sampled,
    workload,
)
from harness import real_trace
from html_pages import data_of, first_cells, pixels_of
from logs import BASE, DTOH, HTOD, KIB, MIB, MS, US, Log
from small_runs import folder_of, small_run

ABSENT, UNKNOWN, ON_HOST, ON_GPU, EVICTED, SPLIT, TO_GPU, TO_HOST, _, EVICTING, BOTH = "abcdefghijk"


def map_of(data, name):
    (row,) = (row for row in data["allocations"] if row["name"] == name)
    (picture,) = (picture for picture in data["maps"] if picture["allocation"] == row["id"])
    return picture


def history(row):
    """The states that a row of a map goes through."""
    return re.sub(r"\d", "", row)


@pytest.mark.parametrize("filters", FILTERS, ids=" ".join)
def test_filters_hold_in_the_timeline(filters):
    data = data_of(*filters, job())
    assert bool(data["filters"]) == bool(filters)
    assert {m["allocation"] for m in data["maps"]} <= {row["id"] for row in data["allocations"]}


def test_a_map_follows_each_round_trip_in_the_rank_that_moved_most():
    picture = map_of(data_of("--time", ":9ms", job()), "halo")
    arrival, departure = TO_GPU + ON_GPU, TO_HOST + ON_HOST
    assert (picture["rank"], picture["bytes"], picture["rowBytes"]) == (1, MIB, 16 * KIB)
    assert history(picture["rows"][0]).endswith((arrival + departure) * 4 + arrival)
    assert TO_HOST not in picture["rows"][4]


def test_a_map_shows_eviction():
    data = data_of(job())
    rows = map_of(data, "mesh")["rows"]
    assert {history(row) for row in rows[32:]} == {UNKNOWN + EVICTING + EVICTED}
    assert EVICTING not in "".join(rows[:32])


def test_a_kernel_filter_hides_other_moves_but_not_their_effect():
    row = map_of(data_of("--kernel", "step", job()), "halo")["rows"][0]
    assert TO_HOST not in row and ON_HOST + TO_GPU in history(row)


def test_one_page_that_bounces_in_a_large_array_shows(tmp_path):
    log = Log()
    log.allocate(US, BASE, 1024 * MIB, "large")
    for step in range(500):
        log.migrate(step * MS + 2 * US, HTOD, BASE + 512 * MIB, 4 * KIB)
        log.migrate(step * MS + 4 * US, DTOH, BASE + 512 * MIB, 4 * KIB)
    rows = map_of(data_of(log.save(tmp_path)), "large")["rows"]
    assert [i for i, row in enumerate(rows) if BOTH in row] == [32]


def test_a_new_instance_at_an_old_address_starts_afresh(tmp_path):
    log = Log()
    log.gpu_fault(0, 20 * MS, 0)
    for start in (MS, 11 * MS):
        log.allocate(start, BASE, MIB, "scratch")
        log.migrate(start + 6 * MS, HTOD, BASE, MIB)
        log.free(start + 7 * MS, BASE)
    row = map_of(data_of(log.save(tmp_path)), "scratch")["rows"][0]
    assert history(row) == (ABSENT + UNKNOWN + TO_GPU + ON_GPU) * 2


def test_a_map_ends_with_its_process(tmp_path):
    for rank, name in enumerate(("brief", "lasting")):
        log = Log(rank=rank, ranks=2)
        log.allocate(0, BASE, MIB, name)
        for step in range(1, 100 if rank else 2):
            log.migrate(step * MS, HTOD, BASE, MIB)
        log.save(tmp_path / f"{rank}.umlog")
    data = data_of(tmp_path)
    assert history(map_of(data, "brief")["rows"][0]).endswith(ABSENT)
    assert ABSENT not in map_of(data, "lasting")["rows"][0]


def test_sampled_residency_is_a_map_of_its_own():
    data = data_of(sampled())
    picture = map_of(data, "grid")
    assert picture["isSampled"] and not any(map(any, data["series"].values()))
    assert {history(row)[-2:] for row in picture["rows"][32:]} == {ON_HOST + ON_GPU}
    assert ON_GPU not in "".join(picture["rows"][:32])


def test_lanes_are_in_the_order_of_their_gpus(tmp_path):
    log = Log()
    for step, device in enumerate((5, 3, 4), 1):
        log.kernel(step * MS, step * MS, step * MS + US, "step", device=device)
    assert [lane["owner"] for lane in data_of(log.save(tmp_path))["lanes"]] == [3, 4, 5]


def test_an_idle_hour_takes_one_column(tmp_path):
    log = Log()
    log.allocate(US, BASE, MIB, "array")
    for start in (MS, 3600_000 * MS):
        log.bounce(start, BASE, MIB, 20)
    data = data_of(log.save(tmp_path))
    (idle,) = data["idleColumns"]
    assert data["edges"][idle + 1] - data["edges"][idle] > 3599_000 * MS
    assert history(map_of(data, "array")["rows"][0]).count(TO_HOST + ON_HOST) == 40


def test_a_crowded_run_gives_a_small_page():
    data = data_of(crowded())
    assert data["allocations"][-1]["isRest"] and len(data["maps"]) == 200


def test_a_large_job_gives_a_small_page(tmp_path):
    for rank in range(600):
        log = Log(rank=rank, ranks=600)
        log.allocate(US, BASE, MIB, "halo")
        log.bounce(MS, BASE, MIB, 9 if rank == 77 else 1)
        log.save(tmp_path / f"{rank}.umlog")
    data = data_of(tmp_path)
    assert len(data["ranks"]) == 300
    assert data["laneRank"] == data["allocations"][0]["spread"]["rank"] == 77


def test_events_past_the_memory_limit_need_no_usable_tmpdir(tmp_path):
    """Many copies of a log make enough events, without the time it takes to write them."""
    log = Log()
    log.allocate(US, BASE, 1024 * MIB, "array")
    for i in range(10_000):
        log.migrate(i * 99 * US, 1 + i % 2, BASE + i * 7919 % 1000 * MIB, 4 * KIB * (1 + i % 9))
    content, folder, scratch = log.encode(), tmp_path / "logs", tmp_path / "scratch"
    folder.mkdir()
    scratch.mkdir()
    for i in range(40):
        (folder / f"{i}.umlog").write_bytes(content)
    on_disk = data_of(folder, env={"TMPDIR": scratch})
    assert on_disk == data_of(folder, env={"TMPDIR": tmp_path / "absent"})
    assert os.listdir(scratch) == []


def test_ping_pong_is_told_first_and_drawn(open_page):
    page = open_page(workload("ping_pong"))
    assert "Simulated GPU" in page.inner_text("#banners")
    assert "field bounces between host and GPU 7 times" in page.inner_text("main > :first-child")
    assert "28 MiB" in page.inner_text("#totals")
    assert first_cells(page, "regions") == ["step", "advance", "diagnose"]
    page.get_by_text("Show on the map").first.click()
    canvas = page.locator(".map.chosen canvas")
    for _ in ("light", "dark"):
        assert all(pixels_of(canvas, name) > 0 for name in ("to-gpu", "to-host", "on-host"))
        page.click("#theme")
    canvas.hover()
    assert re.search(r"field.*Offset.*MiB.*Pages", page.inner_text("#tooltip"), re.S)


def test_eviction_is_drawn_and_explained(open_page):
    page = open_page(workload("oversubscription"))
    assert pixels_of(page.locator(".map canvas").first, "evicting") > 0
    assert "being evicted" in page.inner_text("#maps .legend")


def test_tables_work_by_keyboard(open_page):
    page = open_page(job())
    header = page.locator("#allocations th", has_text="To host")
    header.locator("button").press("Enter")
    assert first_cells(page, "allocations") == ["mesh", "halo", "(unattributed)"]
    page.keyboard.press("Space")
    assert first_cells(page, "allocations") == ["(unattributed)", "halo", "mesh"]
    assert header.get_attribute("aria-sort") == "ascending"
    page.get_by_label("Filter allocations").press_sequentially("HAL")
    assert first_cells(page, "allocations") == ["halo"]
    page.locator("#regions .branch").press("Enter")
    assert "exchange" not in first_cells(page, "regions")
    page.keyboard.press("Enter")
    assert "exchange" in first_cells(page, "regions")
    page.locator("#stacks summary").first.press("Enter")
    assert "main app.cc:5" in page.inner_text("#stacks")
    assert "at most 2.3 MiB, in rank 1" in page.inner_text("#ranks")


def test_the_timeline_zooms(open_page):
    page = open_page(job())

    def span():
        return page.evaluate("[scale.timeAt(0), scale.timeAt(scale.width)].map(Math.round)")

    assert span() == [0, 16 * MS]
    page.uncheck("#compress")
    page.locator("#charts").press("+")
    assert span() == [4 * MS, 12 * MS]
    page.keyboard.press("ArrowLeft")
    assert span() == [2 * MS, 10 * MS]
    page.click("#zoom-reset")
    box = page.locator("#plots canvas").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 9, box["y"] + 5)
    page.mouse.up()
    assert span() == pytest.approx([8 * MS, 16 * MS], rel=0.01)


def test_missing_data_is_plain_to_see(open_page):
    page = open_page(partial())
    assert re.search(r"Incomplete data.*truncated", page.inner_text(".banner.warning"), re.S)
    assert re.search(r"GPU stall\s+not measured", page.inner_text("#totals"))
    assert page.inner_text("#allocations td:last-child") == "–"


def test_added_runs_are_plain_to_see(open_page, tmp_path):
    page = open_page(
        folder_of(tmp_path / "logs", small_run(), small_run(run="again")), "--run", "all"
    )
    assert re.search(r"Several runs.*mixed-runs", page.inner_text(".banner.warning"), re.S)


def test_samples_are_marked_as_samples(open_page):
    page = open_page(sampled())
    assert "the totals leave them out" in page.inner_text("#banners")
    assert "not counted migrations" in page.inner_text("#maps")
    assert pixels_of(page.locator(".map.sampled canvas"), "on-gpu") > 0
    assert re.search(r"grid.*75%\s+25%\s+64 MiB", page.inner_text("#residency"), re.S)


def test_instances_of_different_sizes_are_not_all_the_largest(open_page, tmp_path):
    log = Log()
    for i, (name, size) in enumerate(
        [("mixed", KIB), ("mixed", MIB), ("even", MIB), ("even", MIB)]
    ):
        log.allocate(US, BASE + 2 * i * MIB, size, name)
        log.migrate(MS, HTOD, BASE + 2 * i * MIB, KIB)
    table = open_page(log.save(tmp_path)).inner_text("#allocations")
    assert re.search(r"mixed\s+2 × up to 1 MiB", table) and re.search(r"even\s+2 × 1 MiB", table)


def test_inferred_frames_are_marked(open_page):
    page = open_page(inferred())
    stack = page.locator("#stacks details", has_text="fill").first
    stack.locator("summary").click()
    assert stack.locator("li .tag").all_inner_texts() == ["inferred", "data region"]


def test_labels_stay_text(open_page):
    page = open_page(hostile())
    texts = {text.replace("\n", "\\n").replace("\r\t", "\\x0d\\t") for text in HOSTILE_TEXTS}
    for section in ("allocations", "regions", "kernels"):
        assert set(first_cells(page, section)) >= texts
    for canvas in page.locator("canvas").all():
        canvas.hover()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_an_empty_run_says_so(open_page, tmp_path):
    assert "No Unified Memory activity" in open_page(Log().save(tmp_path)).inner_text("main")


def test_so_does_a_filter_that_matches_nothing(open_page):
    assert "Nothing matches" in open_page("--allocation", "nothing", job()).inner_text("main")


def test_a_crowded_page_shows_more_on_request(open_page):
    page = open_page(crowded())
    page.get_by_text("More maps").click()
    assert page.locator(".map").count() == 12
    page.locator("#allocations").get_by_text("Show all").click()
    assert page.inner_text("#allocations tr:last-child td").endswith("more)")


@pytest.mark.parametrize(
    ("name", "colour"),
    [("p100-mc-large-faults-allocs", "to-gpu"), ("rtx2080ti-lu-nvtx-cpufaults", "both-ways")],
)
def test_real_traces_are_drawn(open_page, name, colour):
    path = real_trace(f"{name}.sqlite")
    assert data_of(path)["idleColumns"]
    page = open_page(path)
    assert "Simulated" not in page.inner_text("body")
    assert sum(pixels_of(canvas, colour) for canvas in page.locator(".map canvas").all()) > 100
