# ruff: noqa: F403, F405
from pathlib import Path

from spack.package import *


class Umprof(MakefilePackage):
    """A profiler for CUDA Unified Memory: which array moved, why, and what to change."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("cuda", default=True, description="Build the collector as well as the analyzer")
    variant("mpi", default=False, description="Build um-report-mpi")

    depends_on("c", type="build")
    depends_on("elfutils")
    depends_on("libarchive")
    depends_on("libiberty@2.35:+pic")
    depends_on("nettle@3")
    depends_on("sqlite")
    depends_on("zlib-api")
    depends_on("cuda@12.1:", when="+cuda")
    depends_on("mpi", when="+mpi")

    @property
    def settings(self) -> "list[str]":
        mpicc = self.spec["mpi"].mpicc if self.spec.satisfies("+mpi") else ""
        settings = [f"PREFIX={self.prefix}", f"MPICC={mpicc}"]
        if self.spec.satisfies("+cuda"):
            settings.append(f"CUDA_HOME={self.spec['cuda'].prefix}")
        return settings

    @property
    def build_targets(self) -> "list[str]":
        return ["all" if self.spec.satisfies("+cuda") else "analyzer", *self.settings]

    @property
    def install_targets(self) -> "list[str]":
        return ["install" if self.spec.satisfies("+cuda") else "install-analyzer", *self.settings]
