"""Small jobs, written event by event, so that their logs are the same on every machine."""

from logs import (
    BASE,
    DRIVER,
    DTOD,
    DTOH,
    EVICTION,
    FAULT,
    HTOD,
    KIB,
    MIB,
    MS,
    NOTHING_PINNED,
    ON_DEVICE,
    READ,
    US,
    USER,
    WRITE,
    Log,
)

PAGE, BLOCK = 4 * KIB, 2 * MIB
PREFETCH, ADVISE = 0, 1
READ_MOSTLY, UNSET_READ_MOSTLY, PREFER, UNSET_PREFER, ACCESSED_BY, UNSET_ACCESSED_BY = range(1, 7)
MEMSET, KOKKOS_KERNEL = 1, 2
HEADER = ("Kokkos::Impl::SharedAllocationRecord<Space>::fill", "Kokkos_SharedAlloc_timpl.hpp", 124)
MPI_COPY = (("MPI_Sendrecv", None, 0), ("memcpy", None, 0))


class Scene(Log):
    """A log with a clock. Each call takes its time, and code is given as a function's name."""

    def __init__(self, *process, **options):
        super().__init__(*process, **options)
        self.now, self.stacks, self.lines = MS, {}, {}

    def code(self, function, *callees):
        """main calls the function, whose line follows from the order of first use."""
        if (function, callees) not in self.stacks:
            line = self.lines.setdefault(function, 10 * (len(self.lines) + 1))
            own = (function.partition("@")[0], "app.cc", line)
            self.stacks[function, callees] = self.stack(("main", "app.cc", line + 1), own, *callees)
        return self.stacks[function, callees]

    def pass_time(self, ns):
        self.now += ns
        return self.now - ns

    def array(self, name, address, size, by=None, is_view=False):
        stack = self.code(by or f"setup@{address}")
        self.allocate(self.pass_time(US), address, size, None if is_view else name, stack=stack)
        if is_view:
            view = {"address": address, "bytes": size - 128, "name": self.string(name)}
            self.add(self.pass_time(US), "piece", thread=1, stack=stack, **view)

    def release(self, address):
        self.free(self.pass_time(US), address)

    def _copy(self, direction, address, size, cause, **where):
        duration = US + size // 12
        self.migrate(self.pass_time(duration), direction, address, size, cause, duration, **where)

    def _fetch(self, direction, address, size, **where):
        """The faulted page, and what the driver adds to it."""
        self.pass_time(10 * US)
        self._copy(direction, address, PAGE, FAULT, **where)
        if size > PAGE:
            self._copy(direction, address + PAGE, size - PAGE, DRIVER, **where)
        self.pass_time(10 * US)

    def host(self, function, address, size, access=READ, moves=True, callees=()):
        for start, length in by_block(address, size):
            self.cpu_fault(self.pass_time(US), start, access, stack=self.code(function, *callees))
            if moves:
                self._fetch(DTOH, start, length)
        self.pass_time(600 * US)

    def gpu(self, kernel, *spans, access=WRITE, moves=True, evicts=(), source=None, **where):
        """Spans are (address, size). Each block that it fetches first evicts one of `evicts`."""
        launched, start = self.pass_time(5 * US), self.pass_time(5 * US)
        victims = list(evicts)
        for address, size in (block for span in spans for block in by_block(*span)):
            began = self.pass_time(20 * US)
            if victims:
                self._copy(DTOH, victims.pop(0), BLOCK, EVICTION, **where)
            if source is not None:
                self._fetch(DTOD, address, size, peer=source, **where)
            elif moves:
                self._fetch(HTOD, address, size, **where)
            self.gpu_fault(began, self.pass_time(US) - began, address, access=access, **where)
        stack = self.code(f"launch_{kernel}")
        self.kernel(launched, start, self.pass_time(50 * US), kernel, stack=stack, **where)
        self.pass_time(50 * US)

    def hint(self, function, kind, address, size, argument=0, location=ON_DEVICE):
        call = {"kind": kind, "argument": argument, "location": location, "bytes": size}
        stack = self.code(function)
        self.add(self.pass_time(5 * US), "call", thread=1, address=address, stack=stack, **call)

    def prefetch(self, function, address, size):
        self.hint(function, PREFETCH, address, size)
        for block in by_block(address, size):
            self._copy(HTOD, *block, USER)

    def take_turns(self, trips, *spans, host="exchange", kernel="step", **options):
        """The spans start on the GPU."""
        for _ in range(trips):
            for span in spans:
                self.host(host, *span, **options)
            self.gpu(kernel, *spans)


def by_block(address, size):
    end = address + size
    while address < end:
        stop = min(end, (address // BLOCK + 1) * BLOCK)
        yield address, stop - address
        address = stop


def halo(trips=8, **process):
    """The last 512 KiB of an array bounce, and the rest arrives once."""
    scene = Scene(**process)
    scene.array("field", BASE, 16 * MIB)
    scene.host("initialise", BASE, 16 * MIB, WRITE, moves=False)
    scene.gpu("step", (BASE, 16 * MIB))
    scene.take_turns(trips, (BASE + 16 * MIB - 512 * KIB, 512 * KIB))
    return [scene]


def uneven_ranks():
    """Only one rank's pages make a third trip."""
    return [halo(trips, rank=rank, ranks=3)[0] for rank, trips in enumerate((2, 9, 2))]


def packed_by_the_host():
    """Two functions use several arrays on the host, and drag a neighbour along."""
    scene, names = Scene(), ("fx", "fy", "fz")
    spans = [(BASE + i * BLOCK, MIB) for i in range(len(names))]
    for name, span in zip(names, spans, strict=True):
        scene.array(name, *span)
    scene.array("volumes", BASE + MIB, 64 * KIB)
    scene.array("log", BASE + 8 * MIB, MIB)
    spans[0] = (BASE, MIB + 64 * KIB)
    scene.gpu("forces", *spans, (BASE + 8 * MIB, MIB))
    for _ in range(6):
        scene.take_turns(1, *spans, host="send_halo", kernel="forces")
        scene.take_turns(1, *spans[:2], host="add_halo", kernel="forces", access=WRITE)
        scene.take_turns(1, (BASE + 8 * MIB, MIB), host="write_log", kernel="tally")
    return [scene]


def mpi_buffers():
    """MPI reads all of one array and writes the end of another, which thrashes."""
    scene, end = Scene(0, 1), (BASE + 6 * MIB - 192 * KIB, 192 * KIB)
    scene.array("send", BASE, 32 * KIB)
    scene.array("x", BASE + 2 * MIB, 4 * MIB)
    scene.gpu("pack", (BASE, 32 * KIB), end)
    for step in range(12):
        scene.take_turns(1, (BASE, 32 * KIB), kernel="pack", callees=MPI_COPY)
        scene.take_turns(1, end, kernel="spmv", access=WRITE, callees=MPI_COPY)
        if step == 4:
            scene.add(scene.now, "thrashing", address=end[0], bytes=PAGE, devices=1, flags=1)
    return [scene]


def shared_page():
    scene = Scene()
    scene.array("gpu_tally", BASE, 512)
    scene.array("host_tally", BASE + 512, 512)
    scene.gpu("count", (BASE, PAGE))
    scene.take_turns(20, (BASE, PAGE), host="count_on_host", kernel="count", access=WRITE)
    return [scene]


def temporaries():
    """Each step allocates two Views. Kokkos writes the header of each, and reads it at the free."""
    scene, views = Scene(), {"forces": BASE, "stress": BASE + BLOCK}
    for _ in range(12):
        for caller, address in views.items():
            scene.array("no-label", address, MIB, by=f"advance@{caller}", is_view=True)
            header = scene.stack(HEADER)
            scene.cpu_fault(scene.pass_time(20 * US), address, WRITE, stack=header)
            scene.gpu(caller, (address, 64 * KIB))
            scene.gpu(caller, (address + 64 * KIB, MIB - 64 * KIB), moves=False)
        for address in views.values():
            scene.cpu_fault(scene.pass_time(US), address, READ, stack=scene.stack(HEADER))
            scene._fetch(DTOH, address, 64 * KIB)
            scene.release(address)
    return [scene]


def cycling(blocks=12, room=8):
    """An array that is half as large again as the GPU's room."""
    scene = Scene()
    scene.array("archive", BASE, blocks * BLOCK)
    scene.host("initialise", BASE, blocks * BLOCK, WRITE, moves=False)
    order = [BASE + index % blocks * BLOCK for index in range(5 * blocks)]
    scene.gpu("scan", (BASE, room * BLOCK))
    scene.gpu("scan", (order[room], (blocks - room) * BLOCK), evicts=order[: blocks - room])
    for start in range(blocks, len(order), blocks):
        scene.gpu("scan", (BASE, blocks * BLOCK), evicts=order[start - room :])
    return [scene]


def prefetched_too_early():
    scene = Scene()
    scene.array("samples", BASE, 4 * MIB)
    scene.host("initialise", BASE, 4 * MIB, WRITE, moves=False)
    scene.prefetch("load", BASE, 4 * MIB)
    scene.host("rescale", BASE, 4 * MIB, WRITE)
    scene.gpu("filter", (BASE, 4 * MIB))
    return [scene]


def two_gpus():
    scene = Scene()
    scene.array("boundary", BASE, 8 * MIB)
    scene.gpu("left", (BASE, 8 * MIB), moves=False)
    for step in range(1, 11):
        edge = (BASE + 4 * MIB, MIB)
        scene.gpu(("left", "right")[step % 2], edge, device=step % 2, source=1 - step % 2)
    return [scene]


def written_under_read_mostly():
    scene = Scene()
    scene.array("weights", BASE, 2 * MIB)
    scene.hint("advise", ADVISE, BASE, 2 * MIB, READ_MOSTLY)
    for _ in range(6):
        scene.host("update", BASE, 2 * MIB, WRITE, moves=False)
        scene.gpu("apply", (BASE, 2 * MIB), access=READ)
    return [scene]


def set_up_on_the_host():
    """The GPU makes a matrix, the host fills it, and a loop uses it. The GPU ignores `notes`."""
    scene = Scene()
    scene.array("matrix", BASE, 32 * MIB)
    scene.array("notes", BASE + 32 * MIB, 16 * MIB)
    scene.gpu("clear", (BASE, 32 * MIB), moves=False)
    scene.host("assemble", BASE, 32 * MIB, WRITE)
    scene.host("assemble", BASE + 32 * MIB, 16 * MIB, WRITE, moves=False)
    scene.gpu("spmv", (BASE, 32 * MIB), access=READ)
    for _ in range(50):
        scene.gpu("spmv")
    return [scene]


def healthy():
    (scene,) = halo(0)
    scene.add(0, "coverage", features=NOTHING_PINNED)
    start = scene.pass_time(2000 * MS)
    scene.kernel(start, start, scene.now, "solve")
    scene.release(BASE)
    return [scene]


SCENES = (
    *(halo, uneven_ranks, packed_by_the_host, mpi_buffers, shared_page, temporaries, cycling),
    *(prefetched_too_early, two_gpus, written_under_read_mostly, set_up_on_the_host, healthy),
)


def saved(scenes, folder):
    for number, scene in enumerate(scenes):
        scene.save(folder / f"{number}.umlog")
    return folder
