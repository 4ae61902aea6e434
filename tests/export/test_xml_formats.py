import hashlib
from urllib.parse import unquote

import pytest
from lakes import Stored, build_lake, layout
from lxml import etree
from PIL import Image

import pagemill
from pagemill.export.run import export

HREF = "{http://www.w3.org/1999/xlink}href"


def elements(path, name):
    return list(etree.parse(path).iter(f"{{*}}{name}"))


def attributes(element, names):
    return [element.get(name) for name in names.split()]


@pytest.mark.parametrize(("form", "files"), [("alto", 7), ("page", 7), ("mets", 11)])
def test_every_file_meets_its_schema(exported, validate, form, files):
    paths = list(exported(form).rglob("*.xml"))
    assert len(paths) == files
    for path in paths:
        validate(path)


def test_alto_counts_the_masters_pixels(exported):
    path = exported("alto", "scan-*.xml")
    assert attributes(elements(path, "Page")[0], "WIDTH HEIGHT ROTATION") == ["1001", "1403", "-91.5"]
    assert attributes(elements(path, "TextBlock")[0], "HPOS VPOS WIDTH HEIGHT") == ["200", "351", "401", "351"]
    assert attributes(elements(path, "String")[0], "CONTENT HPOS WC") == ["Ocr", "200", "0.50"]
    assert elements(path, "Polygon")[1].get("POINTS").endswith("1001,842 1001,1403")
    assert [elements(path, name)[0].text for name in ("fileName", "softwareName")] == ["scan.png", "Pagemill"]


def test_alto_keeps_labels_and_words_in_reading_order(exported):
    path = exported("alto", "report-*_0001.alto.xml")
    labels = {tag.get("ID"): tag.get("LABEL") for tag in elements(path, "LayoutTag")}
    blocks = {block.get("ID"): block for block in elements(path, "PrintSpace")[0]}
    ordered = [blocks[reference.get("REF")] for reference in elements(path, "ElementRef")]
    assert [labels[block.get("TAGREFS")] for block in ordered[1:5]] == ["title", "text", "picture", "caption"]
    lines = [line.xpath("*/@CONTENT") for line in ordered[2].iter("{*}TextLine")]
    assert lines == [["The", "quay", "was"], ["rebuilt", "in", "stone"]]
    assert attributes(elements(path, "Page")[0], "WIDTH HEIGHT") == ["2550", "3300"]


def test_page_xml_has_outlines_text_and_relations(exported):
    scan = exported("page", "scan-*.xml")
    assert attributes(elements(scan, "Page")[0], "imageFilename imageWidth") == ["scan.png", "1001"]
    assert elements(scan, "Coords")[0].get("points") == "200,351 601,351 601,702 200,702"
    assert "structure {type:seal & <wax>;}" in elements(scan, "TextRegion")[1].get("custom")
    assert elements(scan, "ImageRegion")[0].findtext(".//{*}Unicode") == "axis"
    report = exported("page", "report-*_0001.page.xml")
    assert elements(report, "TextRegion")[2].findtext("{*}TextEquiv/{*}Unicode") == "The quay was\nrebuilt in stone"
    assert elements(report, "Relation")[0].xpath("*/@regionRef") == ["r4", "r3"]


def test_markup_and_control_characters_stay_text(exported):
    expected = "</String><script>alert(1)</script> &amp; \"q\" 'a' ]]> ␛[31m ␀ \ufffd বাংলা *b* [l](x)"
    line = elements(exported("alto", "_a & b*_0001.alto.xml"), "TextLine")[0]
    assert " ".join(line.xpath("*/@CONTENT")) == expected
    assert elements(exported("page", "_a & b*_0001.page.xml"), "Unicode")[-1].text == expected
    assert elements(exported("mets", "_a & b*.mets.xml"), "div")[-1].get("LABEL") == expected


def test_images_have_the_size_that_the_xml_states(varied_lake, tmp_path):
    export(varied_lake, "page", tmp_path, where="collection = 'real/1'", images=True, dpi=100)
    sizes = set()
    for path in tmp_path.rglob("*.xml"):
        name, *size = attributes(elements(path, "Page")[0], "imageFilename imageWidth imageHeight")
        assert Image.open(path.with_name(name)).size == tuple(map(int, size))
        sizes.add(tuple(size))
    assert sizes == {("1001", "1403"), ("200", "100")}


def test_mets_checksums_are_those_of_the_files(exported):
    path = exported("mets", "_a & b*.mets.xml")
    files = elements(path, "file")
    assert len(files) == 4
    for file in files:
        data = (path.parent / unquote(file[0].get(HREF).removeprefix("file://"))).read_bytes()
        assert attributes(file, "CHECKSUM SIZE") == [hashlib.sha256(data).hexdigest(), str(len(data))]


def test_mets_has_the_outline_the_catalogue_and_the_failed_pages(exported):
    report = exported("mets", "report-*.mets.xml")
    chapter = elements(report, "structMap")[1][0][0]
    assert chapter.xpath(".//@LABEL") == ["Harbour works", "Costs"]
    assert attributes(elements(report, "area")[1], "FILEID BEGIN") == ["alto2", "r2"]
    assert {note.get("type"): note.text for note in elements(report, "note")}["shelf_mark"] == "007"
    letter = exported("mets", "letter-*.mets.xml")
    assert elements(letter, "structMap")[0].xpath(".//@ORDER") == ["1", "2"]
    assert elements(letter, "eventOutcomeDetailNote")[0].text == "page 2: the image cannot be decoded"


def test_a_folder_of_images_names_each_pages_own_master(tmp_path):
    members = [{"uri": "/box.zip", "entry": f"v1/p{n}.tif", "size": n, "checksum": f"md5:{n}f"} for n in (1, 2)]
    pages, columns = [layout(("text", "a"))] * 2, {"grouped": True, "members": members}
    lake = build_lake(tmp_path / "lake", [Stored("/box.zip/v1", pages, size=(10, 10, "px"), columns=columns)])
    export(lake, "mets", tmp_path / "out", where="page = 2")
    alto, mets = sorted((tmp_path / "out").rglob("*.xml"), key=lambda path: path.suffixes)
    assert elements(alto, "fileName")[0].text == "p2.tif"
    assert attributes(elements(mets, "file")[0], "MIMETYPE CHECKSUMTYPE CHECKSUM") == ["image/tiff", "MD5", "2f"]


def test_the_public_samples_export_as_valid_xml(shared_data, local_ray, validate, tmp_path):
    from models import LineModel

    sources = [shared_data / "files", shared_data / "books" / "dev"]
    pagemill.ingest(sources, tmp_path / "lake", model=LineModel())
    ((done,),) = pagemill.connect(tmp_path / "lake").sql("SELECT count(*) FROM pages WHERE status = 'done'").fetchall()
    for form in ("page", "mets"):
        assert export(tmp_path / "lake", form, tmp_path / "out").pages == done > 200
    for path in (tmp_path / "out").rglob("*.xml"):
        validate(path)
