import json
import shutil
from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest
from lakes import Stored, build_lake, layout, query
from models import LineModel, pdf

import pagemill
from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.lake import Lake
from pagemill.upkeep import forget as forgetting
from pagemill.upkeep.forget import forget
from pagemill.upkeep.maintain import maintain
from pagemill.upkeep.verify import verify

REPORT = "uri = '/archive/report.pdf'"


def every_byte(lake):
    """The contents of all files under a lake, in use or not, as text."""
    filesystem, folder = storage.locate(str(lake))
    return "\n".join(
        str(pq.ParquetFile(filesystem.open(path)).read().to_pylist())
        if path.endswith(".parquet")
        else filesystem.cat_file(path).decode()
        for path in filesystem.find(folder)
    )


def test_a_forgotten_document_is_erased_with_its_earlier_versions_and_stays_out(tmp_path, bucket, local_ray):
    archive, lake, options = tmp_path / "archive", f"{bucket}/lake", {"model": LineModel(), "workers": 1}
    secret = pdf(archive / "informers.pdf", ["first confession"])
    pdf(archive / "minutes.pdf", ["harmless"])
    pagemill.ingest([secret, archive], lake, **options)
    pdf(secret, ["second confession", "and more"])
    pagemill.ingest(archive, lake, **options)
    before = datetime.now(UTC)

    assert forget(lake, "uri IN (SELECT uri FROM words WHERE text = 'confession')").uris == [str(secret)]
    assert query(lake, "SELECT text FROM regions") == [("harmless",)]
    assert "first confession" in every_byte(lake)
    reader = pagemill.connect(lake)
    maintain(lake)
    assert reader.sql("SELECT text FROM regions").fetchall() == [("harmless",)]
    assert not any(word in every_byte(lake) for word in ("confession", "informers"))
    with pytest.raises(PagemillError, match="keeps no snapshot"):
        pagemill.connect(lake, before)

    shutil.copy(secret, archive / "renamed.pdf")
    pdf(secret, ["third confession"])
    assert pagemill.ingest(archive, lake, **options).pages == 0
    assert query(lake, "SELECT parse_filename(uri) FROM documents") == [("minutes.pdf",)]
    assert verify(lake).ok


def test_snapshots_after_an_erasure_are_kept_as_usual(small_lake):
    forget(small_lake, REPORT)
    after = datetime.now(UTC)
    maintain(small_lake)
    build_lake(small_lake, [Stored("/archive/late.pdf", [layout(("text", "late"))])])
    maintain(small_lake)
    assert pagemill.connect(small_lake, after).sql("SELECT count(*) FROM pages").fetchall() == [(2,)]


def test_maintain_finishes_a_forget_that_was_cut_short(small_lake, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(TypeError):
        patched.setattr(forgetting, "purge", None)
        forget(small_lake, REPORT)
    maintain(small_lake)
    assert not any(word in every_byte(small_lake) for word in ("Harbour", "report.pdf", "shelf_mark"))
    assert verify(small_lake, sources=False).ok


def test_orphans_and_pages_that_arrive_late_are_erased_too(small_lake):
    lake = Lake(small_lake)
    (file,) = lake.pages.files().values()
    rows = lake.pages.read(file.path)
    lake.pages.write(rows, file.partition)
    lake.documents.write(lake.documents.read(*lake.documents.files()))
    forget(small_lake, "true")
    lake.pages.change(lambda: ([lake.pages.write(rows, file.partition)], []))
    assert maintain(small_lake).orphans_deleted == 2
    assert not any(word in every_byte(small_lake) for word in ("Harbour", "report.pdf"))


def test_a_copy_under_another_name_is_named_and_keeps_its_pages(cli, tmp_path):
    first, second = tmp_path / "first.pdf", tmp_path / "second.pdf"
    for path in (first, second):
        path.write_text("the same")
    lake = build_lake(tmp_path / "lake", [Stored(str(path), [layout(("text", "kept"))]) for path in (first, second)])
    assert f"1 other document:\n  {second}" in cli("forget", lake, "--where", "uri LIKE '%first.pdf'").stdout
    maintain(lake)
    assert query(lake, "SELECT uri, text FROM regions") == [(str(second), "kept")]


def test_a_dry_run_and_a_wrong_condition_change_nothing(cli, small_lake):
    result = cli("forget", small_lake, "--where", "metadata['year'] = '1907'", "--dry-run", "--json")
    assert json.loads(result.stdout)["uris"] == ["/archive/report.pdf"]
    assert cli("forget", small_lake, "--where", "uri = 'nothing'").stdout == "No document matches.\n"
    for wrong in ("", "nonsense = 1", "uri", "false; DROP VIEW documents", "page = 1"):
        assert cli("forget", small_lake, "--where", wrong).exit_code == 2, wrong
    assert query(small_lake, "SELECT count(*) FROM documents") == [(3,)]
