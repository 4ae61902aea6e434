"""PAGE 2019, one file a page."""

import re
from collections.abc import Iterable, Iterator

from pagemill.export.job import VERSION, Job
from pagemill.export.markup import DECLARATION, XSI, escape, escape_all, numerals, points, timestamp, word_fields
from pagemill.export.page_reader import StoredPage
from pagemill.export.selection import StoredDocument

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"

# Each role's element and type. The label itself goes into `custom`, where Transkribus and eScriptorium keep theirs.
KINDS = {
    "text": ("TextRegion", "paragraph"),
    "list_item": ("TextRegion", "paragraph"),
    "title": ("TextRegion", "heading"),
    "section_header": ("TextRegion", "heading"),
    "caption": ("TextRegion", "caption"),
    "footnote": ("TextRegion", "footnote"),
    "page_header": ("TextRegion", "header"),
    "page_footer": ("TextRegion", "footer"),
    "marginalia": ("TextRegion", "marginalia"),
    "formula": ("MathsRegion", None),
    "table": ("TableRegion", None),
    "picture": ("ImageRegion", None),
    "stamp": ("GraphicRegion", "stamp"),
}
RELATIONS = {"caption_of": "link", "value_of": "link", "continues": "join"}
CUSTOM_SYNTAX = re.compile(r"[{};\\]")


def write(job: Job, documents: Iterable[StoredDocument]) -> None:
    for document in documents:
        for page in job.pages(document):
            image = job.write_image(document, page, document.name)
            text = "".join(
                _page(document, page, job.size_px(page), image.name if image else document.master_name(page))
            )
            job.target.write(f"{document.name}/{document.page_name(page)}.page.xml", text.encode())


def _page(document: StoredDocument, page: StoredPage, size_px: tuple[int, int], image: str) -> Iterator[str]:
    made = timestamp(page.analysed_at)
    orientation = f' orientation="{page.straightening}"' if page.straightening else ""
    yield f"""{DECLARATION}<PcGts xmlns="{NAMESPACE}" {XSI}
 xsi:schemaLocation="{NAMESPACE} {NAMESPACE}/pagecontent.xsd">
<Metadata>
<Creator>Pagemill {VERSION}</Creator>
<Created>{made}</Created>
<LastChange>{made}</LastChange>
<MetadataItem type="processingStep" name="layout analysis" value="{escape(page.model)}" date="{made}"/>
<MetadataItem type="other" name="uri" value="{escape(document.uri)}"/>
<MetadataItem type="other" name="page" value="{page.page}"/>
<MetadataItem type="other" name="text_origin" value="{page.text_origin}"/>
</Metadata>
<Page imageFilename="{escape(image)}" imageWidth="{size_px[0]}" imageHeight="{size_px[1]}"{orientation}>
"""
    if page.labels:
        yield '<ReadingOrder><OrderedGroup id="order">\n'
        yield from (f'<RegionRefIndexed index="{index}" regionRef="r{index}"/>\n' for index in range(len(page.labels)))
        yield "</OrderedGroup></ReadingOrder>\n"
    relations = [
        f'<Relation id="link{index}" type="{RELATIONS[kind]}" custom="{kind}">'
        f'<SourceRegionRef regionRef="r{source}"/><TargetRegionRef regionRef="r{target}"/></Relation>\n'
        for index, (source, _, target, kind, _) in enumerate(page.links)
        if kind in RELATIONS
    ]
    if relations:
        yield from ("<Relations>\n", *relations, "</Relations>\n")
    yield from _regions(page, size_px)
    yield "</Page>\n</PcGts>\n"


def _regions(page: StoredPage, size_px: tuple[int, int]) -> Iterator[str]:
    texts = escape_all(page.values("line_texts"))
    lines = _lines(page, size_px, texts)
    *held, strays = (
        "".join(lines[run]) + _equivalent("\n".join(filter(None, texts[run]))) for run in page.lines_of_regions
    )
    regions = zip(page.labels, page.roles, page.values("region_scores"), page.polygons_px(size_px), held, strict=True)
    for index, (label, role, score, polygon, text) in enumerate(regions):
        element, kind = KINDS.get(role, ("TextRegion", "other"))
        structure = escape(CUSTOM_SYNTAX.sub(lambda found: f"\\u{ord(found[0]):04x}", label))
        coords = f'<Coords points="{points(polygon)}" conf="{score:.3f}"/>\n'
        if text and element != "TextRegion":
            text = f'<TextRegion id="r{index}_text">\n{coords}{text}</TextRegion>\n'
        typed = f' type="{kind}"' if kind else ""
        custom = f"readingOrder {{index:{index};}} structure {{type:{structure};}}"
        yield f'<{element} id="r{index}"{typed} custom="{custom}">\n{coords}{text}</{element}>\n'
    if strays:
        whole = points([[0, 0], [size_px[0], 0], list(size_px), [0, size_px[1]]])
        yield f'<TextRegion id="unplaced" type="other">\n<Coords points="{whole}"/>\n{strays}</TextRegion>\n'


def _lines(page: StoredPage, size_px: tuple[int, int], texts: list[str]) -> list[str]:
    words = [
        f'<Word id="w{index}"><Coords points="{x0},{y0} {x1},{y0} {x1},{y1} {x0},{y1}"/>'
        f"<TextEquiv{conf}><Unicode>{text}</Unicode></TextEquiv></Word>\n"
        for index, x0, y0, x1, y1, text, conf in word_fields(page, page.boxes_px("word_boxes", size_px), "conf")
    ]
    return [
        f'<TextLine id="l{index}">{coords}\n{"".join(words[run])}{_equivalent(text)}</TextLine>\n'
        for index, (coords, run, text) in enumerate(
            zip(_line_coords(page, size_px), page.words_of_lines, texts, strict=True)
        )
    ]


def _line_coords(page: StoredPage, size_px: tuple[int, int]) -> list[str]:
    corners = numerals(page.boxes_px("line_boxes", size_px))
    return [
        f'<Coords points="{x0},{y0} {x1},{y0} {x1},{y1} {x0},{y1}"/>' for x0, y0, x1, y1 in zip(*corners, strict=True)
    ]


def _equivalent(text: str) -> str:
    return f"<TextEquiv><Unicode>{text}</Unicode></TextEquiv>\n" if text else ""
