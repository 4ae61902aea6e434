import json

import networkx
import numpy as np
import polars
import pyarrow.dataset
from piffle.load_iiif import load_iiif_presentation
from PIL import Image
from pycocotools.coco import COCO

import pagemill
from pagemill.export.run import export


def test_coco_masks_lie_on_the_ink_of_its_images(exported):
    coco = COCO(exported("coco", "labels.json"))
    assert len(coco.imgs) == 4  # the others have no source to draw from
    (image,) = (image for image in coco.imgs.values() if "scan" in image["file_name"])
    text, seal, *_ = coco.imgToAnns[image["id"]]
    ink = np.asarray(Image.open(exported("coco") / image["file_name"]).convert("L")) < 128
    assert (coco.annToMask(text) == ink).all()
    assert (text["area"], text["text"]) == (ink.sum(), "Ocr word")
    assert [coco.cats[each["category_id"]]["name"] for each in (text, seal)] == ["text", "seal & <wax>"]


def test_an_empty_coco_loads(varied_lake, tmp_path):
    export(varied_lake, "coco", tmp_path, where="false")
    assert COCO(tmp_path / "labels.json").imgs == {}


def test_iiif_manifests_load_and_point_at_their_images(exported):
    path = exported("iiif", "scan-*.json")
    assert (load_iiif_presentation(str(path), 3).items[0].width, path.parent.parent) == (1001, exported("iiif"))
    (canvas,) = json.loads(path.read_text())["items"]
    painted = canvas["items"][0]["items"][0]["body"]["id"].removeprefix("http://localhost:8000/")
    assert Image.open(exported("iiif") / painted).size == (canvas["width"], canvas["height"])
    text, seal, *_ = canvas["annotations"][0]["items"]
    assert text["target"] == canvas["id"] + "#xywh=200,351,401,351"
    assert [body["value"] for body in text["body"]] == ["Ocr word", "text"]
    assert "1001,842 1001,1403z" in seal["target"]["selector"][0]["value"]


def test_iiif_metadata_is_never_taken_for_html(exported):
    entry = json.loads(exported("iiif", "_a & b*.json").read_text())["metadata"][0]
    assert entry["value"]["none"] == ["<span>&lt;b&gt;v&lt;/b&gt;</span>"]


def test_iiif_can_point_at_an_image_server(varied_lake, tmp_path):
    service = "https://images.example/{stem}_{page:03}"
    assert export(varied_lake, "iiif", tmp_path, where="uri LIKE '%report%'", image_service=service).files == 1
    body = json.loads(next(tmp_path.rglob("*.json")).read_text())["items"][1]["items"][0]["items"][0]["body"]
    assert body["service"][0]["id"] == "https://images.example/report_002"


def test_graphml_has_the_lakes_regions_and_edges(exported, varied_lake):
    graph = networkx.read_graphml(exported("graphml", "report-*"), force_multigraph=True)
    query = "SELECT 'p' || page || 'r' || source, 'p' || target_page || 'r' || target, kind FROM edges WHERE uri = ?"
    edges = pagemill.connect(varied_lake).execute(query, [graph.graph["uri"]]).fetchall()
    assert sorted(graph.edges(data="kind")) == sorted(edges)
    assert ("p1r5", "p2r1", "continues") in edges
    assert len(graph) == 11
    assert [graph.nodes["p1r1"][key] for key in ("label", "text", "x0")] == ["title", "Harbour works", 0.1]
    assert "<script>" in networkx.read_graphml(exported("graphml", "_a & b*")).nodes["p1r0"]["text"]


def test_graphml_has_no_edge_to_a_page_that_was_left_out(varied_lake, tmp_path):
    export(varied_lake, "graphml", tmp_path, where="uri LIKE '%report%' AND page = 2")
    assert sorted(networkx.read_graphml(next(tmp_path.iterdir()))) == ["p2r0", "p2r1", "p2r2", "p2r3"]


def test_parquet_holds_the_rows_of_every_view(exported, varied_lake):
    lake = pagemill.connect(varied_lake)
    for view in ("documents", "pages", "regions", "lines", "words", "edges", "runs"):
        expected = lake.table(view).to_arrow_table()
        rows = pyarrow.dataset.dataset(exported("parquet") / view, partitioning="hive").to_table(expected.column_names)
        assert sorted(map(str, rows.to_pylist())) == sorted(map(str, expected.to_pylist())), view
    words = polars.read_parquet(exported("parquet") / "words")
    assert set(words["collection"]) == {"default", "real/1"}


def test_a_second_parquet_export_replaces_the_first_and_nothing_else(varied_lake, tmp_path):
    export(varied_lake, "parquet", tmp_path)
    (tmp_path / "pages" / "_notes.txt").write_text("mine")
    export(varied_lake, "parquet", tmp_path, where="uri LIKE '%report%' AND page = 2")
    counts = [pyarrow.dataset.dataset(tmp_path / view).count_rows() for view in ("documents", "pages", "regions")]
    assert counts == [1, 1, 4]
    assert (tmp_path / "pages" / "_notes.txt").exists()
