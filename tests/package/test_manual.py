"""The manual as it is installed: its links, the files that it names, and the tutorial."""

import re

import pytest

from harness import BUILD, ROOT
from projects import call, call_far

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix") / "any where"
    call("cmake", "--install", BUILD, "--component", "main", "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def pages(prefix):
    """Each page's text outside its blocks of code."""
    paths = list((prefix / "share/doc/qcc").rglob("*.md"))
    assert len(paths) > 20
    return {path.resolve(): FENCED.sub("", path.read_text()) for path in paths}


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page, text):
    """The file and the anchor of each link and picture."""
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', re.sub(r"`[^`]*`", "", text)):
        name, _, anchor = link.partition("#")
        if "://" not in name:
            yield (page.parent / name).resolve() if name else page, anchor


def test_every_link_resolves(pages):
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page, text in pages.items()
        for target, anchor in links(page, text)
        if not target.exists() or (anchor and anchor not in anchors(pages[target]))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page(prefix, pages):
    readme = (prefix / "share/doc/qcc/README.md").resolve()
    assert set(pages) - {target for target, _ in links(readme, pages[readme])} == {readme}


def test_the_sources_that_it_names_exist(pages):
    # A name with capitals, as in tests/FOLDER/, is a pattern.
    source = r"`((?:codegen|compiler|docs|grammar|ir|passes|runtime|tests|tools)/[a-z0-9_./*]*)[` ]"
    named = {path for text in pages.values() for path in re.findall(source, text)}
    assert len(named) > 50
    assert [path for path in named if not any(ROOT.glob(path.rstrip("/")))] == []


def test_the_tutorial(prefix, tmp_path):
    blocks = FENCED.findall((ROOT / "docs/tutorial.md").read_text())
    script = {"sh": "{}", "c": "cat >main.c <<'END'\n{}END\n", "": ""}
    commands = "".join(script[language].format(text) for language, text in blocks)
    printed = call_far("bash", "-ec", commands, cwd=tmp_path, env={"QCC": str(prefix)})

    def lines(text):
        """Without measurements, which a better quantizer may change."""
        return re.sub(r"\d+\.\d+", "N", text).splitlines()

    shown = [line for language, text in blocks if not language for line in lines(text)]
    assert "That is a 4." in shown
    assert set(shown) - set(lines(printed)) == {"..."}
