import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pagemill.operators.errors import BadInput
from pagemill.operators.records import Layout, Region
from pagemill.training.evaluation import compare, report
from pagemill.training.labels import LabelledPage, Marked, read_labels

PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="C:\\scans\\Book_001.PNG" imageWidth="200" imageHeight="100">
<TextRegion id="a" type="heading"><Coords points="20,10 100,10 100,50 20,50"/></TextRegion>
<SeparatorRegion id="b"><Coords points="0,0 9,0"/></SeparatorRegion></Page></PcGts>"""
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
<Description><sourceImageInformation><fileName>book_001.png</fileName></sourceImageInformation></Description>
<Tags><OtherTag ID="T" LABEL="section_header"/></Tags><Layout><Page WIDTH="200" HEIGHT="100"><PrintSpace>
<TextBlock TAGREFS="T" HPOS="20" VPOS="10" WIDTH="80" HEIGHT="40"/><TextBlock ID="stray"/>
</PrintSpace></Page></Layout></alto>"""
COCO = {
    "images": [{"id": 1, "file_name": "upload/7/book_001.png", "width": 200, "height": 100}],
    "categories": [{"id": 3, "name": "section_header"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 3, "bbox": ["20", "10", "80", 40], "segmentation": []}],
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("L", (200, 100), 255).save(tmp_path / "images" / "book_001.png")
    return tmp_path


@pytest.mark.parametrize("name, content", [("p.xml", PAGE), ("a.XML", ALTO), ("labels.json", json.dumps(COCO))])
def test_the_three_formats_give_the_same_page(folder, name, content):
    (folder / name).write_text(content, encoding="utf-8-sig")
    (page,) = read_labels(folder / name if name.endswith("json") else folder)
    assert (page.path.name, Path(page.group).name) == ("book_001.png", "book")
    assert [(region.label, region.box) for region in page.regions] == [
        ("section_header", pytest.approx((0.1, 0.1, 0.5, 0.5)))
    ]


def test_coco_numbers_may_be_text_but_a_label_needs_a_name(folder):
    path, image = folder / "labels.json", COCO["images"][0] | {"id": "1", "width": "200", "height": "100"}
    region = COCO["annotations"][0] | {"category_id": "3", "iscrowd": "0"}
    path.write_text(json.dumps(COCO | {"images": [image], "annotations": [region]}))
    (found,) = read_labels(path)[0].regions
    assert (found.label, found.box) == ("section_header", pytest.approx((0.1, 0.1, 0.5, 0.5)))
    path.write_text(json.dumps(COCO | {"categories": [{"id": 3, "name": None}]}))
    with pytest.raises(BadInput, match="label has no name"):
        read_labels(path)


def test_every_broken_file_is_named_at_once(folder):
    (folder / "cut.xml").write_text(PAGE[:150])
    (folder / "lost.xml").write_text(PAGE.replace("Book_001", "other"))
    (folder / "flat.xml").write_text(PAGE.replace(",50", ",10"))
    with pytest.raises(BadInput, match=r"(?s)cut\.xml.*flat\.xml.*no area.*lost\.xml.*is not there"):
        read_labels(folder)


def test_labels_are_read_from_within_their_folder_and_beside_a_macs_hidden_files(folder, monkeypatch):
    (folder / "page").mkdir()
    (folder / "page" / "p.xml").write_text(PAGE)
    (folder / "page" / "._p.xml").write_bytes(b"\0\5\x16\7")
    monkeypatch.chdir(folder / "page")
    assert [page.path.name for page in read_labels(Path())] == ["book_001.png"]
    with pytest.raises(BadInput, match="a folder of PAGE"):
        read_labels(Path("p.xml"))


def test_an_image_that_was_turned_after_labelling_is_named_and_not_scored(cli, folder):
    (folder / "labels.json").write_text(json.dumps(COCO))
    Image.new("L", (100, 200), 255).save(folder / "images" / "book_001.png")
    result = cli("evaluate", folder / "labels.json")
    assert result.exit_code == 1 and "book_001.png: it has been turned" in result.stderr


def square(x, y):
    return (x, y, x + 0.2, y, x + 0.2, y + 0.2, x, y + 0.2)


def scored(domain, true, found):
    page = LabelledPage(Path(), [Marked(label, np.reshape(points, (-1, 2))) for label, points in true], "", domain)
    regions = [Region(label, 0.9, (*points[:2], *points[4:6]), points) for label, points in found]
    return compare(page, Layout(tuple(regions)), ["table", "text"])


def test_scores_by_label_and_domain_and_ignored_areas():
    text, table = ("text", square(0, 0)), ("table", square(0.5, 0.5))
    right = scored("books", [text, ("ignore", square(0.5, 0.5))], [text, table])
    rows = {row["name"]: row for row in report([right, scored("forms", [table], [])])}
    assert [rows[name]["f1"] for name in ("all", "text", "table", "books", "forms")] == [0.667, 1, 0, 1, 0]
    assert rows["all"]["box_map"] == rows["all"]["mask_map"] == 0.5


def test_mask_map_sees_a_wrong_outline_in_a_right_box():
    triangle = (0, 0, 0.02, 0, 0.2, 0.2)
    overall = report([scored("", [("text", square(0, 0))], [("text", triangle)])])[0]
    assert (overall["box_map"], overall["mask_map"]) == (1, 0)


def test_model_that_finds_nothing_scores_nothing():
    assert report([scored("", [("text", square(0, 0))], [])])[0]["box_map"] == 0


def test_alto_table_is_one_region_and_an_article_is_its_blocks(folder):
    block = '<TextBlock HPOS="20" VPOS="60" WIDTH="80" HEIGHT="30"/>'
    composed = (
        f'<ComposedBlock TYPE="{kind}" HPOS="0" VPOS="50" WIDTH="200" HEIGHT="50">' for kind in ("Table", "article")
    )
    blocks = "".join(f"{start}{block * 2}</ComposedBlock>" for start in composed)
    (folder / "a.xml").write_text(ALTO.replace('<TextBlock ID="stray"/>', blocks))
    (page,) = read_labels(folder)
    assert [region.label for region in page.regions] == ["section_header", "table", "text", "text"]
