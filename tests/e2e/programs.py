"""Small CUDA programs as data, which tests/advice/player.cu plays and remedies.py can rewrite."""

from dataclasses import dataclass, field, replace

from harness import BUILD, ROOT, report, text_report
from logs import KIB, MIB
from simulated import record, scratch_folder, simulate

ADVICE_PROGRAMS = BUILD / "tests/advice"
HOST = -1
READ_MOSTLY, PREFER, ACCESSED_BY = "1", "3", "5"
PAGE, BLOCK = 4 * KIB, 2 * MIB


@dataclass(frozen=True)
class Span:
    array: str
    offset: int
    size: int
    mode: str = "u"  # read, update, write or look up sparsely; in advice, its number

    def __str__(self):
        return f"{self.array} {self.offset} {self.size} {self.mode}"


@dataclass(frozen=True)
class Step:
    verb: str
    spans: tuple = ()
    name: str = ""  # of a kernel, or the kind of memory
    number: int = 0  # the device; in a kernel, whether it goes through its arrays side by side

    def uses(self, array):
        return any(span.array == array for span in self.spans)

    def __str__(self):
        spans = " ".join(map(str, self.spans))
        if self.verb == "kernel":
            return f"kernel {self.name} {self.number} {len(self.spans)} {spans}"
        if self.verb == "allocate":
            return f"allocate {self.spans[0].array} {self.name} {self.spans[0].size}"
        if self.verb == "free":
            return f"free {self.spans[0].array}"
        has_device = self.verb in ("prefetch", "advise", "gpu")
        return f"{self.verb} {spans} {self.number if has_device else ''}"


@dataclass
class Program:
    env: dict = field(default_factory=dict)
    steps: list = field(default_factory=list)
    sizes: dict = field(default_factory=dict)

    def span(self, array, mode="u", offset=0, size=None):
        return Span(array, offset, self.sizes[array] - offset if size is None else size, mode)

    def allocate(self, array, size, kind="managed"):
        self.sizes[array] = size
        self.steps.append(Step("allocate", (self.span(array),), kind))

    def filled(self, array, size):
        self.allocate(array, size)
        self.host(array, "w")

    def free(self, array):
        self.steps.append(Step("free", (self.span(array),)))

    def host(self, *span, **part):
        self.steps.append(Step("host", (self.span(*span, **part),)))

    def kernel(self, name, *span, **part):
        self.steps.append(Step("kernel", (self.span(*span, **part),), name))

    def prefetch(self, array, device=0, **part):
        self.steps.append(Step("prefetch", (self.span(array, **part),), number=device))

    def advise(self, array, advice, device=0):
        self.steps.append(Step("advise", (self.span(array, advice),), number=device))

    def memset(self, array):
        self.steps.append(Step("memset", (self.span(array),)))

    def memcpy(self, target, source):
        self.steps.append(Step("memcpy", (target, source)))

    def pause(self):
        self.steps.append(Step("pause"))

    def gpu(self, device):
        self.steps.append(Step("gpu", number=device))

    def with_steps(self, steps):
        return replace(self, steps=list(steps))

    def _options(self, env=None):
        return {"env": self.env | (env or {}), "input": "\n".join(map(str, self.steps))}

    def modelled(self):
        """The sum of what it read, and the modelled time."""
        result = simulate(ADVICE_PROGRAMS / "player", **self._options()).result
        return tuple(map(int, result.stdout.split()))

    def run(self, ranks=({},)):
        """Records it once for each set of variables."""
        folder = scratch_folder()
        for variables in ranks:
            done = record(ADVICE_PROGRAMS / "player", folder=folder, **self._options(variables))
        return Outcome(done.logs, *map(int, done.result.stdout.split()))


@dataclass
class Outcome:
    logs: object
    checksum: int
    modelled_ns: int

    @property
    def findings(self):
        return report(self.logs)["findings"]

    @property
    def text(self):
        return " ".join(text_report(self.logs).split())


def remedy_ids(finding):
    return [remedy["id"] for remedy in finding["remedies"]]


def line_of(source, comment):
    """FILE:LINE of the line of a program in tests/advice that ends with this comment."""
    lines = (ROOT / "tests/advice" / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))
    return f"{source}:{number}"
