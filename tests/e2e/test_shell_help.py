"""Completion and the man pages offer exactly the options that --help does."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run
from making import first_on_path

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
each_command = pytest.mark.parametrize("command", ("um-record", "um-report"))
needs_groff = pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def help_of(command):
    return run(BUILD / "bin" / command, "--help").stdout


def completions(line, cwd=None, preamble=""):
    """What bash offers for a Tab at the end of the line."""
    words = [word for word in re.split(r" |(=)", line) if word] + [""] * line.endswith(" ")
    script = f"""
        {preamble}
        source {ROOT}/lib/package/completion.bash
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        read -r _ _ function _ < <(complete -p {words[0]})
        $function {words[0]}
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    output = run("bash", "-c", script, env=first_on_path(BUILD / "bin"), cwd=cwd).stdout
    return set(output.splitlines()) - {""}


@each_command
def test_completion_offers_every_option(command):
    assert completions(f"{command} --") == options_in(help_of(command))


def test_completion_offers_every_format_dimension_and_command():
    text = " ".join(help_of("um-report").replace("(default)", "").split())
    for option, end in (("--format F", "-o,"), ("--by DIM[,DIM...]", "--allocation")):
        listed = text.split(f" {option} ")[1].split(end)[0].replace(",", " ").split()
        assert completions(f"um-report {option.split()[0]} ") == set(listed)
    for command in re.findall(r"um-report ([a-z]+) ", text):
        assert command in completions(f"um-report {command[:2]}")


@pytest.mark.parametrize(
    "line, expected",
    [
        ("um-report --by region,ke", {"region,kernel"}),
        ("um-report --format=js", {"json"}),
        ("um-report --sort htod", {"htod_bytes", "htod_count"}),
        ("um-report diff --fail-above cpu", {"cpu_faults="}),
        ("um-report --top ", set()),
        ("um-report --sysroot ", {"my logs"}),
        ("um-report --strict ", {"my logs", "run.umlog"}),
        ("um-report -o r", {"run.umlog"}),
        ("um-record -o ", {"my logs"}),
        ("um-record --output=", {"my logs"}),
        ("um-record --cupti r", {"run.umlog"}),
        ("um-record --quiet um-rec", {"um-record"}),
        ("um-record --ranks=0 -o logs -- um-rec", {"um-record"}),
        ("um-record --max-size 1G ./app r", {"run.umlog"}),
        ("um-record ./app --q", set()),
    ],
)
def test_completion_of_values(line, expected, tmp_path):
    (tmp_path / "my logs").mkdir()
    (tmp_path / "run.umlog").touch()
    assert completions(line, tmp_path) == expected


@pytest.mark.skipif(not BASH_COMPLETION.exists(), reason="bash-completion is not installed")
def test_the_recorded_program_gets_its_own_completion():
    line = "um-record -o logs um-report --str"
    assert completions(line, preamble=f"source {BASH_COMPLETION}") == {"--strict"}


def rendered(page):
    return run("groff", "-t", "-man", "-Tascii", "-P-cbou", "-ww", "-rHY=0", "-rLL=78n", page)


@needs_groff
@each_command
def test_the_man_page_renders_without_warnings_and_has_the_options_of_help(command):
    page = rendered(ROOT / f"docs/man/{command}.1")
    assert page.stderr == ""
    # An option's entry starts at the left margin of its section.
    entries = re.findall(r"^ {7}((?:-[\w-]+[,;]? ?)+)", page.stdout, re.MULTILINE)
    assert options_in(" ".join(entries)) == options_in(help_of(command))
