"""The README and the manual say what the programs do."""

import re
import subprocess

import pytest

from support.interface import error_codes
from support.programs import ROOT, SERVER

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def page(name):
    return PAGES[ROOT / "docs" / name]


def sources(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


def first_cells(markdown):
    return "\n".join(re.findall(r"^\| (.*?) \|", markdown, re.MULTILINE))


def test_the_readmes_sql_finds_the_public_bucket(session):
    (statement,) = re.findall(r"```sql\n(.*?)```", PAGES[ROOT / "README.md"], re.DOTALL)
    rows = session.query(statement)["rows"]
    assert rows and all(None not in row for row in rows)


def test_the_reference_lists_every_option_and_each_has_its_variable():
    shown = subprocess.run([SERVER, "--help"], capture_output=True, text=True, check=True).stdout
    options = set(re.findall(r"^ +--([a-z-]+)", shown, re.MULTILINE))
    assert options == set(re.findall(r"`--([a-z-]+)", first_cells(page("reference.md"))))
    variables = {"LIVEFIRE_" + option.upper().replace("-", "_") for option in options}
    assert variables == set(re.findall(r"LIVEFIRE_\w+", shown))


def test_the_error_codes_listed_are_those_in_the_source():
    variants = re.findall(
        r"(?:Failure::new|reread)\(\s*Code::(\w+)", sources("crates/*/src/**/*.rs")
    )
    in_source = {re.sub(r"(?<=.)(?=[A-Z])", "_", variant).lower() for variant in variants}
    assert in_source == set(error_codes())


@pytest.mark.parametrize("name", ["security.md", "scoring.md"])
def test_every_test_that_a_page_cites_exists(name):
    cited = re.findall(r"`(test_\w+)`", page(name))
    defined = re.findall(r"def (test_\w+)", sources("tests/**/test_*.py"))
    assert cited and not set(cited) - set(defined)
    for path in re.findall(r"`((?:crates|tests)/\S+)`", page(name)):
        assert (ROOT / path).exists(), path


def test_every_shortcut_names_its_test():
    _, _, *rows = page("scoring.md").split("## Shortcuts")[1].strip().splitlines()
    assert rows and all(re.search(r"\| `test_[^|]+` \|$", row) for row in rows)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", PAGES[path])
    ):
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_file_that_the_architecture_page_names_exists():
    named = re.findall(r"`([\w-]+/[\w/.-]+)`", page("architecture.md"))
    assert len(named) > 30
    assert [
        path
        for path in named
        if not (ROOT / path).exists() and not (ROOT / "crates" / path).exists()
    ] == []
    crates = {path.name for path in (ROOT / "crates").iterdir()}
    assert (
        set(re.findall(r"`(.*)`", first_cells(page("architecture.md").split("## ")[1]))) == crates
    )
