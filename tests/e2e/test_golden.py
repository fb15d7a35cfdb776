"""The whole report of each scene stays as it is. GOLDEN=update writes the files again."""

import os

import pytest
from harness import ROOT, text_report
from scenes import SCENES, saved


@pytest.mark.parametrize("name, suffix", [("text", "txt"), ("json", "json")])
@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.__name__)
def test_the_report_is_the_golden_one(scene, name, suffix, tmp_path):
    golden = ROOT / f"tests/golden/{scene.__name__}.{suffix}"
    written = text_report("--format", name, saved(scene(), tmp_path))
    if os.environ.get("GOLDEN") == "update":
        golden.write_text(written)
    assert written == golden.read_text()
