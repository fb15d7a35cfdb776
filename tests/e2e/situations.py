"""Programs after the situations that users of Unified Memory report."""

from logs import KIB, MIB
from programs import ACCESSED_BY, BLOCK, HOST, PREFER, READ_MOSTLY, Program, Step
from simulated import VIRTUAL_CLOCK

GRACE_HOPPER = {"SIM_COHERENT": 1}


def small_gpu(mib, **more):
    return Program({"SIM_GPU_MIB": mib} | more)


def input_read_once():
    program = Program()
    program.filled("input", 6 * MIB)
    program.kernel("sum", "input", "r")
    return program


def result_read_once():
    program = Program()
    program.allocate("result", 6 * MIB)
    program.prefetch("result")
    program.kernel("make", "result", "w")
    program.host("result", "r")
    return program


def too_large(is_prefetched=False):
    program = small_gpu(8)
    program.filled("catalogue", 24 * MIB)
    if is_prefetched:
        program.prefetch("catalogue")
    program.kernel("scan", "catalogue", "r")
    return program


def arrays_in_turn():
    program = small_gpu(12)
    for name in ("u", "v", "w"):
        program.filled(name, 6 * MIB)
    for _ in range(3):
        for name in ("u", "v", "w"):
            for _ in range(5):
                program.kernel("relax", name)
            program.kernel("check", name, "r")
    return program


def barely_too_large():
    program = small_gpu(24)
    program.filled("model", 26 * MIB)
    for _ in range(4):
        for offset in range(0, 26 * MIB, BLOCK):
            program.kernel("apply", "model", "r", offset=offset, size=BLOCK)
    return program


def crowded_by_device_memory():
    program = small_gpu(32)
    program.allocate("workspace", 22 * MIB, "device")
    for name in ("left", "right"):
        program.filled(name, 8 * MIB)
    for _ in range(3):
        program.kernel("advance", "left")
        program.kernel("advance", "right")
    program.kernel("sum", "left", "r")
    return program


def prefetched_too_early(is_used=True):
    program = Program()
    program.filled("samples", 4 * MIB)
    program.prefetch("samples")
    program.host("samples", "r")
    program.allocate("other", 4 * KIB, "device")
    program.kernel("use", "samples" if is_used else "other", "r" if is_used else "w")
    return program


def taking_turns(gpu_mode="u", host_mode="r", env=None, advice=None):
    program = Program(env or {})
    program.filled("field", 4 * MIB)
    if advice:
        program.advise("field", advice)
    for _ in range(6):
        program.kernel("advance", "field", gpu_mode)
        program.host("field", host_mode)
    program.kernel("sum", "field", "r")
    return program


def lookup_table():
    return taking_turns(gpu_mode="r")


def taking_turns_on_grace_hopper():
    return taking_turns(env=GRACE_HOPPER)


def written_under_read_mostly():
    return taking_turns(advice=READ_MOSTLY)


def scalar_read_back(size=8):
    program = Program()
    program.allocate("norm", size)
    for _ in range(12):
        program.kernel("reduce", "norm", "w", size=8)
        program.kernel("reduce", "norm", "u", size=8)
        program.pause()
        program.host("norm", "r", size=8)
        program.pause()
    return program


def polled_flag(size=4, env=None):
    program = Program(env or {})
    program.allocate("done", size)
    for _ in range(30):
        program.host("done", "w", size=4)
        program.kernel("signal", "done", size=4)
        program.host("done", "r", size=4)
    return program


def counter_beside_table(table_size=256, env=None):
    program = Program(env or {})
    program.allocate("counter", 4)
    program.filled("limits", table_size)
    program.host("counter", "w")
    for _ in range(30):
        program.kernel("clamp", "limits")
        program.host("counter")
    program.kernel("sum", "limits", "r")
    program.host("counter", "r")
    return program


def never_on_gpu():
    program = Program()
    program.filled("state", 2 * MIB)
    program.prefetch("state")
    program.kernel("sum", "state", "r")
    program.filled("checkpoint", 8 * MIB)
    program.host("checkpoint", "r")
    return program


def put_on_gpu_for_the_host(is_preferred=True):
    program = Program()
    for _ in range(2):
        program.allocate("inbox", 2 * MIB)
        if is_preferred:
            program.advise("inbox", PREFER)
        program.prefetch("inbox")
        program.host("inbox", "w")
        program.host("inbox", "r")
        program.free("inbox")
    return program


def temporaries(names=("scratch",), is_prefetched=False):
    program = Program()
    for _ in range(12):
        for name in names:
            program.allocate(name, 2 * MIB)
            if is_prefetched:
                program.prefetch(name)
            program.kernel("clear", name, "w")
        for name in names:
            program.kernel("bump", name)
        for name in names:
            program.kernel("sum", name, "r")
        for name in names:
            program.free(name)
    return program


def overlapping_temporaries():
    return temporaries(("p", "q"))


def two_gpus(is_prefetched=False):
    """Without prefetches, the halves meet inside a block, which both then pull."""
    program = Program({"SIM_DEVICES": 2})
    program.filled("mesh", 8 * MIB)
    border = 4 * MIB if is_prefetched else 4 * MIB + 96 * KIB
    for _ in range(8):
        for device, part in enumerate(({"size": border}, {"offset": border})):
            program.gpu(device)
            if is_prefetched:
                program.prefetch("mesh", device)
            program.kernel("relax", "mesh", **part)
    program.host("mesh", "r")
    return program


def dragged():
    return two_gpus(is_prefetched=True)


def sparse_lookups(gpu_mib=16, size=64 * MIB):
    program = small_gpu(gpu_mib)
    program.filled("embeddings", size)
    for _ in range(8):
        program.kernel("gather", "embeddings", "s")
    return program


def slices(is_read_back=False):
    program = Program()
    program.filled("batch", 24 * MIB)
    for offset in range(0, 24 * MIB, 4 * MIB):
        program.kernel("factor", "batch", offset=offset, size=4 * MIB)
        if is_read_back:
            program.host("batch", "r", offset=offset, size=4 * MIB)
    program.kernel("sum", "batch", "r", size=64 * KIB)
    return program


def on_every_gpu(modes="ww", size=4 * MIB):
    """Each GPU uses all of the array, in its own way."""
    program = Program({"SIM_DEVICES": len(modes)})
    program.filled("gradient", size)
    program.allocate("loss", MIB)
    for _ in range(8):
        for device, mode in enumerate(modes):
            program.gpu(device)
            program.kernel("backward", "gradient", mode)
            program.pause()
    program.host("loss", "w")
    program.host("loss", "r")
    return program


def filled_twice(by_memset=False, host_mode="w", host_size=None, kernels=1):
    program = Program()
    program.allocate("vector", 4 * MIB)
    if by_memset:
        program.memset("vector")
    for _ in range(kernels - by_memset):
        program.kernel("fill", "vector", "w")
    program.host("vector", host_mode, size=host_size)
    program.host("vector", "r")
    return program


def flooded_by_memset(env=GRACE_HOPPER):
    program = small_gpu(16, **env)
    program.allocate("cache", 48 * MIB)
    program.advise("cache", PREFER)
    program.memset("cache")
    for request in range(8):
        program.kernel("attend", "cache", offset=request * 256 * KIB, size=256 * KIB)
    program.host("cache", "r", size=2 * MIB)
    return program


def prefetched_for_every_launch(launches=200, host_every=0):
    program = Program(VIRTUAL_CLOCK)
    program.filled("x", MIB)
    for number in range(launches):
        program.prefetch("x")
        program.kernel("triad", "x", "r")
        if host_every and number % host_every == 0:
            program.host("x", "w", size=8)
    return program


def read_into_a_pool(staging="host", target="managed", size=64 * KIB):
    program = Program(VIRTUAL_CLOCK)
    program.allocate("pool", 2 * MIB, target)
    if target == "managed":
        program.prefetch("pool")
    program.allocate("staging", size, staging)
    program.host("staging", "w")
    for offset in range(0, 2 * MIB, 64 * KIB):
        program.memcpy(program.span("pool", offset=offset, size=size), program.span("staging"))
    program.kernel("decode", "pool", "r")
    return program


def prefetched_layers(is_advised=False):
    program = small_gpu(16)
    program.allocate("weights", 18 * MIB)
    for advice, device in ((PREFER, HOST), (ACCESSED_BY, 0)) if is_advised else ():
        kept = program.span("weights", advice, offset=14 * MIB)
        program.steps.append(Step("advise", (kept,), number=device))
    program.host("weights", "w")
    for _ in range(5):
        for offset in range(0, 18 * MIB, BLOCK):
            program.prefetch("weights", offset=offset, size=BLOCK)
            program.kernel("layer", "weights", "r", offset=offset, size=BLOCK)
    return program


def malloc_memory_reused():
    program = Program(GRACE_HOPPER)
    program.allocate("rho", 8 * MIB, "host")
    program.host("rho", "w")
    for _ in range(6):
        program.kernel("flux", "rho", "r")
    return program
