"""Compiles all the code that advice can print, which tests/advice/snippets.c lists."""

import functools
import re
from collections import defaultdict

from harness import run
from programs import ADVICE_PROGRAMS

KOKKOS = "/usr/include/trilinos"
C, CXX = ("gcc", "-x", "c", "-std=gnu11"), ("g++", "-x", "c++", "-std=c++17")
# Code for an unknown language has to suit both.
COMPILERS = {"c": [C], "c++": [CXX], "unknown": [C, CXX], "kokkos": [(*CXX, f"-isystem{KOKKOS}")]}


@functools.cache
def printed():
    """By (dialect, CUDA version); version 0 is "not known"."""
    found = defaultdict(list)
    text = run(ADVICE_PROGRAMS / "snippets").stdout
    for dialect, major, code in re.findall(r"^@ (\S+) (\d+)\n([^@]*)", text, re.M):
        found[dialect, int(major)].append(code)
    return dict(found)


def source_of(dialect, codes):
    head = "#include <cuda_runtime.h>\n#include <stdlib.h>\n"
    data = "double *ptr, size_t bytes"
    if dialect == "kokkos":
        head, data = head + "#include <Kokkos_Core.hpp>\n", "Kokkos::View<double *> view"
    functions = (
        f"void snippet{n}({data}, int device, cudaStream_t stream) {{\n{code}}}\n"
        for n, code in enumerate(codes)
    )
    return head + "".join(functions)


def assert_compile(dialect, major, includes):
    codes = printed()[dialect, major] + printed()[dialect, 0]
    for compiler in COMPILERS[dialect]:
        flags = ("-fsyntax-only", "-Wall", "-Werror", *includes, "-")
        run(*compiler, *flags, input=source_of(dialect, codes))
