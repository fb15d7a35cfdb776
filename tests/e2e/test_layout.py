"""The folders, includes and links that the docs describe."""

import re

from harness import ROOT

ARCHITECTURE = (ROOT / "docs/architecture.md").read_text()
LAYERS = {
    folder: layer
    for layer, row in enumerate(re.findall(r"^\| (`(?:lib|analyze)/.*?) \|", ARCHITECTURE, re.M))
    for folder in re.findall(r"`(.*?)`", row)
}


def folder_of(path):
    return "/".join(str(path).split("/")[:2])


def test_every_folder_is_described():
    folders = [
        path for top in ("lib", "analyze") for path in (ROOT / top).iterdir() if path.is_dir()
    ]
    assert {str(path.relative_to(ROOT)) for path in folders} == set(LAYERS)


def test_includes_point_one_way():
    for source in (*ROOT.glob("lib/**/*.[ch]"), *ROOT.glob("analyze/**/*.[ch]")):
        own = folder_of(source.relative_to(ROOT))
        for header in re.findall(r'#include "(.*/.*)"', source.read_text()):
            other = folder_of(header)
            assert LAYERS[other] <= LAYERS[own], (source, header)
            assert other == "lib/format" or other.split("/")[0] == own.split("/")[0], (
                source,
                header,
            )


def test_links_in_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (page, anchor)
