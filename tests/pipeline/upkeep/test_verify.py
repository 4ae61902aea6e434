import json
import os
import random
import shutil
from pathlib import Path

import pyarrow.compute as pc
import pytest
from lakes import build_lake, sample_documents
from models import LineModel, pdf

import pagemill
from pagemill import storage
from pagemill.lake import Lake
from pagemill.upkeep.verify import verify

PARTITION = {"collection": "default", "ingest_date": "2026-01-01"}


def kinds(findings):
    return sorted((problem["kind"], Path(problem["place"]).name) for problem in findings.problems)


def only_file(table):
    (path,) = table.files()
    return storage.join(table.place, path)


def test_a_sound_lake_passes_and_orphans_are_only_counted(cli, small_lake):
    pages = Lake(small_lake).pages
    pages.write(pages.read(*pages.files()), PARTITION)
    result = cli("verify", small_lake, "--no-sources", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 0
    assert [report[key] for key in ("ok", "documents", "pages", "orphaned_files")] == [True, 3, 4, 1]


@pytest.mark.parametrize("store", ["disk", "s3"])
def test_a_deleted_file_is_named_with_the_documents_that_it_costs(cli, tmp_path, request, store):
    place = request.getfixturevalue("bucket") if store == "s3" else tmp_path
    lake = build_lake(f"{place}/a lake [1] 100% #", sample_documents())
    assert verify(lake, sources=False).ok
    assert verify(lake, sources=False, quick=True).ok
    storage.remove(file := only_file(Lake(lake).pages))
    result = cli("verify", lake, "--no-sources")
    assert result.exit_code == 3
    assert f"{file}: is missing" in result.stdout
    assert "/archive/report.pdf: 2 of its 2 pages are not in the lake" in result.stdout


@pytest.mark.parametrize("table", ["pages", "documents", "runs"])
def test_one_flipped_bit_anywhere_in_a_file_is_caught(small_lake, table):
    file = Path(only_file(Lake(small_lake).tables[table]))
    sound = file.read_bytes()
    for position in random.Random(table).sample(range(len(sound)), 4):
        file.write_bytes(sound[:position] + bytes([sound[position] ^ 4]) + sound[position + 1 :])
        assert ("file_corrupt", file.name) in kinds(verify(small_lake, sources=False))


def test_the_quick_check_catches_a_truncated_or_overwritten_file(small_lake):
    file = Path(only_file(Lake(small_lake).pages))
    sound = file.read_bytes()
    for damaged in (sound[:-100], bytes(len(sound))):
        file.write_bytes(damaged)
        assert ("file_corrupt", file.name) in kinds(verify(small_lake, sources=False, quick=True))


def test_doubled_rows_are_caught(small_lake):
    lake = Lake(small_lake)
    page = lake.pages.read(*lake.pages.files()).filter(pc.field("status") == "failed")
    lake.pages.commit([lake.pages.write(page, PARTITION)])
    lake.documents.commit([lake.documents.write(lake.documents.read(*lake.documents.files()).slice(0, 1))])
    assert kinds(verify(small_lake, sources=False)) == [
        ("document_doubled", "report.pdf"),
        ("pages_doubled", "letter.tif"),
    ]


def test_without_a_backup_a_damaged_file_is_dropped_and_its_pages_are_redone(cli, tmp_path, local_ray):
    source, lake = pdf(tmp_path / "a.pdf", 2), tmp_path / "lake"
    pagemill.ingest(source, lake, model=LineModel(), workers=1)
    Path(only_file(Lake(lake).pages)).write_text("overwritten")
    assert "Dropped 1 file" in cli("verify", lake, "--drop-damaged").stderr
    assert pagemill.ingest(source, lake, model=LineModel(), workers=1).pages == 2
    assert verify(lake).ok


def test_sources_are_reconciled_with_the_documents(tmp_path, local_ray):
    archive, lake = tmp_path / "archive", tmp_path / "lake"
    for name in ("changed", "gone", "redelivered", "rotten", "touched", "vanished"):
        pdf(archive / f"{name}.pdf", 1)
    (archive / "broken.pdf").write_text("not a PDF")
    pagemill.ingest(archive, lake, model=LineModel())
    (archive / "vanished.pdf").unlink()
    (archive / "redelivered.pdf").write_text("a corrupt redelivery")
    pagemill.ingest(archive, lake, model=LineModel())
    findings = verify(lake, checksums=True)
    assert (findings.problems, findings.missing_documents, findings.failed_documents) == ([], 1, 2)

    pdf(archive / "new.pdf", 1)
    pdf(archive / "changed.pdf", 2)
    (archive / "gone.pdf").unlink()
    os.utime(archive / "touched.pdf", (1, 1))
    rotten = archive / "rotten.pdf"
    before = rotten.stat()
    rotten.write_bytes(rotten.read_bytes()[::-1])
    os.utime(rotten, ns=(before.st_atime_ns, before.st_mtime_ns))
    expected = [("not_ingested", "new.pdf"), ("source_changed", "changed.pdf"), ("source_gone", "gone.pdf")]
    assert kinds(verify(lake)) == expected
    assert kinds(verify(lake, checksums=True)) == sorted([*expected, ("source_corrupt", "rotten.pdf")])

    shutil.rmtree(archive)
    assert verify(lake).problem_counts == {"source_gone": 6}
