"""IIIF Presentation 3: one manifest a document, with each region as an annotation of its page's canvas."""

import html
import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from pagemill.export.job import Job
from pagemill.export.markup import points
from pagemill.export.page_reader import StoredPage
from pagemill.export.selection import StoredDocument, stem_of

CONTEXT = "http://iiif.io/api/presentation/3/context.json"
PLACEHOLDERS = ("stem", "page_stem", "page", "sha256", "collection")

Json = dict[str, Any]


def write(job: Job, documents: Iterable[StoredDocument]) -> None:
    for document in documents:
        job.target.stream(f"{document.name}/{document.name}.manifest.json", _manifest(job, document))


def _manifest(job: Job, document: StoredDocument) -> Iterator[str]:
    folder = f"{job.options.base_url.rstrip('/')}/{quote(document.name)}"
    entries = [*document.metadata.items(), ("Collection", document.collection), ("SHA-256", document.sha256)]
    head = {
        "@context": CONTEXT,
        "id": f"{folder}/{quote(document.name)}.manifest.json",
        "type": "Manifest",
        "label": {"none": [document.metadata.get("title") or document.file_name]},
        "metadata": [{"label": {"none": [key]}, "value": {"none": [_plain(value or "")]}} for key, value in entries],
    }
    yield json.dumps(head, ensure_ascii=False).removesuffix("}") + ', "items": ['
    for index, page in enumerate(job.pages(document)):
        yield (",\n" if index else "\n") + json.dumps(_canvas(job, document, page, folder), ensure_ascii=False)
    yield "\n]}\n"


def _plain(value: str) -> str:
    """Viewers take a metadata value with tags for HTML, so give them HTML that shows just that text."""
    return f"<span>{html.escape(value)}</span>" if "<" in value else value


def _canvas(job: Job, document: StoredDocument, page: StoredPage, folder: str) -> Json:
    canvas, (width, height) = f"{folder}/canvas/{page.page}", job.size_px(page)
    paintings = []
    if image := _image(job, document, page, folder):
        body = {**image, "type": "Image", "format": "image/jpeg", "width": width, "height": height}
        paintings.append(
            {"id": f"{canvas}/image", "type": "Annotation", "motivation": "painting", "body": body, "target": canvas}
        )
    regions = _regions(page, canvas, (width, height))
    return {
        "id": canvas,
        "type": "Canvas",
        "label": {"none": [str(page.page)]},
        "width": width,
        "height": height,
        "items": [{"id": f"{canvas}/images", "type": "AnnotationPage", "items": paintings}],
        "annotations": [{"id": f"{canvas}/regions", "type": "AnnotationPage", "items": regions}],
    }


def _image(job: Job, document: StoredDocument, page: StoredPage, folder: str) -> Json | None:
    if template := job.options.image_service:
        texts = {"stem": document.stem, "page_stem": stem_of(document.master_name(page))}
        texts |= {"sha256": document.sha256, "collection": document.collection}
        service = template.format(page=page.page, **{key: quote(text, safe="") for key, text in texts.items()})
        return {
            "id": f"{service}/full/max/0/default.jpg",
            "service": [{"id": service, "type": "ImageService3", "profile": "level1"}],
        }
    image = job.write_image(document, page, document.name)
    return {"id": f"{folder}/{quote(image.name)}"} if image else None


def _regions(page: StoredPage, canvas: str, size_px: tuple[int, int]) -> list[Json]:
    annotations = []
    boxes, polygons = page.boxes_px("region_boxes", size_px).tolist(), page.polygons_px(size_px)
    for index, (label, text) in enumerate(zip(page.labels, page.values("region_texts"), strict=True)):
        (x0, y0, x1, y1), polygon = boxes[index], polygons[index]
        place = f"xywh={x0},{y0},{x1 - x0},{y1 - y0}"
        target: str | Json = f"{canvas}#{place}"
        if sorted(polygon) != [[x0, y0], [x0, y1], [x1, y0], [x1, y1]]:
            svg = f'<svg xmlns="http://www.w3.org/2000/svg"><path d="M{points(polygon)}z"/></svg>'
            selectors = [{"type": "SvgSelector", "value": svg}, {"type": "FragmentSelector", "value": place}]
            target = {"type": "SpecificResource", "source": canvas, "selector": selectors}
        tag = {"type": "TextualBody", "value": label, "format": "text/plain", "purpose": "tagging"}
        annotations.append(
            {
                "id": f"{canvas}/regions/{index}",
                "type": "Annotation",
                "motivation": ["supplementing", "tagging"] if text else "tagging",
                "body": [{"type": "TextualBody", "value": text, "format": "text/plain"}, tag] if text else tag,
                "target": target,
            }
        )
    return annotations
