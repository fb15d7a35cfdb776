"""What the report makes of arrays that kernels are passed while they lie on the host."""

import re

import pytest
import scenes
from harness import UM_REPORT, note_codes, report, run, text_report
from html_pages import data_of
from logs import BASE, HTOD, KIB, MIB, MS, ON_DEVICE, US, USER, USUAL_FEATURES, Log
from node_hosts import needs_own_malloc
from programs import ACCESSED_BY, HOST, PREFER, Program, Step, remedy_ids
from remedies import apply
from simulated import VIRTUAL_CLOCK, record_workload
from situations import GRACE_HOPPER

SYSTEM_MEMORY, SCANS, UNHOOKED_MALLOC = 1 << 6, 1 << 10, 1 << 12
SYSTEM, PINNED, NO_LAYOUT = 2, 3, 1
IN_PLACE_ON_MAP = "l"
LARGE_PAGES = GRACE_HOPPER | {"SIM_PAGE_SIZE": 65536}


def rows_of(result):
    return {row["allocation"]: row for row in result["rows"]}


def remote(result):
    return [finding for finding in result["findings"] if finding["id"] == "remote-resident"]


def placed(name, size, kind, env=None):
    """The array is on the host in one of the ways that a kernel can use in place."""
    program = Program(VIRTUAL_CLOCK | (env or {}))
    program.allocate(name, size, "managed" if kind == "advised" else kind)
    if kind == "advised":
        program.advise(name, PREFER, HOST)
        program.advise(name, ACCESSED_BY)
    program.host(name, "w")
    return program


def reused(kind, env=None, launches=80):
    program = placed("rho", 8 * MIB, kind, env)
    for _ in range(launches):
        program.kernel("flux", "rho")
    return program


@pytest.mark.parametrize(
    ("kind", "env", "remedies"),
    [
        ("pinned", {}, ["use-device"]),
        ("pinned", GRACE_HOPPER, ["use-device"]),
        ("advised", {}, ["remove-advice"]),
        pytest.param(
            "host", LARGE_PAGES, ["prefetch-to-gpu", "bind-to-gpu"], marks=needs_own_malloc
        ),
        pytest.param(
            "host", GRACE_HOPPER | {"SIM_NUMA_NODE": -1}, ["use-device"], marks=needs_own_malloc
        ),
    ],
)
def test_it_names_the_array_the_kernel_and_the_launch(kind, env, remedies):
    result = report(reused(kind, env).run().logs)
    (finding,) = result["findings"]
    assert (finding["id"], remedy_ids(finding)) == ("remote-resident", remedies)
    assert re.search(
        r"rho was 100% on the host during [\d.]+ ms in flux "
        r"\(launched at player.cu:\d+\), which was passed it",
        finding["evidence"],
    )
    kernel_ns = result["totals"]["gpu_time_ns"]
    assert rows_of(result)["rho"]["in_place_ns"] == kernel_ns
    assert result["verdict"] == "worth-fixing"
    assert finding["saving"]["low_ns"] == 0 < finding["saving"]["high_ns"] <= kernel_ns


@pytest.mark.parametrize(
    ("kind", "env"),
    [("advised", {}), ("pinned", {}), pytest.param("host", LARGE_PAGES, marks=needs_own_malloc)],
)
def test_the_first_remedy_leaves_nothing_in_place(kind, env):
    program = reused(kind, env)
    before = program.run()
    (finding,) = before.findings
    after = apply(program, finding, remedy_ids(finding)[0]).run()
    assert after.modelled_ns < before.modelled_ns
    assert remote(report(after.logs)) == []
    assert not any(row["in_place_ns"] for row in report(after.logs)["rows"])


@needs_own_malloc
def test_a_short_run_would_not_pay_for_a_prefetch():
    (finding,) = reused("host", GRACE_HOPPER, launches=10).run().findings
    assert remedy_ids(finding) == ["bind-to-gpu", "prefetch-to-gpu"]


def flag():
    program = reused("pinned")
    return program.with_steps(
        Step(step.verb, (program.span("rho", step.spans[0].mode, size=64),), step.name)
        for step in program.steps
    )


def message_buffer(kind, env=None, faces=1):
    program = placed("buffer", MIB, kind, env)
    program.allocate("field", 16 * MIB)
    program.prefetch("field")
    spans = (program.span("field"), program.span("buffer", size=MIB // faces))
    for _ in range(20):
        program.steps += [Step("kernel", spans, "pack")] * faces
        program.pause()
        program.host("buffer")
        program.steps += [Step("kernel", spans, "unpack")] * faces
    return program


def sparse_table(kind, env=None):
    program = placed("table", 64 * MIB, kind, env)
    for step in range(20):
        program.kernel("look_up", "table", "r", offset=step * MIB, size=4 * KIB)
    return program


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(flag(), id="flag"),
        pytest.param(message_buffer("pinned"), id="pinned buffer"),
        pytest.param(message_buffer("pinned", faces=4), id="faces"),
        pytest.param(
            message_buffer("host", GRACE_HOPPER), id="malloc buffer", marks=needs_own_malloc
        ),
        pytest.param(sparse_table("advised"), id="advised table"),
        pytest.param(sparse_table("host", GRACE_HOPPER), id="malloc table", marks=needs_own_malloc),
    ],
)
def test_what_belongs_on_the_host_is_not_told_to_come_back(program):
    result = report(program.run().logs)
    assert any(row["in_place_ns"] for row in result["rows"])
    assert result["findings"] == [] and result["verdict"] == "clear"


def test_a_large_array_that_the_host_may_use_in_each_step_gets_neither_advice_nor_an_all_clear():
    program = placed("grid", 8 * MIB, "pinned")
    for _ in range(10):
        program.kernel("stencil", "grid")
        program.pause()
    outcome = program.run()
    assert outcome.findings == []
    assert "No verdict: kernels were passed arrays that lay on the host" in outcome.text


def test_waiting_for_other_kernels_gives_the_host_no_turn():
    program = placed("a", 8 * MIB, "pinned")
    program.allocate("b", 8 * MIB, "pinned")
    program.allocate("fields", 64 * MIB, "device")
    for name in "ab" * 10:
        program.kernel(f"sweep_{name}", name)
        program.gpu(0)  # which synchronises
    assert {finding["allocation"] for finding in remote(report(program.run().logs))} == {"a", "b"}


def test_many_flags_that_take_most_of_the_time_withhold_the_all_clear():
    program = Program(VIRTUAL_CLOCK)
    for block in range(16):
        program.allocate(f"block{block}", 192 * KIB, "pinned")
    for block in list(range(16)) * 5:
        program.kernel("advance", f"block{block}")
    result = report(program.run().logs)
    assert (result["findings"], result["verdict"]) == ([], "unknown")


def out_of_core(env):
    program = Program(VIRTUAL_CLOCK | {"SIM_GPU_MIB": 32} | env)
    for name in ("state", "primitive", "rhs", "saved"):
        program.filled(name, 10 * MIB)
    stage = (("state", "primitive"), ("primitive", "rhs"), ("rhs", "state"))
    for _ in range(8):
        for source, target in (("state", "saved"), *stage * 3, ("saved", "state")):
            spans = (program.span(source, "r"), program.span(target, "w"))
            program.steps.append(Step("kernel", spans, f"{source}_to_{target}"))
    return program


@pytest.mark.parametrize(
    "env", [GRACE_HOPPER, GRACE_HOPPER | {"SIM_ACCESS_COUNTERS": 1}, {}], ids=str
)
def test_the_array_that_is_passed_least_stays_on_the_host_and_is_not_called_back(env):
    program = out_of_core(env)
    before = program.run()
    problem = report(before.logs)["problems"][0]
    assert (problem["cause"], remedy_ids(problem)[0]) == ("oversubscription", "keep-on-host")
    kept = [f for f in before.findings if remedy_ids(f)[:1] == ["keep-on-host"]]
    assert {f["allocation"]: f["remedies"][0]["bytes"] for f in kept}["saved"] == 10 * MIB
    for finding in kept:
        program = apply(program, finding, "keep-on-host")
    after = program.run()
    assert after.checksum == before.checksum and after.modelled_ns < before.modelled_ns
    assert {finding["id"] for finding in after.findings} <= {"demand-migration"}


def test_evicted_memory_is_part_of_the_full_gpus_problem():
    result = report(out_of_core(GRACE_HOPPER).run().logs)
    (problem,) = result["problems"]
    assert "state" in {finding["allocation"] for finding in remote(result)}
    assert not any("prefetch" in remedy for f in result["findings"] for remedy in remedy_ids(f))
    assert "which was passed it" in problem["evidence"]


@pytest.mark.parametrize(("env", "is_advised"), [(GRACE_HOPPER, True), ({}, False)])
def test_memory_that_the_host_fills_can_prefer_the_gpu_first(env, is_advised):
    program = placed("input", 8 * MIB, "managed", env)
    program.kernel("sum", "input", "r")
    before = program.run()
    (finding,) = before.findings
    assert ("before the host fills it" in finding["advice"]) == is_advised
    if is_advised:
        after = apply(program, finding, "keep-on-gpu").run()
        assert after.modelled_ns < before.modelled_ns and after.findings == []


def test_pinning_a_whole_vector_is_worse_than_pinning_its_halo():
    managed, halo, whole = (
        record_workload("halo_vector", *mode, env=VIRTUAL_CLOCK).logs
        for mode in ((), ("--fixed",), ("--pin-all",))
    )
    assert report(halo)["verdict"] == "clear"
    (problem,) = report(whole)["problems"]
    assert (problem["cause"], problem["allocations"]) == ("remote-resident", ["p"])
    assert report(whole)["verdict"] == "worth-fixing" and "IN PLACE" in text_report(whole)
    assert "IN PLACE" not in text_report(managed)
    for changed, status in ((halo, 0), (whole, 1)):
        run(UM_REPORT, "diff", "--fail-above", "gpu_time_ns=2%", managed, changed, status=status)
    limit = ("--fail-above", "in_place_ns=0")
    run(UM_REPORT, "diff", "--allocation", "p", *limit, halo, whole, status=1)
    assert "no sum over arrays" in run(UM_REPORT, "diff", *limit, halo, whole, status=3).stdout


class Scanned(Log):
    """A Grace Hopper log whose kernels follow one another."""

    def __init__(self, addressing="ats", features=SCANS | SYSTEM_MEMORY):
        super().__init__(features=USUAL_FEATURES | features)
        self.add(0, "property", key="addressing", value=addressing)
        self.add(0, "device", device=0, memory_bytes=1 << 34, numa_node=1, name="GPU", uuid="1")
        self.now = MS

    def launch(self, duration, *arrays, outcome=0):
        for index, (address, size) in enumerate(arrays):
            self.add(
                self.now,
                "passed",
                thread=1,
                slot=1,
                index=index,
                count=len(arrays),
                address=address,
                bytes=size,
            )
        self.kernel(self.now, self.now + US, self.now + US + duration, "flux")
        self.add(
            self.now,
            "scan",
            thread=1,
            correlation=self.correlation,
            slot=int(bool(arrays)),
            outcome=outcome,
        )
        self.now += duration + 2 * US

    def sample(self, array, on_host):
        address, size = array
        self.add(
            self.now,
            "residency",
            address=address,
            bytes=size,
            host_bytes=on_host,
            gpu_bytes=size - on_host,
        )
        self.now += US


RHO = (BASE, 64 * MIB)


def with_rho(kind=SYSTEM, **options):
    log = Scanned(**options)
    log.allocate(0, *RHO, "rho", kind=kind)
    return log


@pytest.mark.parametrize(("on_gpu", "lost"), [(2 * MS, 8 * MS), (10 * MS, 0)])
def test_a_kernel_that_ran_with_the_array_on_each_side_measures_the_loss(on_gpu, lost, tmp_path):
    log = with_rho()
    for on_host, duration in ((RHO[1], 10 * MS), (0, on_gpu)):
        log.sample(RHO, on_host)
        for _ in range(10):
            log.launch(duration, RHO)
            log.sample(RHO, on_host)
    result = report(log.save(tmp_path))
    assert rows_of(result)["rho"]["in_place_ns"] == 100 * MS
    saving = result["findings"][0]["saving"]
    assert 10 * lost * 0.9 <= saving["gpu_ns"] <= 10 * lost, "less the prefetch"
    assert (saving["low_ns"] > 0) == (result["verdict"] == "worth-fixing") == (lost > 0)


@pytest.mark.parametrize("on_host", [0, 60 * MIB])
def test_the_first_sample_decides_where_malloc_memory_was_from_the_start(on_host, tmp_path):
    """Memory that bind-to-gpu has placed leaves no other record."""
    log = with_rho()
    for launch in range(20):
        log.launch(2 * MS, RHO)
        if launch == 4:
            log.sample(RHO, on_host)
    result = report(log.save(tmp_path))
    assert rows_of(result)["rho"]["in_place_ns"] == (40 * MS if on_host else 0)
    assert result["verdict"] == ("worth-fixing" if on_host else "clear")
    assert all("was 95% on the host" in finding["evidence"] for finding in result["findings"])


@pytest.mark.parametrize(
    ("options", "passed", "outcome", "doubt"),
    [
        ({}, (), 0, None),
        ({}, (), NO_LAYOUT, "could not be scanned"),
        ({"addressing": "hmm"}, (RHO,), 0, "no record shows where it was"),
        ({"features": SCANS | SYSTEM_MEMORY | UNHOOKED_MALLOC}, (), 0, "was not tracked"),
    ],
)
def test_host_memory_withholds_the_all_clear_only_if_kernels_may_use_it(
    options, passed, outcome, doubt, tmp_path
):
    log = with_rho(**options)
    log.launch(MS, *passed, outcome=outcome)
    path = log.save(tmp_path)
    assert report(path)["verdict"] == ("unknown" if doubt else "clear")
    assert (doubt or "not this program's problem") in " ".join(text_report(path).split())


@pytest.mark.parametrize(("device", "verdict"), [(0, "clear"), (1, "unknown")])
def test_an_array_that_stays_on_another_gpu_withholds_it_too(device, verdict, tmp_path):
    log, table = Scanned(), (BASE, 4 * MIB)
    log.allocate(0, *table, "table")
    advice = {"kind": scenes.ADVISE, "argument": scenes.ACCESSED_BY, "location": ON_DEVICE}
    log.add(US, "call", thread=1, address=BASE, bytes=4 * MIB, **advice)
    log.migrate(2 * US, HTOD, *table, USER, device=device)
    for _ in range(20):
        log.launch(2 * MS, table)
    path = log.save(tmp_path)
    assert report(path)["verdict"] == verdict
    assert ("on another GPU" in " ".join(text_report(path).split())) == (verdict == "unknown")


@pytest.mark.parametrize(("outside", "verdict"), [(0, "clear"), (2, "clear"), (12, "unknown")])
def test_it_says_what_share_of_faults_fell_outside_the_passed_arrays(outside, verdict, tmp_path):
    log, passed, stored = Scanned(), (BASE, 64 * KIB), (BASE + 4 * MIB, 64 * KIB)
    log.allocate(0, *passed)
    log.allocate(0, *stored)
    for fault in range(20):
        log.gpu_fault(log.now + (fault + 1) * MS, US, (stored if fault < outside else passed)[0])
    log.launch(100 * MS, passed)
    result = report(log.save(tmp_path))
    assert (result["unpassed_fault_share"], result["verdict"]) == (outside / 20, verdict)
    assert ("unpassed-faults" in note_codes(result)) == (outside > 0)


def test_it_is_a_figure_of_arrays_and_of_scanned_logs_only(tmp_path):
    log = with_rho(PINNED)
    log.launch(MS, RHO)
    path = log.save(tmp_path)
    assert report(path)["totals"]["in_place_ns"] is None
    assert [row["in_place_ns"] for row in report("--by", "kernel", path)["rows"]] == [None]
    assert [row["in_place_ns"] for row in report("--by", "allocation,kernel", path)["rows"]] == [MS]
    assert rows_of(report("--time", "3ms:", path))["rho"]["in_place_ns"] == 0
    old = with_rho(PINNED, features=0)
    old.kernel(MS, MS, 2 * MS, "flux")
    result = report(old.save(tmp_path / "old.umlog"))
    assert result["rows"][0]["in_place_ns"] is result["unpassed_fault_share"] is None


def test_a_summary_gives_the_same_report(tmp_path):
    logs = out_of_core(GRACE_HOPPER).run().logs
    run(UM_REPORT, "--format", "summary", "-o", tmp_path / "s.umsum", logs)
    assert report(tmp_path / "s.umsum") == report(logs)


def test_advice_moves_no_malloc_memory_and_a_guess_says_that_it_is_one(tmp_path):
    log = with_rho()
    log.add(
        US, "call", thread=1, kind=1, argument=int(PREFER), location=1, address=BASE, bytes=RHO[1]
    )
    for _ in range(10):
        log.launch(2 * MS, RHO)
    (finding,) = remote(report(log.save(tmp_path)))
    assert "assumes that the host touched it first" in finding["evidence"]


def test_the_map_shades_the_time_in_place(tmp_path):
    log = with_rho(PINNED)
    log.launch(10 * MS, RHO)
    log.launch(10 * MS)
    log.launch(10 * MS, RHO)
    (picture,) = data_of(log.save(tmp_path))["maps"]
    assert {row.count(IN_PLACE_ON_MAP) for row in picture["rows"]} == {2}


@needs_own_malloc
@pytest.mark.parametrize(("blocks", "verdict"), [(1, "clear"), (12, "unknown")])
def test_many_small_malloc_blocks_withhold_the_all_clear(blocks, verdict):
    program = Program(VIRTUAL_CLOCK | GRACE_HOPPER)
    for number in range(blocks):
        program.allocate(f"patch{number}", 256 * KIB, "host")
        program.host(f"patch{number}", "w")
    for number in [*range(blocks)] * 5:
        program.kernel("advance", f"patch{number}")
    outcome = program.run()
    assert report(outcome.logs)["verdict"] == verdict
    assert ("too small to track" in outcome.text.partition("remote-access")[0]) == (blocks > 1)
