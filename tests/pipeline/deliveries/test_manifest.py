import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parcels import listed, md5, packed, write

from pagemill.errors import WrongCall

SUM = md5(b"a")
CLEAN = f'path,md5,shelf mark,title\nbox/a.pdf,{SUM},007,"Deeds; wills, ""old"""\nb.pdf,,1e3,\n'
WANTED = {
    "box/a.pdf": (f"md5:{SUM}", {"shelf mark": "007", "title": 'Deeds; wills, "old"'}, None),
    "b.pdf": (None, {"shelf mark": "1e3"}, None),
}


@pytest.fixture
def archive(tmp_path):
    return write(tmp_path / "archive", {"box/a.pdf": b"a", "b.pdf": b"b"})


def described(archive, text, **options):
    found = listed(archive, manifest=write(archive.parent, {"list.csv": text}) / "list.csv", **options)
    return {name: (source.checksum, source.metadata, source.error) for name, source in found.items()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator).replace(f"wills{separator}", "wills,") for separator in (";", "\t", "|", ", ")),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("path,md5,shelf mark", " File Name ,MD-5,SHELF MARK").replace(SUM, SUM.upper()),
        CLEAN.replace("md5", "checksum").replace("box/", ".\\box\\"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Fonds A,,,\nDelivery of 3 May; second part\n\n" + CLEAN,
        CLEAN.replace("\n", ",,\n"),
    ],
)
def test_manifest_means_the_same_however_a_spreadsheet_saved_it(archive, text):
    assert described(archive, text) == WANTED


def test_parquet_values_arrive_as_text(archive):
    columns = {"Path": ["box/a.pdf", "b.pdf"], "mark": ["007", None], "year": [1901.0, None]}
    pq.write_table(pa.table(columns), archive / "list.parquet")
    found = listed(archive, manifest=archive / "list.parquet", roots=[])
    assert {name: source.metadata for name, source in found.items()} == {
        "box/a.pdf": {"mark": "007", "year": "1901"},
        "b.pdf": {},
    }


def test_paths_count_from_the_source_or_the_manifest_or_are_absolute(archive):
    write(archive, {"c, d.pdf": b"c"})
    text = f"path\narchive/box/a.pdf\nc, d.pdf\n{archive}/b.pdf\n"
    assert described(archive, text) == dict.fromkeys(["b.pdf", "c, d.pdf", "box/a.pdf"], (None, {}, None))


def test_unlisted_file_is_taken_as_it_is_and_a_listed_one_that_is_missing_fails(archive):
    found = described(archive, "path,mark\nb.pdf,1\nlost.pdf,2\n")
    assert found["box/a.pdf"] == (None, None, None)
    assert found["lost.pdf"] == (None, {"mark": "2"}, "lost.pdf is listed in the manifest, but is missing.")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b.pdf,1.2E+31,x", "not a whole checksum"),
        ("b.pdf,,x\nb.pdf,,y", "twice"),
        (",,x", "Entry 2 of the manifest has no path"),
    ],
)
def test_faulty_row_is_one_failure(archive, rows, cause):
    found = described(archive, f"path,md5,mark\nbox/a.pdf,,1\n{rows}\n")
    assert [cause in error for *_, error in found.values() if error] == [True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mark,title\n1,2\n", "needs a column"),
        ("path\nKöln.pdf\n".encode("cp1252"), "CSV UTF-8"),
        ("path,Mark,mark\nb.pdf,1,2\n", "two columns are named 'mark'"),
        ('path,title\nb.pdf,"Deeds\nbox/a.pdf,Wills\n', "line 3"),
        ("path,title\nb.pdf,Deeds,wills\n", "line 2.*more cells"),
    ],
)
def test_unusable_manifest_is_refused_with_the_cause(archive, text, cause):
    with pytest.raises(WrongCall, match=cause):
        described(archive, text)


def test_rows_describe_folders_containers_and_what_is_in_them(archive):
    zipped = packed("zip", {"x.pdf": b"x", "book/1.png": b"1", "book/2.png": b"2"})
    write(archive, {"d.zip": zipped})
    text = f"path,md5,fonds,leaf\nbox,,A,\nd.zip,{md5(zipped)},B,\nd.zip/x.pdf,{SUM},C,\nd.zip/book/1.png,,,1r\n"
    assert described(archive, text, group="folders") == {
        "b.pdf": (None, None, None),
        "box/a.pdf": (None, {"fonds": "A"}, None),
        "d.zip/x.pdf": (f"md5:{SUM}", {"fonds": "C"}, None),
        "d.zip/book": (None, {"fonds": "B"}, None),
    }
