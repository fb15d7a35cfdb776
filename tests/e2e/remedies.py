"""Does to a Program what a remedy says, and no more, as someone who follows it blindly would."""

import re
from dataclasses import replace

from logs import KIB, MIB
from programs import ACCESSED_BY, BLOCK, HOST, PAGE, PREFER, READ_MOSTLY, Span, Step

FIRST_USE = ("demand-migration", "gpu-first-touch")
UNITS = {"KiB": KIB, "MiB": MIB}


def call(verb, span, device=0, mode="u"):
    return Step(verb, (replace(span, mode=mode),), number=device)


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
        self.prefetched, self.moved = set(), []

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
        if not self._is(step, "kernel") or self.finding["id"] not in FIRST_USE:
            return self._is(step, "kernel")
        if f" in {step.name} (" not in self.finding["evidence"]:
            return False
        is_again = {*self._own(step)} <= self.prefetched
        self.prefetched |= {*self._own(step)}
        return not (
            is_again and re.search("at the first use|that first uses it", self.finding["advice"])
        )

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
        return [*(call("prefetch", part, HOST) for part in self._printed("Prefetch.*Host")), step]

    def prefetch_in_tiles(self, step):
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
        (part,), (span,) = self.parts, step.spans
        end = part.offset + part.size
        rest = (replace(span, size=part.offset), replace(span, offset=end, size=span.size - end))
        return [replace(step, spans=(kept,)) for kept in rest if kept.size > 0]

    def move_prefetch(self, step):
        if self._is(step, "prefetch"):
            self.moved.append(step)
            return []
        if not self._is(step, "kernel"):
            return [step]
        steps, self.moved = [*self.moved, step], []
        return steps

    def _keep(self, step, parts, home, user):
        if not self._is(step, "allocate"):
            return [step]
        advice = ((home, PREFER), (user, ACCESSED_BY))
        return [step, *(call("advise", part, *how) for part in parts for how in advice)]

    def keep_on_host(self, step):
        return self._keep(step, self._printed("PreferredLocation"), HOST, 0)

    def keep_on_gpu(self, step):
        is_between_gpus = self.finding["id"] == "gpu-bounce"
        return self._keep(step, self.parts, 0, 1 if is_between_gpus else HOST)

    def read_mostly(self, step):
        if self._is(step, "kernel") and self.is_fresh:
            return [call("advise", self.whole, 0, READ_MOSTLY), step]
        return [step]

    def remove_advice(self, step):
        return [] if self._is(step, "advise") else [step]

    def _use(self, step, kind):
        if self._is(step, "prefetch") or self._is(step, "advise"):
            return []
        return [replace(step, name=kind) if self._is(step, "allocate") else step]

    def use_pinned(self, step):
        return self._use(step, "pinned")

    def use_device(self, step):
        return self._use(step, "device")

    def use_host(self, step):
        return self._use(step, "host")

    def pool(self, step):
        return [replace(step, name="pooled") if self._is(step, "allocate") else step]

    def copy_explicitly(self, step):
        is_read = self._is(step, "host") and step.spans[0].mode == "r"
        return [replace(step, verb="copy") if is_read else step]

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
            if self._is(step, "allocate"):
                self.has_allocated, self.prefetched = True, set()
        return self.program.with_steps(steps)


def apply(program, finding, *ids):
    for wanted in ids:
        remedy = next(remedy for remedy in finding["remedies"] if remedy["id"] == wanted)
        program = Patch(program, finding, remedy).applied(wanted)
    return program
