import hashlib
import json

import pytest
from models import LineModel, pdf
from parcels import bag, packed, write
from sheets import corner, encoded

import pagemill

pytestmark = pytest.mark.usefixtures("local_ray")


def rows(lake, query):
    return pagemill.connect(lake).sql(query).fetchall()


def test_bagged_books_in_containers_become_documents_with_their_pages_in_order(tmp_path):
    leaves = {f"book/leaf{number}.png": encoded(corner(40 + number), "PNG") for number in (10, 2, 1)}
    letter = pdf(tmp_path / "letter.pdf", 2).read_bytes()
    spoilt = bag({"book/1.png": encoded(corner(), "PNG"), "letter.pdf": letter}) | {"data/book/1.png": b"swapped"}
    source = write(tmp_path / "in", {"a.tar.gz": packed("tar.gz", bag(leaves)), "b.zip": packed("zip", spoilt)})
    summary = pagemill.ingest(source, tmp_path / "lake", model=LineModel(), group="folders")

    found = rows(
        tmp_path / "lake", "SELECT uri, status, page_count, error LIKE '%md5 checksum%' FROM documents ORDER BY 1"
    )
    assert found == [
        (f"{source}/a.tar.gz/data/book", "done", 3, None),
        (f"{source}/b.zip/data/book", "failed", None, True),
        (f"{source}/b.zip/data/letter.pdf", "done", 2, None),
    ]
    assert rows(tmp_path / "lake", "SELECT width FROM pages WHERE unit = 'px' ORDER BY page") == [(41,), (42,), (50,)]
    assert (summary.failed, summary.passed_over) == (1, 4)
    assert pagemill.ingest(source, tmp_path / "lake", model=LineModel(), group="folders").documents == 0


def test_manifest_checks_files_and_its_corrections_cost_no_analysis(tmp_path, cli):
    lake, manifest = tmp_path / "lake", tmp_path / "in" / "list.csv"
    good, bad = (hashlib.sha256(pdf(tmp_path / "in" / name, 1).read_bytes()).hexdigest() for name in ("a.pdf", "b.pdf"))
    text = f"Path;SHA256;Mark\na.pdf;{good};007\nb.pdf;{good};008\nc.pdf;;009\n"
    query = "SELECT status, metadata['mark'] FROM documents ORDER BY uri"

    def ingest(text):
        manifest.write_text(text)
        summary = pagemill.ingest([], lake, model=LineModel(), manifest=manifest)
        return summary.pages, summary.failed

    assert ingest(text) == (1, 2)
    assert rows(lake, query) == [("done", "007"), ("failed", "008"), ("failed", "009")]
    assert ingest(text.replace("007", "0070")) == (0, 0)
    assert rows(lake, query)[0] == ("done", "0070")
    assert ingest(text.replace(f"b.pdf;{good}", f"b.pdf;{bad}")) == (1, 0)
    assert rows(lake, query)[1] == ("done", "008")

    result = cli("ingest", tmp_path / "in", "--to", lake, "--manifest", manifest, "--group", "folders", "--json")
    assert json.loads(result.stdout)["pages"] == 0
    manifest.write_text("mark\n007\n")
    assert cli("ingest", "--manifest", manifest, "--to", lake).exit_code == 2
