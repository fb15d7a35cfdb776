"""Reads the HTML report's data and its page."""

import json
import re

from export_runs import export
from harness import report
from views import flat

PAGE_BYTES_MAX = 5_000_000


def data_of(*arguments, **options):
    """Also checks the page's size, and that its timeline and tables give the report's totals."""
    page = export("html", *arguments, **options)
    assert len(page) < PAGE_BYTES_MAX
    data = json.loads(re.search(rb'application/json">(.*?)</script>', page, re.S)[1])
    totals = flat(report(*arguments)["totals"])
    assert dict(zip(data["metricNames"], data["totals"], strict=True)) == totals
    for metric in ("htod_bytes", "dtoh_bytes", "gpu_stall_ns", "cpu_faults"):
        assert (metric in data["series"]) == (totals[metric] is not None)
    for metric, amounts in data["series"].items():
        assert sum(amounts) == totals[metric], metric
        index = data["metricNames"].index(metric)
        for table in ("allocations", "kernels", "stacks"):
            assert sum(row["metrics"][index] or 0 for row in data[table]) == totals[metric]
    if "loop" in data and data["rankCount"] == 1:
        bins = data["loop"]["bins"]
        assert sum(each["steps"] for each in bins) == data["loop"]["count"]
        for metric in bins[0]["amounts"]:
            assert sum(each["amounts"][metric] for each in bins) == totals[metric], metric
    return data


def first_cells(page, section):
    return [text.strip() for text in page.locator(f"#{section} td:first-child").all_inner_texts()]


def pixels_of(canvas, colour):
    return canvas.evaluate(
        """(canvas, name) => {
            const wanted = parseInt(colour(name).trim().slice(1), 16);
            const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
            pen.drawImage(canvas, 0, 0);
            const {data} = pen.getImageData(0, 0, canvas.width, canvas.height);
            let count = 0;
            for (let i = 0; i < data.length; i += 4)
                count += (data[i] << 16 | data[i + 1] << 8 | data[i + 2]) === wanted;
            return count;
        }""",
        colour,
    )
