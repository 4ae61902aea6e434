"""A model's own labels are stored as they are, and treated as their roles."""

from dataclasses import replace

import pytest
from lakes import build_lake, query, sample_documents
from lxml import etree

import pagemill
from pagemill.export.run import export
from pagemill.queries import named_query, run_query

NAMES = {
    "page_header": "Kolumnentitel",
    "title": "Titel",
    "section_header": "Ueberschrift",
    "text": "Absatz",
    "picture": "Bild",
    "table": "Tabelle",
}
PAGEMILLS = {name: label for label, name in NAMES.items()}


def renamed(page):
    regions = (replace(each, label=NAMES.get(each.label, each.label), role=each.label) for each in page.regions)
    return replace(page, regions=tuple(regions))


@pytest.fixture(scope="module")
def lakes(tmp_path_factory):
    """One report with Pagemill's labels, and the same with a collection's own."""
    folder, report = tmp_path_factory.mktemp("roles"), sample_documents()[0]
    own = replace(report, pages=list(map(renamed, report.pages)))
    return build_lake(folder / "plain", [report]), build_lake(folder / "own", [own])


def test_regions_show_both_and_a_label_that_is_its_own_role_is_stored_once(lakes):
    heading = "SELECT label, role FROM regions WHERE text = 'Costs'"
    assert [query(lake, heading) for lake in lakes] == [[("section_header",) * 2], [("Ueberschrift", "section_header")]]
    assert [query(lake, "SELECT count(region_roles) FROM stored.pages") for lake in lakes] == [[(0,)], [(2,)]]


def test_pages_are_linked_alike(lakes):
    plain, own = (query(lake, "FROM edges WHERE page <> target_page ORDER BY ALL") for lake in lakes)
    assert own == plain
    assert {edge[5] for edge in own} == {"next", "continues", "in_section"}


@pytest.mark.parametrize("name", ["area", "columns", "figures", "outline"])
def test_named_queries_answer_alike(lakes, name):
    plain, own = (run_query(pagemill.connect(lake), named_query(name), {}, optional=True).fetchall() for lake in lakes)
    assert [tuple(PAGEMILLS.get(cell, cell) for cell in row) for row in own] == plain != []


def exported(lake, form, folder, pattern, **options):
    export(lake, form, folder, **options)
    return sorted(folder.rglob(pattern))


def test_markdown_is_the_same(lakes, tmp_path):
    plain, own = (exported(lake, "markdown", tmp_path / lake[-3:], "*.md", body_only=True)[0] for lake in lakes)
    assert own.read_text() == plain.read_text()
    assert "until the first frost.\n\n## Costs" in own.read_text()


@pytest.mark.parametrize("form", ["alto", "page", "mets"])
def test_xml_has_the_same_elements_and_types_and_keeps_the_names(lakes, form, tmp_path):
    def structure(paths):
        return [(each.tag, each.get("type") or each.get("TYPE")) for path in paths for each in etree.parse(path).iter()]

    plain, own = (exported(lake, form, tmp_path / lake[-3:], "*.xml") for lake in lakes)
    assert structure(own) == structure(plain) != []
    assert any("Ueberschrift" in path.read_text() for path in own)
