"""Residency on a real kernel: a QEMU guest whose second NUMA node, without CPUs, is the GPU's."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, UM_RECORD, dump, report, run
from simulated import SIM_BIN, SIM_LIB

MIB = 1 << 20
MOVER = BUILD / "tests/numa/mover"
WORKLOAD = SIM_BIN / "remote_resident"
RESTRICTED = BUILD / "tests/node/restricted"
SIZES = {"stays": 16 * MIB, "goes": 18 * MIB, "returns": 8 * MIB, "striped": 12 * MIB}
NUMA_STATUS = "driver/nvidia/gpus/0009:01:00.0/numa_status"

RUNS = {
    "move_pages": ((), (MOVER,)),
    "numa_maps": ((RESTRICTED, "move_pages"), (MOVER,)),
    "workload": ((), (WORKLOAD,)),
    "fixed": ((), (WORKLOAD, "--fixed")),
}


def command_line(name, launcher, program):
    variables = ("SIM_COHERENT=1", "SIM_GPU_MIB=64", f"LD_LIBRARY_PATH={SIM_LIB}")
    options = ("--system-memory", "--residency-interval", "20ms", "-o", f"/logs/{name}")
    return "\t".join(map(str, (*variables, *launcher, UM_RECORD, *options, "--", *program))) + "\n"


def make_initramfs(folder):
    """Programs keep their paths, so that their symbols resolve outside the guest."""
    tree = folder / "tree"
    files = {UM_RECORD, MOVER, WORKLOAD, RESTRICTED}
    files |= {*(BUILD / "lib").glob("*.so"), *SIM_LIB.glob("*.so*")}
    files |= set(map(Path, re.findall(r"\s(/\S+) \(0x", run("ldd", *files).stdout)))
    for file in files:
        copy = tree / file.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    for name in ("proc", "sys", "dev", "logs", Path(NUMA_STATUS).parent):
        (tree / name).mkdir(parents=True, exist_ok=True)
    shutil.copy(BUILD / "tests/numa/init", tree)
    (tree / NUMA_STATUS).write_text("Node:      1\nStatus:    online\n")
    (tree / "commands").write_text("".join(command_line(k, *v) for k, v in RUNS.items()))
    run("chmod", "-R", "a+rX", tree)
    names = "\n".join([".", *(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))])
    run("cpio", "-o", "-H", "newc", "-O", folder / "initramfs", input=names, cwd=tree)
    return folder / "initramfs"


def boot(initramfs):
    nodes = (
        *("-object", "memory-backend-ram,id=host,size=384M", "-numa", "node,memdev=host,cpus=0"),
        *("-object", "memory-backend-ram,id=gpu,size=256M", "-numa", "node,memdev=gpu"),
    )
    return run(
        *("qemu-system-x86_64", "-m", "640M", *nodes, "-nic", "none", "-display", "none"),
        *("-serial", "stdio", "-no-reboot", "-initrd", initramfs),
        *("-kernel", ROOT / os.environ["NUMA_KERNEL"]),
        *("-append", "console=ttyS0 quiet loglevel=1 panic=-1 numa_balancing=disable"),
        input="",
        timeout=400,
    ).stdout


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    console = boot(make_initramfs(folder))
    assert re.findall(r"^STATUS (\S+)", console, re.M) == ["0"] * len(RUNS), console[:4000]
    for name, content in re.findall(r"^LOG /logs/(\w+)/\S+ (\w+)", console, re.M):
        (folder / f"{name}.umlog").write_bytes(bytes.fromhex(content))
    return {name: folder / f"{name}.umlog" for name in RUNS}


def residency_by_array(log):
    by_size = {row["size_bytes"]: row for row in report(log)["rows"]}
    return {name: by_size[size]["residency"] for name, size in SIZES.items()}


def remote_resident(log):
    return [f for f in report(log)["findings"] if f["id"] == "remote-resident"]


@pytest.mark.parametrize("method", ["move_pages", "numa_maps"])
def test_net_movement_is_what_the_program_moved(logs, method):
    arrays = residency_by_array(logs[method])
    moved = {name: (r["to_gpu_bytes"], r["to_host_bytes"]) for name, r in arrays.items()}
    assert moved == {
        "stays": (0, 0),
        "goes": (18 * MIB, 0),
        "returns": (8 * MIB, 8 * MIB),
        "striped": (0, 0),
    }


@pytest.mark.parametrize("method", ["move_pages", "numa_maps"])
def test_shares(logs, method):
    arrays = residency_by_array(logs[method])
    assert (arrays["stays"]["host_share"], arrays["stays"]["gpu_share"]) == (1, 0)
    assert 0 < arrays["returns"]["gpu_share"] < arrays["goes"]["gpu_share"] < 1
    assert arrays["striped"]["gpu_share"] == pytest.approx(5 / 16, abs=0.1)
    assert all(residency["sampled"] for residency in arrays.values())


def test_sampled_movement_is_kept_apart_from_migrations(logs):
    totals = report(logs["move_pages"])["totals"]
    assert (totals["htod_bytes"], totals["dtoh_bytes"]) == (0, 0)


def test_only_the_fallback_is_noted(logs):
    for method, is_noted in (("move_pages", False), ("numa_maps", True)):
        assert any("numa_maps" in note["text"] for note in dump(logs[method], "note")) == is_noted


def test_the_platform_is_logged(logs):
    properties = {p["key"]: p["value"] for p in dump(logs["move_pages"], "property")}
    expected = {"addressing": "ats", "coherent_mode": "numa", "numa_balancing": "0"}
    assert expected.items() <= properties.items()


def test_the_workload_is_remote_resident_until_it_is_fixed(logs):
    assert [finding["allocation"] for finding in remote_resident(logs["workload"])] == ["table"]
    assert remote_resident(logs["fixed"]) == []
