"""Runs the programs of tests/node under um-record, as an unprivileged user."""

import os
import stat
from collections import namedtuple

import pytest
from harness import BUILD, ROOT, SANITIZED, UM_RECORD, run
from simulated import record, scratch_folder

NODE = BUILD / "tests/node"
MIB = 1 << 20
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
Block = namedtuple("Block", "address bytes line")

needs_own_malloc = pytest.mark.skipif(SANITIZED, reason="the sanitizer must own the allocator")


def unprivileged():
    """A launcher. Where nobody may read the build, root gives up its capabilities instead."""
    if os.geteuid() != 0:
        return ()
    if all(path.stat().st_mode & stat.S_IXOTH for path in (UM_RECORD, *UM_RECORD.parents)):
        return ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    return ("setpriv", "--bounding-set=-all", "--inh-caps=-all")


def denying(call):
    return (NODE / "restricted", call)


def record_host(name, *arguments, launcher=(), env=None, **options):
    folder = scratch_folder()
    folder.chmod(0o777)
    launcher = (*unprivileged(), *launcher)
    env = {"SIM_COHERENT": 1} | (env or {})
    return record(NODE / name, *arguments, launcher=launcher, folder=folder, env=env, **options)


def told_blocks(recording):
    lines = (line.split() for line in recording.result.stdout.splitlines())
    return {name: Block(*map(int, numbers)) for name, *numbers in lines}


def marked_line(file, mark):
    """FILE:LINE of the line whose comment is the mark."""
    lines = (ROOT / "tests/node" / file).read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if f"/* {mark} */" in line)
    return f"{file}:{number}"


def skip_unless_kernel_allows(subject):
    lines = run(*unprivileged(), UM_RECORD, "--check", status=None, env=NO_GPU).stdout.splitlines()
    (line,) = (line for line in lines if line.split()[1:2] == [subject])
    if not line.startswith("ok"):
        pytest.skip(f"this machine: {' '.join(line.split())}")
