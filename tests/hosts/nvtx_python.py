"""Annotations through PyPI's nvtx package."""

import nvtx


@nvtx.annotate("decorated", color="blue")
def function():
    with nvtx.annotate("größe", domain="library"):
        nvtx.mark("here")


function()
nvtx.end_range(nvtx.start_range("started"))
nvtx.push_range("pushed")
nvtx.pop_range()
