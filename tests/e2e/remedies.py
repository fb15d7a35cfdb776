"""Does to a Program what a remedy says, and no more, as someone who follows it blindly would."""

import re
from dataclasses import replace

from logs import KIB, MIB
from programs import ACCESSED_BY, BLOCK, HOST, PAGE, PREFER, READ_MOSTLY, Span, Step

FIRST_USE = ("demand-migration", "gpu-first-touch")
UNITS = {"KiB": KIB, "MiB": MIB}


def call(verb, span, device=0, mode="u"):
    return Step(verb, (replace(span, mode=mode),), number=device)


def without(span, part):
    end = span.offset + span.size
    pieces = (
        (span.offset, min(end, part.offset)),
        (max(span.offset, part.offset + part.size), end),
    )
    return [
        replace(span, offset=start, size=stop - start) for start, stop in pieces if start < stop
    ]


class Patch:
    """Each public method is a remedy. It maps one step of the program to those that replace it."""

    def __init__(self, program, finding, remedy):
        self.program, self.finding, self.bytes = program, finding, remedy["bytes"]
        self.array = finding["allocation"]
        self.whole = program.span(self.array)
        ranges = finding["ranges"] if self.bytes else None
        self.parts = [Span(self.array, r["offset"], r["bytes"]) for r in ranges or ()] or [
            self.whole
        ]
        self.device = 0
        self.is_fresh = True  # no kernel has used it yet
        self.has_allocated = False
        self.prefetched, self.moved, self.kept = set(), [], []
        self.has_copy = self.is_written = False

    def _is(self, step, verb):
        return step.verb == verb and step.uses(self.array)

    def _own(self, step):
        return [span for span in step.spans if span.array == self.array]

    def _printed(self, words):
        """The ranges of the lines of code that hold these words, or else the finding's."""
        lines = [line for line in self.finding["advice"].split("\n")[1:] if re.search(words, line)]
        ranges = [
            re.search(r"\((?:\(char \*\)\S+ \+ (\d+), (\d+))?", line).groups() for line in lines
        ]
        spans = [Span(self.array, int(at), int(size)) if at else self.whole for at, size in ranges]
        return spans or self.parts

    def _gets_prefetch(self, step):
        """A finding about first use names its kernel, and may say to prefetch only once."""
        if self.finding["id"] == "remote-resident":
            return self._is(step, "kernel") and self.is_fresh
        if self._is(step, "memcpy") and " in [memcpy] (" in self.finding["evidence"]:
            return self.is_fresh and step.spans[1].array == self.array
        if not self._is(step, "kernel") or self.finding["id"] not in FIRST_USE:
            return self._is(step, "kernel")
        is_for_each = re.search("each kernel uses", self.finding["advice"])
        if not is_for_each and f" in {step.name} (" not in self.finding["evidence"]:
            return False
        uses = {(span.offset, span.size, self.device) for span in self._own(step)}
        is_again = uses <= self.prefetched
        self.prefetched |= uses
        return not is_again or "in tiles" in self.finding["advice"]

    def prefetch_to_gpu(self, step):
        if not self._gets_prefetch(step):
            return [step]
        is_changed = re.search("existing prefetch to the GPU", self.finding["advice"])
        parts = self._own(step) if is_changed else self._printed("Prefetch.*Device")
        return [*(call("prefetch", part, self.device) for part in parts), step]

    def prefetch_to_host(self, step):
        """Before the host's code that uses most of it, which the finding names."""
        steps = self.program.steps
        uses = (i for i, s in enumerate(steps) if self._is(s, "kernel") or self._is(s, "prefetch"))
        first = next(uses, len(steps))
        largest = max((s.spans[0].size for s in steps[first:] if self._is(s, "host")), default=0)
        if not self._is(step, "host") or self.is_fresh or step.spans[0].size < largest:
            return [step]
        if "what the host needs" in self.finding["advice"]:
            return [call("prefetch", step.spans[0], HOST), step]
        return [*(call("prefetch", part, HOST) for part in self._printed("Prefetch.*Host")), step]

    def prefetch_in_tiles(self, step):
        steps = self._in_tiles(step)
        if "never the pages that prefer the host" in self.finding["advice"]:
            return [trimmed for each in steps for trimmed in self.trim_prefetch(each)]
        return steps

    def _in_tiles(self, step):
        if self._is(step, "prefetch") and step.number != HOST:
            return []
        if not self._gets_prefetch(step):
            return [step]
        limit = re.search(r"at most ([\d.]+) (\w+) in all", self.finding["advice"])
        if not limit:
            return [*(call("prefetch", span, self.device) for span in self._own(step)), step]
        longest = max(span.size for span in step.spans)
        share = float(limit[1]) * UNITS[limit[2]] / max(sum(s.size > PAGE for s in step.spans), 1)
        size = max(int(share // BLOCK), 1) * BLOCK
        steps = []
        for at in range(0, longest, size):
            spans = [
                replace(span, offset=span.offset + at, size=min(size, span.size - at))
                for span in step.spans
                if at < span.size
            ]
            steps += [call("prefetch", span, self.device) for span in spans]
            steps.append(replace(step, spans=tuple(spans)))
        return steps

    def remove_prefetch(self, step):
        if not self._is(step, "prefetch"):
            return [step]
        return [replace(step, spans=(rest,)) for rest in without(*step.spans, *self.parts)]

    def trim_prefetch(self, step):
        if self._is(step, "advise") and (step.spans[0].mode, step.number) == (PREFER, HOST):
            self.kept.append(step.spans[0])
        if not self._is(step, "prefetch") or step.number == HOST:
            return [step]
        spans = step.spans
        for kept in self.kept:
            spans = [rest for span in spans for rest in without(span, kept)]
        return [replace(step, spans=(span,)) for span in spans]

    def _prefetch_when_needed(self, step):
        if self._is(step, "host") or self._is(step, "allocate"):
            self.moved = []
        if not self._is(step, "prefetch"):
            return [step]
        is_again = step in self.moved
        self.moved = [*(other for other in self.moved if other.number == step.number), step]
        return [] if is_again else [step]

    def move_prefetch(self, step):
        if self.finding["id"] == "idle-prefetch":
            return self._prefetch_when_needed(step)
        if self._is(step, "prefetch"):
            self.moved.append(step)
            return []
        if not self._is(step, "kernel"):
            return [step]
        steps, self.moved = [*self.moved, step], []
        return steps

    def _keep(self, step, parts, home, *users):
        if self._is(step, "advise") and step.spans[0].mode == PREFER and step.number != home:
            return []
        if not self._is(step, "allocate"):
            return [step]
        advice = ((home, PREFER), *((user, ACCESSED_BY) for user in users))
        return [step, *(call("advise", part, *how) for part in parts for how in advice)]

    def keep_on_host(self, step):
        return self._keep(step, self._printed("PreferredLocation"), HOST, *self._gpus())

    def _gpus(self):
        """Those whose kernels use the array."""
        device, users = 0, set()
        for step in self.program.steps:
            device = step.number if step.verb == "gpu" else device
            users |= {device} if self._is(step, "kernel") else set()
        return sorted(users) or [0]

    def keep_on_gpu(self, step):
        is_between_gpus = self.finding["id"] == "gpu-bounce"
        return self._keep(step, self.parts, 0, 1 if is_between_gpus else HOST)

    def read_mostly(self, step):
        if self._is(step, "kernel") and self.is_fresh:
            return [call("advise", self.whole, 0, READ_MOSTLY), step]
        return [step]

    def keep_a_copy(self, step):
        """For the host, from its first use after a kernel's."""
        if not self._is(step, "host") or self.is_fresh:
            return [step]
        copy = replace(self.whole, array="copy")
        making = [Step("allocate", (copy,), "host"), Step("memcpy", (copy, self.whole))]
        steps, self.has_copy = [] if self.has_copy else making, True
        return [*steps, replace(step, spans=(replace(step.spans[0], array="copy"),))]

    def _on_own_copy(self, step, copy):
        steps, self.has_copy = [] if self.has_copy else [Step("allocate", (copy,), "device")], True
        spans = (replace(s, array=copy.array) if s.array == self.array else s for s in step.spans)
        return steps, replace(step, spans=tuple(spans))

    def accumulate_per_gpu(self, step):
        """Only GPU 1 needs a copy. A kernel that goes through it stands for combining them."""
        copy = replace(self.whole, array=f"{self.array}_1")
        if step is self.program.steps[-1]:
            return [step, Step("gpu"), Step("kernel", (copy,), "combine")]
        if not self._is(step, "kernel") or self.device == 0:
            return [step]
        making, launch = self._on_own_copy(step, copy)
        return [*making, launch]

    def skip_initialization(self, step):
        if self.finding["id"] != "overwritten-fill":
            if self._is(step, "advise") and (step.spans[0].mode, step.number) == (PREFER, 0):
                return [] if "remove the advice" in self.finding["advice"] else [step]
            zeroing = Step("host", (replace(self.whole, mode="z"),))
            return [zeroing if self._is(step, "memset") else step]
        is_fill = self._is(step, "memset") or (self._is(step, "kernel") and self.is_fresh)
        return [] if is_fill and not self.is_written else [step]

    def bind_to_gpu(self, step):
        return [replace(step, name="bound") if self._is(step, "allocate") else step]

    def remove_advice(self, step):
        return [] if self._is(step, "advise") else [step]

    def _use(self, step, kind):
        if self._is(step, "prefetch") or self._is(step, "advise"):
            return []
        return [replace(step, name=kind) if self._is(step, "allocate") else step]

    def use_pinned(self, step):
        if self.finding["id"] == "pageable-copy":
            copies = [other for other in self.program.steps if self._is(other, "memcpy")]
            ends = {span.array for copy in copies for span in copy.spans} - {self.array}
            is_end = step.verb == "allocate" and step.spans[0].array in ends
            return [replace(step, name="pinned") if is_end else step]
        return self._use(step, "pinned")

    def use_device(self, step):
        return self._use(step, "device")

    def use_host(self, step):
        return self._use(step, "host")

    def pool(self, step):
        return [replace(step, name="pooled") if self._is(step, "allocate") else step]

    def copy_explicitly(self, step):
        if self.finding["id"] != "gpu-bounce":
            is_scalar = self._is(step, "host") and step.spans[0].size <= 8
            return [replace(step, verb="copy") if is_scalar else step]
        if not self._is(step, "kernel") or self._own(step)[0].mode != "r":
            return [step]
        copy = replace(self.whole, array=f"{self.array}_1")
        making, launch = self._on_own_copy(step, copy)
        writer, reader = Step("gpu", number=1 - self.device), Step("gpu", number=self.device)
        return [*making, writer, Step("memcpy", (copy, self.whole)), reader, launch]

    def hoist(self, step):
        if self._is(step, "free") or (self._is(step, "allocate") and self.has_allocated):
            return []
        return [step]

    def pad(self, step):
        if step.verb != "allocate" or step.spans[0].array not in self.finding["evidence"]:
            return [step]
        size = -(-step.spans[0].size // BLOCK) * BLOCK
        return [replace(step, spans=(replace(step.spans[0], size=size),))]

    def move_step(self, step):
        is_moved = self._is(step, "host") and not self.is_fresh
        return [Step("kernel", step.spans, "moved") if is_moved else step]

    def split_by_gpu(self, step):
        """Each of two GPUs gets its own half, in whole blocks."""
        half = self.whole.size // 2 // BLOCK * BLOCK
        if self._is(step, "prefetch") or self._is(step, "kernel"):
            (span,) = step.spans
            size = self.whole.size - half if self.device else half
            return [replace(step, spans=(replace(span, offset=self.device * half, size=size),))]
        return [step]

    def free_device_memory(self, step):
        if step.verb != "allocate" or step.name != "device":
            return [step]
        return [
            replace(step, spans=(replace(step.spans[0], size=step.spans[0].size - self.bytes),))
        ]

    def applied(self, remedy):
        steps = []
        for step in self.program.steps:
            self.device = step.number if step.verb == "gpu" else self.device
            steps += getattr(self, remedy.replace("-", "_"))(step)
            self.is_fresh = self._is(step, "allocate") or (
                self.is_fresh and not self._is(step, "kernel")
            )
            if self._is(step, "host") and "each time" in self.finding["advice"]:
                self.prefetched = set()
            self.is_written |= self._is(step, "host")
            is_reused = step.name == "pooled" and self.has_allocated
            if self._is(step, "allocate") and not is_reused:
                self.has_allocated, self.prefetched, self.is_written = True, set(), False
        return self.program.with_steps(steps)


def apply(program, finding, *ids):
    for wanted in ids:
        remedy = next(remedy for remedy in finding["remedies"] if remedy["id"] == wanted)
        program = Patch(program, finding, remedy).applied(wanted)
    return program


def first_step(ids):
    """The first remedy, and the one that the advice joins to it with "and"."""
    pair = set(ids[:2])
    is_both_ways = "prefetch-to-host" in pair and all(i.startswith("prefetch-") for i in pair)
    is_completed = ids[:1] == ["keep-on-host"] and pair & {"trim-prefetch", "skip-initialization"}
    return ids[: 2 if is_both_ways or is_completed else 1]
