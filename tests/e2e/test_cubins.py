"""The cubin reader, on what the real nvcc writes. tests/real has CUDA 12 and a whole library."""

import os
import shutil
import struct
from pathlib import Path

import pytest
from cubins import ARCHITECTURES, assert_sizes_are_read, read_cubins
from harness import BUILD, run

NVCC = shutil.which(
    "nvcc", path=f"{Path(os.environ.get('CUDA_HOME', '')) / 'bin'}"
) or shutil.which("nvcc")
pytestmark = pytest.mark.skipif(not NVCC, reason="nvcc is not installed")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sizes_equal_sizeof(architecture, tmp_path):
    if architecture not in run(NVCC, "--list-gpu-code").stdout.split():
        pytest.skip(f"this nvcc is too old for {architecture}")
    assert_sizes_are_read(NVCC, architecture, tmp_path)


def test_a_layout_that_does_not_add_up_is_not_believed(tmp_path):
    cubin = assert_sizes_are_read(NVCC, "sm_80", tmp_path, "-G")
    image = cubin.read_bytes()

    def entry(ordinal, offset, size, attribute=0x17):
        return struct.pack("<BBHIHHI", 4, attribute, 12, 0, ordinal, offset, size << 18 | 0x1F000)

    assert image.count(entry(0, 0, 504)) == 1
    for wrong in (entry(0, 0, 512), entry(1, 0, 504), entry(0, 8, 504), entry(0, 0, 504, 0x7E)):
        cubin.write_bytes(image.replace(entry(0, 0, 504), wrong))
        assert [name for name, layout in read_cubins(cubin) if layout is None] == ["functor"]
    cubin.write_bytes(image[: len(image) // 2])
    run(BUILD / "tests/cubins/list", cubin, status=1)
