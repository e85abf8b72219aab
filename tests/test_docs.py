"""The README and the manual: their examples work, and their links lead somewhere."""

import doctest
import re
import shlex
from functools import cache, reduce

import pytest
import typer
from support import ROOT

import agentcf
from agentcf.cli import app
from docs.reference import contents, generate

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def blocks(page, *languages):
    return [text for language, text in FENCED.findall(page.read_text("utf-8")) if language in languages]


def for_pages_with(*languages):
    return pytest.mark.parametrize("page", [each for each in PAGES if blocks(each, *languages)], ids=lambda p: p.name)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [each.partition("#")[::2] for each in found if not each.startswith("https://")]


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@for_pages_with("pycon")
def test_the_examples_give_what_they_show(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted and not failed


@for_pages_with("python")
def test_every_script_is_python_and_uses_names_that_exist(page):
    for script in blocks(page, "python"):
        compile(script, page.name, "exec")
        for name in re.findall(r"(?<!from )\bagentcf\.(\w+(?:\.\w+)*)", script):
            assert reduce(getattr, name.split("."), agentcf)


def test_every_command_that_is_shown_parses():
    text = "\n".join(block for page in PAGES for block in blocks(page, "sh", "console"))
    shown = re.findall(r'^(?:\$ )?(?:\w+=\S+ )*agentcf ((?:"[^"]*"|[^"\n|>#])+)', text, re.M)
    assert len(shown) > 20
    root = typer.main.get_command(app)
    for line in shown:
        command, words = root, shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert not command.make_context(line, words).args


def test_no_link_is_broken():
    def leads_somewhere(page, path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    pages = [*PAGES, *REFERENCE, ROOT / "CHANGELOG.md"]
    assert [(page.name, link) for page in pages for link in links(page) if not leads_somewhere(page, *link)] == []


def test_the_readme_lists_every_page():
    table = prose(PAGES[0]).partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES[1:]) < 20_000


def test_the_files_that_the_architecture_names_exist():
    present = [
        path.as_posix() for folder in ("agentcf", "reader", "tests", "docs") for path in (ROOT / folder).rglob("*.py")
    ]
    named = re.findall(r"`([\w/]+\.py)`", prose(ROOT / "docs/architecture.md"))
    assert named and [name for name in named if not any(path.endswith(f"/{name}") for path in present)] == []


def test_the_reference_is_not_stale():
    assert {page.name: page.read_text("utf-8") for page in REFERENCE} == generate.files(), "Run `make reference`."


def test_the_reference_has_every_name_that_the_package_offers():
    assert [name for name in agentcf.__all__ if f"agentcf.{name}" not in contents.NAMED] == []
