from parcels import listed, packed, write

from pagemill import storage

BOOK = ["cover.png", "P1.tif", "p2.TIF", "p2a.jpg", "p10.tif"]


def pages(source):
    return [(member.entry or member.uri).rpartition("/")[2] for member in source.members]


def test_images_of_a_folder_are_one_document_in_natural_order(tmp_path):
    files = {f"book/{name}": b"." for name in [*BOOK, "._p2.tif", "letter.pdf", "p1 loose/1.png", "notes.txt"]}
    found = listed(write(tmp_path, files | {"d.zip": packed("zip", files)}), group="folders")
    names = ["book", "book/letter.pdf", "book/p1 loose"]
    assert sorted(found) == names + [f"d.zip/{name}" for name in names]
    assert pages(found["book"]) == pages(found["d.zip/book"]) == BOOK


def test_folder_in_a_bucket_stays_whole_around_its_subfolders(bucket):
    for name in ("1.png", "2/1.png", "3.png"):
        storage.write_bytes(f"{bucket}/book/{name}", b".")
    assert pages(listed(bucket, group="folders")["book"]) == ["1.png", "3.png"]


def test_version_changes_with_any_page(tmp_path):
    changes = [{"book/1.png": b"."}, {}, {"book/2.png": b"."}, {"book/1.png": b".."}]
    versions = [listed(write(tmp_path, change), group="folders")["book"].tag for change in changes]
    assert versions[0] == versions[1] and len(set(versions)) == 3


def test_image_named_as_a_source_does_not_stand_in_for_its_folder(tmp_path):
    write(tmp_path, {"book/1.png": b".", "book/2.png": b"."})
    assert list(listed(tmp_path, group="folders", roots=[tmp_path / "book/1.png"])) == ["book/1.png"]
