import json
from dataclasses import replace

import pyarrow.dataset
import pymupdf
import pytest
from lakes import Stored, build_lake, layout, query, sample_documents
from models import LineModel
from PIL import Image

import pagemill
from pagemill import storage
from pagemill.cli.export import FORMATS
from pagemill.export import batches, page_reader, parquet, target
from pagemill.export.run import export
from pagemill.lake import files


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_sources_of_one_name_stay_apart_and_inside_the_folder(tmp_path):
    uris = ["/a/x.pdf", "/b/x.pdf", "/a/x.tif", "/a/X.pdf", "/a/...pdf", "/z.zip/..", "/a/..\\..\\e.pdf", "/a/-\n.pdf"]
    uris.append(f"/{'ব' * 80}.pdf")
    lake = build_lake(tmp_path / "lake", [Stored(uri, [layout(("text", "a"))]) for uri in uris])
    export(lake, "mets", tmp_path / "deep" / "out")
    names = contents(tmp_path / "deep")
    assert len({name.lower() for name in names}) == 2 * len(uris)
    assert all(name.startswith("out/") and name.isprintable() and "\\" not in name for name in names)
    assert sum(name.startswith("out/x-") for name in names) == 6


@pytest.mark.parametrize(
    ("where", "pages"),
    [
        ("metadata['shelf_mark'] = '007'", 2),
        ("page = 2 -- the second", 2),
        ("'table' IN labels", 1),
        ("document_status = 'partial'", 1),
        ("(uri, page) IN (SELECT uri, page FROM words WHERE text = 'quay')", 1),
        ("collection = 'none'", 0),
    ],
)
def test_where_chooses_pages(varied_lake, tmp_path, where, pages):
    assert export(varied_lake, "alto", tmp_path, where=where).pages == len(contents(tmp_path)) == pages


def test_pages_scattered_over_files_come_out_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PAGE_GROUP_ROWS", 2)
    monkeypatch.setattr(page_reader, "CACHE_BYTES", 0)
    documents = [Stored(f"/{name}.pdf", [layout(("text", f"{name}{n}")) for n in range(5)]) for name in "abc"]
    copy = replace(documents[0], uri="/copy.pdf", columns={"sha256": documents[0].sha256})
    build_lake(tmp_path / "lake", documents[:2])
    export(build_lake(tmp_path / "lake", [documents[2], copy]), "markdown", tmp_path / "out")
    texts = {name.partition("-")[0]: data.decode().split() for name, data in contents(tmp_path / "out").items()}
    assert texts == {name: [f"{name[0] if name != 'copy' else 'a'}{n}" for n in range(5)] for name in [*"abc", "copy"]}


def test_a_condition_may_name_any_column_of_documents_and_pages(small_lake, tmp_path):
    names = [name for view in ("documents", "pages") for name in pagemill.connect(small_lake).table(view).columns]
    assert export(small_lake, "graphml", tmp_path / "out", where=f"hash({', '.join(names)}) NOTNULL").pages == 3


@pytest.mark.parametrize("form", FORMATS)
def test_an_empty_lake_exports(cli, tmp_path, form):
    result = cli("export", build_lake(tmp_path / "lake", []), "--format", form, "--to", tmp_path / "out")
    assert (result.exit_code, "no pages" in result.stdout) == (0, True)


def test_a_bucket_gets_the_same_files_as_a_folder(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(target, "IN_MEMORY_CHARACTERS", 100)  # so that METS takes the way of a large file
    lake = build_lake(f"{bucket}/lake", sample_documents())
    for to in (tmp_path, f"{bucket}/out"):
        export(lake, "mets", to)
        export(lake, "parquet", to)
    filesystem, path = storage.locate(f"{bucket}/out")
    uploaded = {name.removeprefix(f"{path}/"): filesystem.cat_file(name) for name in filesystem.find(path)}
    assert uploaded.keys() == contents(tmp_path).keys()
    assert all(uploaded[name] == data for name, data in contents(tmp_path).items() if name.endswith(".xml"))
    assert len(uploaded) == 5 + 7


def test_the_summary_accounts_for_what_was_not_written(cli, varied_lake, tmp_path):
    result = cli("export", varied_lake, "--format", "coco", "--to", tmp_path, "--dpi", 20)
    assert result.exit_code == 3
    assert result.stdout.splitlines() == [
        "Exported 4 pages in 5 files",
        "1 document and 1 page failed at ingest, and so have no layout",
        "3 pages could not be drawn from the sources",
    ]
    assert result.stderr.count("no image for /archive/report.pdf") == 1
    assert cli("export", varied_lake, "--format", "coco", "--to", tmp_path, "--no-images").exit_code == 0
    assert len(json.loads((tmp_path / "labels.json").read_text())["images"]) == 7


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--where", "colection = 'a'"], "collection"),
        (["--where", "page ="], "syntax"),
        (["--where", "true; DROP VIEW pages"], "--where"),
        (["--where", "uri::INT = 1"], "convert"),
        (["--where", ""], "--where"),
        (["--base-url", "/srv"], "http"),
        (["--image-service", "https://images.example/{name}"], "{stem}"),
        (["--format", "markdown", "--images"], "images"),
    ],
)
def test_a_wrong_call_gets_a_message_and_writes_nothing(cli, varied_lake, tmp_path, arguments, said):
    result = cli("export", varied_lake, "--format", "iiif", "--to", tmp_path, *arguments)
    assert (result.exit_code, said in result.stderr, contents(tmp_path)) == (2, True, {})


def test_a_target_that_will_not_do_is_named(cli, varied_lake, tmp_path):
    (tmp_path / "file").touch()
    for to in (varied_lake, f"{varied_lake}/pages", tmp_path / "file", tmp_path / "file" / "below"):
        result = cli("export", varied_lake, "--format", "parquet", "--to", to)
        assert result.exit_code in (1, 2)
        assert str(to) in result.stderr


@pytest.mark.parametrize("where", [None, "page <> 3"])
def test_edges_between_pages_are_the_views_whatever_the_batches(tmp_path, monkeypatch, where):
    monkeypatch.setattr(files, "PAGE_GROUP_ROWS", 4)
    monkeypatch.setattr(batches, "BATCH_PAGES", 2)
    monkeypatch.setattr(parquet, "GROUP_BYTES", 0)
    monkeypatch.setattr(parquet, "FILE_BYTES", 0)
    heading, prose = layout(("title", "A")), layout(("text", "b", {"open_start": 1, "open_end": 1}))
    pages = {"a": [heading, prose, heading, prose, prose], "b": [heading, prose, layout(), prose], "c": [prose] * 2}
    lake = build_lake(tmp_path / "lake", [Stored(f"/{name}.pdf", pages[name], f"of {name != 'b'}") for name in pages])

    export(lake, "parquet", tmp_path / "out", where=where)

    kept = f"WHERE {where} AND target_{where}" if where else ""
    expected = query(lake, f"SELECT e.*, collection FROM edges e JOIN documents USING (uri) {kept}")
    rows = pyarrow.dataset.dataset(tmp_path / "out" / "edges", partitioning="hive").to_table().to_pylist()
    assert sorted(tuple(row.values()) for row in rows) == sorted(expected)
    assert {kind for *_, kind, _, _ in expected} == {"next", "continues", "in_section"}


def test_a_condition_that_cannot_spill_gets_the_memory_it_needs(varied_lake, tmp_path):
    greedy = "page = (SELECT len(list(n)) // 6_000_000 FROM range(12_000_000) t(n)) AND uri LIKE '%report%'"
    assert export(varied_lake, "alto", tmp_path, where=greedy).pages == 1


def test_a_scanned_pdf_counts_in_the_pixels_of_its_scan_unless_told_otherwise(local_ray, tmp_path, monkeypatch):
    Image.new("L", (1001, 1403), "grey").save(tmp_path / "scan.jpg")
    with pymupdf.open() as pdf:
        for turn in (0, 90):
            page = pdf.new_page(width=360, height=504)
            page.insert_image(page.rect, filename=tmp_path / "scan.jpg", keep_proportion=False)
            page.set_rotation(turn)
        pdf.new_page(width=72, height=144)
        pdf.save(tmp_path / "a.pdf")
    pagemill.ingest(tmp_path / "a.pdf", tmp_path / "lake", model=LineModel(), workers=1)

    def sizes(**options):
        export(tmp_path / "lake", "coco", tmp_path / "out", **options)
        images = json.loads((tmp_path / "out/labels.json").read_text())["images"]
        declared = [(image["width"], image["height"]) for image in images]
        assert declared == [Image.open(tmp_path / "out" / image["file_name"]).size for image in images]
        return declared

    assert sizes() == [(1001, 1403), (1403, 1001), (300, 600)]
    assert sizes(dpi=72) == [(360, 504), (504, 360), (72, 144)]
    monkeypatch.setattr("pagemill.export.job.MAX_DRAWN_PIXELS", 1001 * 1403 / 100)
    assert sizes()[0] == (100, 140)
