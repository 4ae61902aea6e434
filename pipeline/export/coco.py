"""COCO: `labels.json`, and the pages under `images/`."""

import json
from collections.abc import Iterable, Iterator
from itertools import count
from tempfile import TemporaryFile
from typing import Any

from pagemill.export.job import VERSION, Job
from pagemill.export.page_reader import StoredPage
from pagemill.export.selection import StoredDocument
from pagemill.operators.records import LABELS


def write(job: Job, documents: Iterable[StoredDocument]) -> None:
    job.target.stream("labels.json", _labels(job, documents))


def _labels(job: Job, documents: Iterable[StoredDocument]) -> Iterator[str]:
    categories = {label: number for number, label in enumerate(LABELS, start=1)}  # the same in every export
    image_ids, annotation_ids = count(1), count(1)
    info = {"description": "Model-labelled page layouts", "version": f"Pagemill {VERSION}"}
    yield f'{{"info": {json.dumps(info)}, "licenses": [], "images": ['
    with TemporaryFile("w+", encoding="utf-8") as held_back:
        separator = ""
        for document in documents:
            for page in job.pages(document):
                if job.write_image(document, page, "images") is None and job.options.images:
                    job.count(-1)  # left out, since a trainer would stop at the missing file
                    continue
                image_id, (width, height) = next(image_ids), job.size_px(page)
                image = {"id": image_id, "file_name": f"images/{document.page_name(page)}.jpg"}
                image |= {"width": width, "height": height, "uri": document.uri, "page": page.page}
                yield (",\n" if image_id > 1 else "\n") + json.dumps(image | {"group": document.name})
                annotations = [
                    {"id": next(annotation_ids), "image_id": image_id, **annotation}
                    for annotation in _annotations(page, (width, height), categories)
                ]
                if annotations:
                    held_back.write(f"{separator}\n{json.dumps(annotations)[1:-1]}")
                    separator = ","
        yield '\n], "annotations": ['
        held_back.seek(0)
        yield from held_back
    listed = [{"id": number, "name": label, "supercategory": "region"} for label, number in categories.items()]
    yield f'\n], "categories": {json.dumps(listed)}}}\n'


def _annotations(page: StoredPage, size_px: tuple[int, int], categories: dict[str, int]) -> Iterator[dict[str, Any]]:
    boxes, polygons = page.boxes_px("region_boxes", size_px).tolist(), page.polygons_px(size_px)
    regions = zip(page.labels, page.values("region_scores"), page.values("region_texts"), boxes, polygons, strict=True)
    for order, (label, score, text, (x0, y0, x1, y1), polygon) in enumerate(regions):
        sides = zip(polygon, polygon[1:] + polygon[:1], strict=True)
        yield {
            "category_id": categories.setdefault(label, len(categories) + 1),
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "segmentation": [[value for corner in polygon for value in corner]],
            "area": abs(sum(ax * by - bx * ay for (ax, ay), (bx, by) in sides)) / 2,
            "iscrowd": 0,
            "score": round(score, 4),
            "order": order,
            "text": text,
        }
