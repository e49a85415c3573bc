"""The manual's links lead somewhere, and its page of keys is the models'."""

import re
from pathlib import Path

from wattmark.study.key_reference import key_reference
from wattmark.study.schema import config_schema

REPOSITORY = Path(__file__).resolve().parents[1]
DOCS = REPOSITORY / "docs"
PAGES = [*REPOSITORY.glob("*.md"), *DOCS.glob("*.md"), REPOSITORY / "results/README.md"]
SOURCE_FOLDERS = ["benchmarks", "envs", "examples", "profiles", "rules", "scripts", "studies", "tests"]
SOURCE_SUFFIXES = {".py", ".smk", ".yaml", ".toml", ".c", ".h", ".typ", ".html", ".def", ".txt"}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r'(?:\]\(|src=")([^)"]+)', re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def leads_somewhere(start, link):
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_and_anchor_exists():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert len(found) > 100
    assert [(page.name, link) for page, link in found if not leads_somewhere(page, link)] == []
    assert not leads_somewhere(DOCS / "README.md", "method.md#no-such-heading")


def test_every_page_that_the_source_names_exists():
    files = [REPOSITORY / name for name in ("Makefile", "Snakefile", "config.yaml", "pyproject.toml")]
    for folder in SOURCE_FOLDERS:
        files += [file for file in (REPOSITORY / folder).rglob("*") if file.suffix in SOURCE_SUFFIXES]
    pattern = r"\bdocs/[\w-]+\.md(?:#[\w-]+)?"
    named = {(f.name, page) for f in files for page in re.findall(pattern, f.read_text(errors="replace"))}
    assert named
    assert [each for each in named if not leads_somewhere(REPOSITORY / "README.md", each[1])] == []


def test_the_index_lists_every_page():
    listed = {link.partition("#")[0] for link in links(DOCS / "README.md")}
    assert {page.name for page in DOCS.glob("*.md")} - listed == {"README.md"}


def test_the_page_of_keys_is_current():
    remedy = "Run: python -m wattmark.study.key_reference > docs/configuration.md"
    assert (DOCS / "configuration.md").read_text() == key_reference(), remedy


def test_the_page_of_keys_has_every_key_of_the_schema():
    schema = config_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", ())}
    assert keys == set(re.findall(r"^\| `(\w+)` ", key_reference(), re.M))
