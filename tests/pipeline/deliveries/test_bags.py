import pytest
from parcels import bag, listed, md5, packed, write

PAYLOAD = {"a b.pdf": b"a", "100%.pdf": b"b", "gone.pdf": b"c", "mets.xml": b"d"}


@pytest.mark.parametrize("kind", ["folder", "zip", "tar.gz"])
def test_bag_gives_checksums_and_fails_what_is_missing_or_unlisted(kind, tmp_path):
    files = bag(PAYLOAD, "bag/") | {"bag/data/extra.pdf": b"e", "outside.pdf": b"f"}
    del files["bag/data/gone.pdf"]
    root = tmp_path / f"d.{kind}"
    write(root, files) if kind == "folder" else root.write_bytes(packed(kind, files))
    found = listed(root)
    assert {name: source.checksum for name, source in found.items() if not source.error} == {
        "bag/data/a b.pdf": f"md5:{md5(b'a')}",
        "bag/data/100%.pdf": f"md5:{md5(b'b')}",
        "outside.pdf": None,
    }
    assert "missing" in found["bag/data/gone.pdf"].error
    assert "not listed" in found["bag/data/extra.pdf"].error


def test_manifests_may_be_several_escaped_and_in_another_encoding(tmp_path):
    files = {
        "bagit.txt": "BagIt-Version: 1.0\nTag-File-Character-Encoding: ISO-8859-1\n",
        "manifest-md5.txt": "AA data/ü 5%25.pdf\n".encode("latin-1"),
        "manifest-sha1.txt": "bb\t*./data/ü 5%25.pdf".encode("latin-1"),
        "data/u\u0308 5%.pdf": ".",
    }
    assert [source.checksum for source in listed(write(tmp_path, files)).values()] == ["md5:aa sha1:bb"]


@pytest.mark.parametrize(("manifest", "cause"), [("", "no manifest"), ("00 /etc/passwd", "Line 1")])
def test_bag_that_cannot_be_checked_fails_its_documents(manifest, cause, tmp_path):
    found = listed(write(tmp_path, bag({"a.pdf": b"a"}) | {"manifest-md5.txt": manifest}))
    assert cause in found["data/a.pdf"].error


def test_book_that_lacks_a_page_fails_whole(tmp_path):
    write(tmp_path, bag({f"{book}/{page}.tif": b"." for book in "ab" for page in (1, 2, 3)}))
    (tmp_path / "data/a/2.tif").unlink()
    found = listed(tmp_path, group="folders")
    assert sorted(found) == ["data/a", "data/b"] and "2.tif is listed" in found["data/a"].error
    assert [member.checksum for member in found["data/b"].members] == [f"md5:{md5(b'.')}"] * 3


def test_container_in_a_bag_is_checked_before_it_is_opened(tmp_path):
    zipped = packed("zip", {"a.pdf": b"a"})
    found = listed(write(tmp_path, bag({"good.zip": zipped, "bad.zip": b"other"}) | {"data/bad.zip": zipped}))
    assert sorted(found) == ["data/bad.zip", "data/good.zip/a.pdf"]
    assert "fails its md5 checksum" in found["data/bad.zip"].error
