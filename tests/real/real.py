"""Finds the libraries that `make test-real` has fetched."""

import os
from pathlib import Path

from harness import ROOT

REAL = ROOT / os.environ.get("REAL", ".deps/real")
RELEASES = ("12.1", "12.6", "12.8", "13.1", "13.5")


def includes(release):
    return [f"-isystem{path}" for path in sorted(REAL.glob(f"cuda-{release}/nvidia/*/include"))]


def file_of(release, pattern) -> Path:
    (path,) = REAL.glob(f"cuda-{release}/nvidia/*/{pattern}")
    return path
