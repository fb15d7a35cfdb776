"""The folders, includes and links that the docs describe."""

import re

from harness import ROOT

ARCHITECTURE = (ROOT / "docs/architecture.md").read_text()
ROWS = re.findall(r"^\| (`(?:lib|analyze)/.*?) \|", ARCHITECTURE, re.M)
FOLDERS = [row.strip("`") for row in ROWS]
SOURCES = [*ROOT.glob("lib/**/*.[ch]"), *ROOT.glob("analyze/**/*.[ch]")]


def folder_of(path):
    return max((folder for folder in FOLDERS if str(path).startswith(folder + "/")), key=len)


def includes():
    """(file, its folder, the header's folder) for each include of one of our headers."""
    for source in SOURCES:
        for header in re.findall(r'#include "(.*/.*)"', source.read_text()):
            yield source, folder_of(source.relative_to(ROOT)), folder_of(header)


def test_every_folder_has_a_row_of_its_own():
    folders = {*ROOT.glob("lib/*/"), *(source.parent for source in SOURCES)}
    assert sorted(str(path.relative_to(ROOT)) for path in folders) == sorted(FOLDERS)


def test_includes_point_one_way():
    for source, own, other in includes():
        assert FOLDERS.index(other) <= FOLDERS.index(own), (source, other)
        assert other == "lib/format" or other.split("/")[0] == own.split("/")[0], (source, other)


def test_sources_know_nothing_of_each_other():
    for source, own, other in includes():
        if own.startswith("lib/sources/") and other.startswith("lib/sources/"):
            assert own == other, (source, other)


def test_links_in_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (page, anchor)
