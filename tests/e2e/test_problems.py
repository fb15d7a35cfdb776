"""Each page's traffic has one class, and findings that one edit cures are one problem."""

import pytest
import scenes
from harness import TRACES, report, text_report
from logs import BASE, KIB, MIB, ON_HOST, US, WRITE
from scenes import ACCESSED_BY, ADVISE, BLOCK, KOKKOS_KERNEL, MEMSET, PAGE, PREFER, Scene, saved

HALO = (BASE + 15 * MIB, MIB)


def problems_of(job, folder, *options):
    return report(*options, saved(job, folder))["problems"]


def remedies(claim):
    return [remedy["id"] for remedy in claim["remedies"]]


def test_a_halo_has_only_its_own_traffic(tmp_path):
    bouncing, cold = report(saved(scenes.halo(4), tmp_path))["findings"]
    assert (bouncing["id"], bouncing["bytes"]) == ("ping-pong", 9 * 512 * KIB)
    assert bouncing["ranges"] == [{"offset": 16 * MIB - 512 * KIB, "bytes": 512 * KIB}]
    assert (cold["id"], cold["bytes"]) == ("demand-migration", 16 * MIB - 512 * KIB)


def test_one_ranks_third_trip_changes_no_other_ranks_class(tmp_path):
    (bouncing,) = (
        p for p in problems_of(scenes.uneven_ranks(), tmp_path) if p["cause"] == "ping-pong"
    )
    assert bouncing["bytes"] == 19 * 512 * KIB


def advise(scene, span, unset=0):
    scene.hint("advise", ADVISE, *span, PREFER + unset)
    scene.hint("advise", ADVISE, *span, ACCESSED_BY + unset, ON_HOST)


def evict_another(scene):
    scene.array("staging", BASE + 32 * MIB, 4 * MIB)
    scene.gpu("load", (BASE + 32 * MIB, BLOCK))
    scene.gpu("load", (BASE + 34 * MIB, BLOCK), evicts=[BASE + 32 * MIB])


@pytest.mark.parametrize(
    ("before", "is_offered"),
    [
        (lambda scene: advise(scene, HALO), False),
        (lambda scene: advise(scene, (BASE, MIB)), True),
        (lambda scene: (advise(scene, HALO), advise(scene, HALO, unset=1)), True),
        (evict_another, True),
    ],
    ids=["in force", "another part", "unset", "early eviction"],
)
def test_only_what_holds_on_those_pages_removes_keep_on_gpu(before, is_offered, tmp_path):
    scene = Scene()
    scene.add(0, "property", key="addressing", value="ats")
    scene.array("field", BASE, 16 * MIB)
    before(scene)
    scene.gpu("step", HALO)
    scene.take_turns(12, HALO)
    assert ("keep-on-gpu" in remedies(problems_of([scene], tmp_path)[0])) == is_offered


def test_only_arrays_on_one_page_are_said_to_share_it(tmp_path):
    scene, pages = Scene(), (BASE, BASE + MIB)
    for page, names in zip(pages, ("ab", "xy"), strict=True):
        for index, name in enumerate(names):
            scene.array(name, page + 512 * index, 512)
    scene.gpu("count", *((page, PAGE) for page in pages))
    scene.take_turns(9, *((page, PAGE) for page in pages))
    evidence = {f["allocation"]: f["evidence"] for f in report(scene.save(tmp_path))["findings"]}
    assert evidence["a"].startswith("a shares a bouncing page with b.")
    assert evidence["x"].startswith("x shares a bouncing page with y.")


def test_one_host_function_is_one_problem_with_the_neighbours_that_it_drags(tmp_path):
    result = report(saved(scenes.packed_by_the_host(), tmp_path))
    halo, log = result["problems"]
    assert (halo["place"]["function"], halo["recurs"]) == ("send_halo", True)
    assert sorted(halo["allocations"]) == ["fx", "fy", "fz", "volumes"]
    assert (log["place"]["function"], log["allocations"]) == ("write_log", ["log"])
    assert halo["bytes"] == sum(result["findings"][index]["bytes"] for index in halo["findings"])
    assert "pad" not in remedies(halo)


def test_each_array_keeps_its_own_range_in_the_advice(tmp_path):
    (problem,) = problems_of(scenes.mpi_buffers(), tmp_path)
    assert remedies(problem)[0] == "use-pinned"
    assert "Of x, take only the 192 KiB at offset 3.8 MiB." in problem["advice"]


def test_problems_come_before_the_table_and_small_ones_are_counted(tmp_path):
    text = text_report(saved(scenes.two_gpus(), tmp_path))
    assert text.index("1. boundary") < text.index("1 smaller problem") < text.index("ALLOCATION")
    assert "gpu-first-touch" not in text


def test_unlabelled_views_are_named_by_their_callers_and_own_their_headers(tmp_path):
    result = report(saved(scenes.temporaries(), tmp_path))
    assert [row["allocation"] for row in result["rows"]] == ["app.cc:10", "app.cc:30"]
    (problem,) = result["problems"]
    assert (problem["cause"], problem["place"]["function"]) == ("allocation-churn", "advance")
    assert problem["bytes"] == result["totals"]["htod_bytes"] + result["totals"]["dtoh_bytes"]


def test_no_view_is_told_to_prefetch_inside_its_own_constructor(tmp_path):
    scene = Scene()
    scene.array("u", BASE, 8 * MIB, is_view=True)
    label = "Kokkos::View::initialization [u] via memset"
    scene.region(scene.pass_time(US), None, label, kind=KOKKOS_KERNEL)
    scene.gpu("", (BASE, 8 * MIB), access=WRITE, moves=False)
    scene.events[-1][2]["kind"] = MEMSET
    scene.add(scene.now, "pop", thread=1, kind=KOKKOS_KERNEL)
    (problem,) = problems_of([scene], tmp_path)
    assert "WithoutInitializing" in problem["advice"]


def application_folder(name):
    folder = TRACES.parent / "apps" / name
    if not folder.is_dir():
        pytest.skip(f"the logs of {name} are not in the folder apps beside TRACES")
    return folder


def application(name):
    folder = application_folder(name)
    assert len(text_report(folder).split()) <= 450
    result = report(folder)
    names = [row["allocation"] for row in result["rows"]]
    assert len(set(names)) == len(names)
    return result["problems"]


def test_lulesh_packs_its_halos_on_the_host_and_churns_temporaries():
    first, *others = application("lulesh-8")
    assert (first["place"]["function"].split("(")[0], first["recurs"]) == ("CommSend", True)
    assert remedies(first)[0] == "move-step"
    assert ("allocation-churn", "hoist") in [(p["cause"], remedies(p)[0]) for p in others[:2]]


def test_minife_is_not_cleared_after_pinning_every_vector():
    assert report(application_folder("minife-all-pinned"))["verdict"] == "unknown"


def test_minife_pins_only_what_it_exchanges_and_prefetches_its_matrix_once():
    first, *others = application("minife")
    assert first["place"]["file"].endswith("exchange_externals.hpp")
    assert remedies(first)[0] == "use-pinned"
    assert "only the 191 KiB" in first["advice"]
    (set_up,) = (p for p in others[:2] if p["place"]["file"].endswith("MatrixInitOp.hpp"))
    assert (set_up["cause"], set_up["recurs"]) == ("demand-migration", False)
