"""An event that the codecs or the queues could not hold stops the build."""

import shutil

import pytest
from harness import ROOT, run

NOTE, MARK = "#define UM_FIELDS_note(F)", "#define UM_FIELDS_mark(F)"
LAST_EVENT = "E(97, SAMPLES, RESIDENCY, residency)"


def fields(count, kind="uint64_t", coding="PLAIN"):
    return "".join(f" F({kind}, added{i}, {coding})" for i in range(count))


def compile_with(folder, line, addition):
    events = folder / "lib/format/events.h"
    shutil.copytree(ROOT / "lib/format", events.parent)
    events.write_text(events.read_text().replace(line, line + addition))
    sources = [ROOT / "lib/record" / name for name in ("meta.c", "queue.c")]
    flags = ("-fsyntax-only", "-D_GNU_SOURCE", "-I", folder, "-I", ROOT)
    return run("cc", *flags, *sources, status=None)


def test_a_field_within_the_limits(tmp_path):
    assert compile_with(tmp_path, NOTE, fields(1, "struct um_text", "TEXT")).returncode == 0


@pytest.mark.parametrize(
    ("line", "addition", "complaint"),
    [
        (NOTE, fields(2, "struct um_text", "TEXT"), "too many text fields"),
        (MARK, fields(1, "struct um_text", "TEXT"), "only META events"),
        (MARK, fields(20, "uint8_t"), "too many fields"),
        (MARK, fields(32), "too large for the queues"),
        (LAST_EVENT, f" E(45, HOST, X, x)\n#define UM_FIELDS_x(F){fields(1)}", "drop priority"),
    ],
)
def test_a_field_or_event_past_them(tmp_path, line, addition, complaint):
    assert complaint in compile_with(tmp_path, line, addition).stderr
