from datetime import UTC, datetime

import pytest
from lakes import Stored, build_lake, layout, read_with_polars, sample_documents

import pagemill
from pagemill.lake import Lake
from pagemill.lake.table import Conflict
from pagemill.operators.records import Layout


def rows(lake, query, **options):
    return pagemill.connect(lake, **options).sql(query).fetchall()


def test_views_show_documents_pages_and_text(small_lake):
    assert rows(small_lake, "SELECT status, count(*) FROM pages GROUP BY 1 ORDER BY 1") == [("done", 3), ("failed", 1)]
    assert rows(small_lake, "SELECT metadata['shelf_mark'] FROM documents WHERE status = 'done'") == [("007",)]
    where = "WHERE uri LIKE '%report.pdf' AND page = 1 AND region = 2"
    assert rows(small_lake, f"SELECT label, text, len(polygon) FROM regions {where}") == [
        ("text", "The quay was rebuilt in stone", 8)
    ]
    assert rows(small_lake, f"SELECT line, text FROM lines {where}") == [(2, "The quay was"), (3, "rebuilt in stone")]
    assert rows(small_lake, f"SELECT word, text, score FROM words {where} AND line = 3 LIMIT 1") == [
        (7, "rebuilt", None)
    ]


def test_lines_and_words_are_numbered_in_reading_order(tmp_path):
    page = layout(("text", "last words"), ("text", "first\nsecond"))
    lake = build_lake(tmp_path, [Stored("/a.pdf", [Layout(page.regions[::-1], page.text)])])
    assert rows(lake, "SELECT text, line, region FROM words ORDER BY word") == [
        ("first", 0, 0),
        ("second", 1, 0),
        ("last", 2, 1),
        ("words", 2, 1),
    ]


def test_edges_cross_pages(small_lake):
    crossing = "SELECT kind, page, source, target_page, target FROM edges WHERE page <> target_page ORDER BY kind"
    assert rows(small_lake, crossing) == [("continues", 1, 5, 2, 1), ("in_section", 2, 1, 1, 1), ("next", 1, 6, 2, 0)]


def test_order_and_sections_pass_over_a_blank_page_and_paragraphs_do_not(tmp_path):
    first = layout(("section_header", "A"), ("text", "b", {"open_end": 1.0}))
    lake = build_lake(tmp_path, [Stored("/a.pdf", [first, layout(), layout(("text", "c", {"open_start": 1.0}))])])
    crossing = "SELECT kind, page, target_page FROM edges WHERE page <> target_page ORDER BY kind"
    assert rows(lake, crossing) == [("in_section", 3, 1), ("next", 1, 3)]


def test_an_empty_lake_has_every_view(tmp_path):
    Lake(tmp_path, create=True)
    for view in ("documents", "pages", "regions", "lines", "words", "edges", "runs"):
        assert rows(tmp_path, f"FROM {view}") == []


@pytest.mark.parametrize("where", ["disk", "s3"])
def test_any_name_will_do_for_a_lake_and_a_collection(where, tmp_path, request):
    root = request.getfixturevalue("bucket") if where == "s3" else tmp_path
    collection = "Zeitungen 100% 'Ö'/[a]=#?"
    lake = build_lake(f"{root}/it's 100% #1 湖 (a)", [Stored("/a.pdf", [layout(("text", "a"))], collection)])
    assert rows(lake, "SELECT collection, text FROM regions JOIN documents USING (uri)") == [(collection, "a")]
    pages = Lake(lake).pages
    (file,) = pages.files().values()
    assert file.partition["collection"] == collection
    pages.commit([], [file.path])
    assert rows(lake, "FROM pages") == []


@pytest.mark.parametrize("where", ["tmp_path", "bucket"])
def test_polars_reads_the_same_rows(where, request):
    lake = build_lake(
        f"{request.getfixturevalue(where)}/lake",
        [Stored("/b.pdf", [layout(("text", "a"))], "Ö 1/2"), *sample_documents()],
    )
    pages = read_with_polars(f"{lake}/pages")
    assert sorted(pages["region_labels"].explode().drop_nulls()) == [
        r[0] for r in rows(lake, "SELECT label FROM regions ORDER BY 1")
    ]
    assert set(pages["collection"]) == {"Ö 1/2"}
    assert read_with_polars(f"{lake}/documents").height == 4


def test_an_earlier_snapshot_can_be_read(small_lake):
    before = datetime.now(UTC)
    build_lake(small_lake, [Stored("/later.pdf", [layout()])])
    assert rows(small_lake, "SELECT count(*) FROM documents") == [(4,)]
    assert rows(small_lake, "SELECT count(*) FROM documents", as_of=before) == [(3,)]
    with pytest.raises(pagemill.PagemillError, match="no snapshot as old"):
        pagemill.connect(small_lake, as_of="2001-01-01")


def test_a_commit_from_a_stale_snapshot_is_refused(small_lake):
    first, second = Lake(small_lake).runs, Lake(small_lake).runs
    row = first.read(next(iter(first.files())))
    first.commit([first.write(row)])
    with pytest.raises(Conflict):
        second.commit([second.write(row)])
    assert len(second.files()) == 2


def test_an_unknown_format_is_refused(small_lake):
    Lake(small_lake).pages.delta.alter.set_table_properties({"pagemill.format": "2"}, raise_if_not_exists=False)
    with pytest.raises(pagemill.PagemillError, match="lake format 2"):
        pagemill.connect(small_lake)


def test_counting_labels_reads_no_text_and_no_geometry(small_lake):
    ((_, plan),) = rows(small_lake, "EXPLAIN (FORMAT json) SELECT label, count(*) FROM regions GROUP BY label")
    assert "region_labels" in plan
    assert not any(column in plan for column in ("_texts", "_boxes", "_polygons", "_roles"))
