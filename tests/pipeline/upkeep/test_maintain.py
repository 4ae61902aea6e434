import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.compute as pc
import pytest
from lakes import Stored, build_lake, layout, query
from models import LineModel, pdf

import pagemill
from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.lake import Lake
from pagemill.lake.runs import record_run
from pagemill.upkeep import compaction
from pagemill.upkeep.maintain import maintain
from pagemill.upkeep.verify import verify

PARTITION = {"collection": "default", "ingest_date": "2026-01-01"}


def later(**period):
    return datetime.now(UTC) + timedelta(**period)


def nights(place, count, **options):
    for night in range(count):
        pages = [layout(("text", f"night {night} page {page}")) for page in (1, 2)]
        lake = build_lake(place, [Stored(f"/archive/{night}.pdf", pages)], **options)
    return lake


def views(lake):
    return [query(lake, f"FROM {view} ORDER BY ALL") for view in ("documents", "pages", "regions", "words", "runs")]


def unpoint(lake, uri):
    """Take a document's row away and leave its pages, as a replacement does. Returns the row."""
    documents = Lake(lake).documents
    path = next(path for path in documents.files() if uri in documents.read(path)["uri"].to_pylist())
    rows = documents.read(path)
    documents.commit([documents.write(rows.filter(pc.field("uri") != uri))], [path])
    return rows.filter(pc.field("uri") == uri)


def stored_pages(lake):
    return query(lake, "SELECT count(*) FROM stored.pages")[0][0]


@pytest.mark.parametrize("store", ["disk", "s3"])
def test_small_files_become_one_sorted_file_and_the_views_stay(tmp_path, request, store):
    place = request.getfixturevalue("bucket") if store == "s3" else tmp_path
    lake = nights(f"{place}/a lake [1] 100% #", 4)
    before, reader = views(lake), pagemill.connect(lake)
    assert maintain(lake).files_merged == 12
    assert reader.sql("SELECT count(*) FROM words").fetchall() == [(32,)]
    assert maintain(lake, now=later(days=8)).retired_files_deleted == 12
    tables = Lake(lake)
    assert [len(table.files()) for table in tables.tables.values()] == [1, 1, 1]
    keys = tables.pages.read(*tables.pages.files(), ["sha256", "page"])
    assert keys == keys.sort_by([("sha256", "ascending"), ("page", "ascending")])
    assert views(lake) == before
    assert verify(lake, sources=False).ok


def test_collections_and_recent_days_stay_apart_and_old_days_merge_by_month(tmp_path):
    for day, collection in (("01-05", "a/b"), ("01-20", "a/b"), ("01-20", "c"), ("03-01", "c"), ("03-02", "c")):
        document = Stored(f"/{collection}/{day}.pdf", [layout(("text", day))], collection)
        lake = build_lake(tmp_path, [document], when=datetime.fromisoformat(f"2026-{day}T00:00Z"))
    maintain(lake, now=datetime(2026, 3, 3, tzinfo=UTC))
    assert sorted((*file.partition.values(), file.rows) for file in Lake(lake).pages.files().values()) == [
        ("a/b", "2026-01-05", 2),
        ("c", "2026-01-20", 1),
        ("c", "2026-03-01", 1),
        ("c", "2026-03-02", 1),
    ]


def test_snapshots_last_for_the_retention_which_the_lake_remembers(cli, tmp_path):
    lake = nights(tmp_path, 2)
    then = datetime.now(UTC)
    build_lake(lake, [Stored("/archive/late.pdf", [layout(("text", "late"))])])
    assert json.loads(cli("maintain", lake, "--retain", "90d", "--json").stdout)["retention_s"] == 90 * 86_400
    maintain(lake, now=later(days=89))
    assert pagemill.connect(lake, then).sql("SELECT count(*) FROM pages").fetchall() == [(4,)]
    report = maintain(lake, now=later(days=91))
    assert report.retired_files_deleted and report.log_entries_deleted
    with pytest.raises(PagemillError, match="keeps no snapshot"):
        pagemill.connect(lake, then)
    build_lake(lake, [Stored("/archive/last.pdf", [layout(("text", "last"))])])
    assert query(lake, "SELECT count(*) FROM pages") == [(6,)]
    assert cli("maintain", lake, "--retain", "5m").exit_code == 2


def test_only_orphans_a_day_old_are_deleted(small_lake):
    pages = Lake(small_lake).pages
    rows = pages.read(*pages.files())
    old, young = (Path(storage.join(pages.place, pages.write(rows, PARTITION).path)) for _ in range(2))
    foreign = Path(pages.place, "notes.txt")
    foreign.write_text("not ours")
    for path in Path(small_lake).rglob("*"):
        if path != young:
            os.utime(path, (1e9, 1e9))
    assert maintain(small_lake).orphans_deleted == 1
    assert (old.exists(), young.exists(), foreign.exists()) == (False, True, True)
    assert verify(small_lake, sources=False).ok


def test_replaced_pages_go_and_the_checkpoints_of_a_killed_run_stay(tmp_path):
    lake = nights(tmp_path, 3)
    unpoint(lake, "/archive/0.pdf")
    (run_id,) = unpoint(lake, "/archive/2.pdf")["run_id"].to_pylist()
    runs = Lake(lake).runs
    file = next(file for file in runs.files().values() if runs.read(file.path)["run_id"][0].as_py() == run_id)
    record_run(runs, runs.read(file.path).to_pylist()[0] | {"status": "unfinished"}, file)
    assert maintain(lake, now=later(days=29)).pages_dropped == 2
    assert query(lake, "SELECT DISTINCT region_texts[1][:7] FROM stored.pages ORDER BY 1") == [
        ("night 1",),
        ("night 2",),
    ]
    maintain(lake, now=later(days=31))
    assert stored_pages(lake) == 2


@pytest.mark.parametrize("step", ["shown_again", "swap", "make_good"])
def test_pages_that_a_document_comes_back_to_meanwhile_are_not_lost(tmp_path, monkeypatch, step):
    lake = nights(tmp_path, 2)
    before, row, original = views(lake), unpoint(lake, "/archive/0.pdf"), getattr(compaction, step)

    def after_an_ingest(*arguments):
        monkeypatch.undo()
        documents = Lake(lake).documents
        documents.commit([documents.write(row)])
        return original(*arguments)

    monkeypatch.setattr(compaction, step, after_an_ingest)
    maintain(lake)
    assert views(lake) == before


def test_a_corrupt_file_stops_it_with_a_plain_error(cli, tmp_path):
    lake = nights(tmp_path, 2)
    documents = Lake(lake).documents
    path = Path(documents.place, next(iter(documents.files())))
    path.write_bytes(bytes(path.stat().st_size))
    result = cli("maintain", lake)
    assert result.exit_code == 1
    assert "verify" in result.stderr or path.name in result.output


def test_it_is_safe_beside_ingests_queries_and_itself(tmp_path, local_ray):
    archive, lake, done = tmp_path / "archive", nights(tmp_path / "lake", 3), threading.Event()

    def keep_maintaining():
        while not done.wait(0.5):
            assert not maintain(lake).errors

    def keep_asking():
        torn = """SELECT uri FROM documents LEFT JOIN pages USING (uri)
                  GROUP BY uri, page_count HAVING count(page) <> page_count"""
        while not done.wait(0.5):
            assert query(lake, torn) == []

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(work) for work in (keep_maintaining, keep_maintaining, keep_asking)]
        try:
            for night, pages in enumerate((2, 3, 2)):
                pdf(archive / "changing.pdf", pages)
                pdf(archive / f"new{night}.pdf", 1)
                pagemill.ingest(archive, lake, model=LineModel(), workers=1)
        finally:
            done.set()
    assert [other.result() for other in others] == [None] * 3
    maintain(lake)
    assert verify(lake, sources=False).ok
    assert stored_pages(lake) == 6 + 2 + 3
    assert query(lake, "SELECT count(*) FROM runs WHERE status = 'finished'") == [(6,)]
