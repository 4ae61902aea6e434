"""ALTO 4.4, one file a page."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from pagemill.export.job import VERSION, Job, Written
from pagemill.export.markup import DECLARATION, XSI, escape, numerals, points, timestamp, word_fields
from pagemill.export.page_reader import StoredPage
from pagemill.export.selection import StoredDocument

NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
SCHEMA = "http://www.loc.gov/standards/alto/v4/alto-4-4.xsd"
GRAPHICS = ("picture", "stamp")


def write(job: Job, documents: Iterable[StoredDocument]) -> None:
    for document in documents:
        for page in job.pages(document):
            image = job.write_image(document, page, document.name)
            write_page(job, document, page, image)


def write_page(job: Job, document: StoredDocument, page: StoredPage, image: Written | None) -> Written:
    name = f"{document.page_name(page)}.alto.xml"
    data = "".join(
        _alto(document, page, job.size_px(page), image.name if image else document.master_name(page))
    ).encode()
    job.target.write(f"{document.name}/{name}", data)
    return Written(name, data)


def _alto(document: StoredDocument, page: StoredPage, size_px: tuple[int, int], image: str) -> Iterator[str]:
    yield f"""{DECLARATION}<alto xmlns="{NAMESPACE}" {XSI}
 xsi:schemaLocation="{NAMESPACE} {SCHEMA}" SCHEMAVERSION="4.4">
<Description>
<MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation>
<fileName>{escape(image)}</fileName>
<fileIdentifier fileIdentifierLocation="sha256">{document.sha256}</fileIdentifier>
<documentIdentifier documentIdentifierLocation="uri">{escape(document.uri)}</documentIdentifier>
</sourceImageInformation>
<Processing ID="analysis">
<processingCategory>contentGeneration</processingCategory>
<processingDateTime>{timestamp(page.analysed_at)}</processingDateTime>
<processingStepDescription>layout analysis</processingStepDescription>
<processingStepSettings>model: {escape(page.model)}; text: {page.text_origin}</processingStepSettings>
<processingSoftware><softwareName>Pagemill</softwareName><softwareVersion>{VERSION}</softwareVersion></processingSoftware>
</Processing>
</Description>
"""
    tags = {label: f"tag{index}" for index, label in enumerate(dict.fromkeys(page.labels))}
    if tags:
        yield "<Tags>\n"
        yield from (f'<LayoutTag ID="{tag}" LABEL="{escape(label)}"/>\n' for label, tag in tags.items())
        yield '</Tags>\n<ReadingOrder><OrderedGroup ID="order">\n'
        yield from (f'<ElementRef ID="order{index}" REF="r{index}"/>\n' for index in range(len(page.labels)))
        yield "</OrderedGroup></ReadingOrder>\n"
    size = f'WIDTH="{size_px[0]}" HEIGHT="{size_px[1]}"'
    rotation = f' ROTATION="{page.straightening}"' if page.straightening else ""
    yield f'<Layout>\n<Page ID="page{page.page}" PHYSICAL_IMG_NR="{page.page}" {size}{rotation}'
    yield f' PROCESSINGREFS="analysis">\n<PrintSpace HPOS="0" VPOS="0" {size}>\n'
    yield from _blocks(page, size_px, tags)
    yield "</PrintSpace>\n</Page>\n</Layout>\n</alto>\n"


def _blocks(page: StoredPage, size_px: tuple[int, int], tags: dict[str, str]) -> Iterator[str]:
    lines, places = _lines(page, size_px), _places(page, "region_boxes", size_px)
    *held, strays = ("".join(lines[run]) for run in page.lines_of_regions)
    regions = zip(page.labels, page.roles, places, page.polygons_px(size_px), held, strict=True)
    for index, (label, role, place, polygon, text) in enumerate(regions):
        block = f'ID="r{index}" TAGREFS="{tags[label]}" {place}'
        shape = f'<Shape><Polygon POINTS="{points(polygon)}"/></Shape>\n'
        if role in GRAPHICS and not text:
            yield f'<Illustration {block} TYPE="{role}">\n{shape}</Illustration>\n'
        elif role in GRAPHICS or role == "table":
            yield f'<ComposedBlock {block} TYPE="{role}">\n{shape}'
            yield f'<Illustration ID="r{index}_image" {place}/>\n' if role in GRAPHICS else ""
            yield f'<TextBlock ID="r{index}_text" {place}>\n{text}</TextBlock>\n' if text else ""
            yield "</ComposedBlock>\n"
        else:
            yield f"<TextBlock {block}>\n{shape}{text}</TextBlock>\n"
    if strays:
        yield f'<TextBlock ID="unplaced">\n{strays}</TextBlock>\n'


def _lines(page: StoredPage, size_px: tuple[int, int]) -> list[str]:
    words = [
        f'<String ID="w{index}" HPOS="{x}" VPOS="{y}" WIDTH="{width}" HEIGHT="{height}" CONTENT="{text}"{wc}/>'
        for index, x, y, width, height, text, wc in word_fields(page, _extents(page, "word_boxes", size_px), "WC")
    ]
    lines = []
    places, texts = _places(page, "line_boxes", size_px), page.values("line_texts")
    for index, (place, run, text) in enumerate(zip(places, page.words_of_lines, texts, strict=True)):
        # The schema wants a String even in a line that has not been read.
        strings = "<SP/>\n".join(words[run]) or f'<String {place} CONTENT="{escape(text)}"/>'
        lines.append(f'<TextLine ID="l{index}" {place}>\n{strings}\n</TextLine>\n')
    return lines


def _places(page: StoredPage, column: str, size_px: tuple[int, int]) -> list[str]:
    extents = zip(*numerals(_extents(page, column, size_px)), strict=True)
    return [f'HPOS="{x}" VPOS="{y}" WIDTH="{width}" HEIGHT="{height}"' for x, y, width, height in extents]


def _extents(page: StoredPage, column: str, size_px: tuple[int, int]) -> NDArray[np.int64]:
    boxes = page.boxes_px(column, size_px)
    boxes[:, 2:] -= boxes[:, :2]
    return boxes
