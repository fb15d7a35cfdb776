"""Runs make as a user would, free of the settings of the make that runs the tests."""

import os
import re
import shutil

from harness import BUILD, ROOT, run

CUDA_VARIABLES = (
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "NVHPC_ROOT",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
)
NO_CUDA_HINTS = dict.fromkeys(CUDA_VARIABLES, "")
MAKE_VARIABLES = (
    "BUILD",
    "SANITIZE",
    "SIM",
    "PREFIX",
    "DESTDIR",
    "MFLAGS",
    "MAKEOVERRIDES",
    "NVCC",
)
VERSION = re.search(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]


def make(folder, *arguments, **options):
    unset = (f"--unset={name}" for name in MAKE_VARIABLES)
    return run(
        "env", *unset, shutil.which("make"), "-C", folder, *arguments, timeout=900, **options
    )


def make_here(*arguments, **options):
    """In the checkout, with the build that is under test."""
    return make(ROOT, f"BUILD={os.environ.get('BUILD', BUILD)}", *arguments, **options)


def make_variables(folder, *names, **options):
    rule = "values: ; @printf '%s\\n' " + " ".join(f"'$({name})'" for name in names)
    return make(folder, "-s", "--eval", rule, "values", **options).stdout.splitlines()


def source_copy(folder):
    """The sources, without the checkout's build and .deps."""
    shutil.copy(ROOT / "Makefile", folder)
    for name in ("lib", "analyze", "tests", "workloads"):
        (folder / name).symlink_to(ROOT / name)
    return folder


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)


def first_on_path(folder):
    return {"PATH": f"{folder}:{os.environ['PATH']}"}
