"""The folders, includes and links that the docs describe."""

import graphlib
import re
from collections import defaultdict

import pytest
from harness import BUILD, ROOT, run
from manual import broken_links, manual_in

ARCHITECTURE = (ROOT / "docs/dev/architecture.md").read_text()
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


def module_of(path):
    """A file and its header are one module."""
    return str(path.relative_to(ROOT).with_suffix(""))


def uses_by_include():
    for source in SOURCES:
        for header in re.findall(r'#include "(.*/.*)\.h"', source.read_text()):
            yield module_of(source), header


def uses_by_symbol():
    """These also show a call through a header that belongs to neither file."""
    # The hooks define malloc, which everything calls.
    modules = {module_of(source) for source in SOURCES if source.parent.name != "hooks"}
    objects = [f"{module}.o" for module in modules if (BUILD / f"obj/{module}.o").exists()]
    symbols = run("nm", "--extern-only", "--portability", "-A", *objects, cwd=BUILD / "obj").stdout
    defined, wanted = defaultdict(list), []
    for module, name, kind in re.findall(r"^(\S+)\.o: (\S+) (\w)", symbols, re.M):
        (wanted if kind == "U" else defined[name]).append((module, name))
    assert defined
    for module, name in wanted:
        yield from ((module, other) for other, _ in defined[name])


def test_no_circle_between_files():
    uses = defaultdict(set)
    for module, other in (*uses_by_include(), *uses_by_symbol()):
        if module != other:
            uses[module].add(other)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" uses ".join(reversed(error.args[1])))


def test_links_in_the_docs_lead_somewhere():
    assert broken_links([*manual_in(ROOT), *ROOT.glob("docs/dev/*.md")]) == []


def test_the_manual_has_at_most_14000_words():
    assert sum(len(page.read_text().split()) for page in manual_in(ROOT)) <= 14_000


def test_the_manual_has_every_finding_and_says_how_each_remedy_is_known():
    page = (ROOT / "docs/problems.md").read_text()
    findings = re.findall(r'T\(\w+, "(.*?)"', (ROOT / "analyze/advice/situation.h").read_text())
    remedies = re.findall(r'R\(\w+, "(.*?)"', (ROOT / "analyze/advice/plan.h").read_text())
    assert findings and set(re.findall(r"^### (.*)", page, re.M)) == set(findings)
    assert set(re.findall(r"^\| `(.*?)` \|.*\| (?:GPU|simulator)", page, re.M)) == set(remedies)
