"""Runs programs for the GPU check, and gathers its verdicts and files."""

from __future__ import annotations

import json
import os
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Word = Any  # anything that str() makes a command word of

NOT_AVAILABLE = 77
TIMEOUT_S = 180
ALL_KINDS = "12345678"


@dataclass
class Outcome:
    status: int | None  # None after a timeout
    output: str
    errors: str
    seconds: float
    records: list[Record] = field(default_factory=list)

    @property
    def failure(self) -> str:
        """Empty if the program ended well."""
        if self.status == 0:
            return ""
        ending = "timed out" if self.status is None else f"exit {self.status}"
        return " ".join([f"{ending}:", *self.errors.strip().splitlines()[-1:]])

    def of(self, what: str, **fields: int) -> list[Record]:
        wanted = {"what": what, **fields}.items()
        return [record for record in self.records if wanted <= record.items()]

    def values(self, what: str, **fields: int) -> list[int]:
        return [record["value"] for record in self.of(what, **fields)]


def json_lines(text: str) -> list[Record]:
    """A crash can leave the last line unfinished."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


@dataclass
class Bench:
    build: Path
    folder: Path
    is_simulated: bool
    lines: list[str] = field(default_factory=list)
    failures: int = 0

    @property
    def target(self) -> Path:
        return self.build / ("sim" if self.is_simulated else "cuda")

    def say(self, line: str) -> None:
        self.lines.append(line)
        print(line, flush=True)

    def answer(self, subject: str, text: str, verdict: str = "") -> None:
        self.say(f"{verdict:<8}{subject:<32}{text}")

    def expect(self, subject: str, holds: bool, text: str) -> None:
        self.failures += not holds
        self.answer(subject, text, "ok" if holds else "FAILED")

    def run(self, *command: Word, env: dict[str, str] | None = None) -> Outcome:
        simulator = {"LD_LIBRARY_PATH": str(self.target / "lib")} if self.is_simulated else {}
        start = time.monotonic()
        try:
            result = subprocess.run(
                [str(word) for word in command],
                env={**os.environ, **simulator, **(env or {})},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            return Outcome(None, "", "", TIMEOUT_S)
        except OSError as error:
            return Outcome(127, "", str(error), 0)
        return Outcome(result.returncode, result.stdout, result.stderr, time.monotonic() - start)

    def probe(
        self, program: str, *arguments: Word, stage: str = "context", kinds: str = ALL_KINDS
    ) -> Outcome:
        """Runs a program under the bare CUPTI tool."""
        path = self.folder / ("-".join(map(str, ("probe", program, *arguments, stage, kinds))))
        path.write_text("")
        env = {
            "CUDA_INJECTION64_PATH": str(self.target / "check/libprobe.so"),
            "PROBE_OUTPUT": str(path),
            "PROBE_STAGE": stage,
            "PROBE_KINDS": kinds,
        }
        outcome = self.run(self.target / "check" / program, *arguments, env=env)
        outcome.records = json_lines(path.read_text())
        return outcome

    def record(self, name: str, *command: Word, env: dict[str, str] | None = None) -> Outcome:
        """Runs um-record, whose options may start the command; the logs go to the folder `name`."""
        recorder = (self.build / "bin/um-record", "--quiet", "-o", self.folder / name)
        return self.run(*recorder, *command, env=env)

    def um_report(self, *arguments: Word) -> Outcome:
        return self.run(self.build / "bin/um-report", *arguments)

    def events(self, name: str) -> list[Record]:
        logs = sorted((self.folder / name).glob("*.umlog"))
        dumps = (self.um_report("dump", "--format", "json", log).output for log in logs)
        return json_lines("".join(dumps))

    def report(self, name: str) -> Record:
        """The JSON report, empty if there is none. The text report is kept beside the logs."""
        text = self.um_report(self.folder / name)
        (self.folder / f"{name}.txt").write_text(text.output + text.errors)
        return json.loads(self.um_report("--format", "json", self.folder / name).output or "{}")
