"""Read labelled pages: a COCO file, or a folder of PAGE or ALTO files, as annotation tools export them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np

from pagemill.operators.document import SUFFIXES, open_document
from pagemill.operators.errors import BadInput
from pagemill.operators.records import Box, Floats, Page
from pagemill.training.sample import IGNORE

# What PAGE and ALTO call the regions that Pagemill has a label for. Other names are the collection's own labels.
STANDARD_NAMES = {
    "TextRegion": "text",
    "TextBlock": "text",
    "paragraph": "text",
    "heading": "section_header",
    "header": "page_header",
    "page-number": "page_header",
    "footer": "page_footer",
    "list-label": "list_item",
    "TableRegion": "table",
    "MathsRegion": "formula",
    **dict.fromkeys(["ImageRegion", "GraphicRegion", "ChartRegion", "LineDrawingRegion", "Illustration"], "picture"),
}
NO_REGIONS = ("SeparatorRegion", "NoiseRegion")
PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Marked:
    label: str
    outline: Floats  # (points, 2), as fractions of the page

    @property
    def box(self) -> Box:
        (x0, y0), (x1, y1) = self.outline.min(0).tolist(), self.outline.max(0).tolist()
        return x0, y0, x1, y1


@dataclass(frozen=True)
class LabelledPage:
    path: Path
    regions: list[Marked]
    group: str  # its document
    domain: str = ""
    label_map: dict[str, str] = field(default_factory=dict)  # a model's labels to these; others are not scored
    aspect: float | None = None  # width over height, as the labels state it

    @contextmanager
    def open(self) -> Iterator[Page]:
        with open_document(self.path, str(self.path)) as document:
            yield document.page(1)


class Images:
    """Tools move images about and write their paths in their own ways, so the longest matching tail of a path wins."""

    def __init__(self, folder: Path) -> None:
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        folder = folder.absolute()  # `.` has a name and a parent too
        root = folder.parent if folder.name.lower() in ("annotations", "page", "alto") else folder
        for path in sorted(root.rglob("*")):
            if path.suffix.lower() in SUFFIXES:
                self.by_name[path.name.lower()].append(path)

    def find(self, written: str) -> Path:
        for parts in (PureWindowsPath(written).parts, PureWindowsPath(unquote(written)).parts):
            found = self.by_name.get(parts[-1].lower(), []) if parts else []
            for depth in range(2, len(parts) + 1):
                found = [path for path in found if path.parts[-depth:] == parts[-depth:]] or found
            if len(found) > 1:
                raise ValueError(f"its image {written} could be {found[0]} or {found[1]}")
            if found:
                return found[0]
        raise ValueError(f"its image {written} is not there")


def document_of(path: Path) -> str:
    """Where labels do not say, pages are of one document if their names differ only by a last number."""
    if exported := re.search(r"-([0-9a-f]{16})_\d{4,}$", path.stem):  # Pagemill's name, whatever a tool put before it
        return exported[1]
    return str(path.parent / re.sub(r"[\W_]*(p|page|f)?[\W_]*\d+[rv]?$", "", path.stem))


def marked(label: str, numbers: Any, width: float, height: float) -> Marked:
    if not label:
        raise ValueError("a region's label has no name")
    points = np.array(numbers, np.float32).reshape(-1, 2) / np.array([width, height], np.float32)
    if not np.isfinite(points).all() or len(points) < 3 or (np.ptp(points.clip(0, 1), axis=0) <= 0).any():
        raise ValueError(f"a region labelled {label} has no area on the page")
    return Marked(label, points.clip(0, 1))


def rectangle(x: float, y: float, width: float, height: float) -> list[float]:
    return [x, y, x + width, y, x + width, y + height, x, y + height]


def read_coco(path: Path, problems: list[str]) -> Iterator[LabelledPage]:
    coco = json.loads(path.read_bytes())
    names = {str(category["id"]): (category["name"] or "").strip() for category in coco["categories"]}
    annotations = defaultdict(list)
    for annotation in coco["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)
    images = Images(path.parent)
    for image in coco["images"]:
        with noted(problems, f"{path}, {image['file_name']}"):
            regions, width, height = [], float(image["width"]), float(image["height"])
            for annotation in annotations[str(image["id"])]:
                polygons = annotation.get("segmentation")
                whole = isinstance(polygons, list) and len(polygons) == 1 and len(polygons[0]) >= 6
                ignored = annotation.get("iscrowd") in (1, "1") and isinstance(polygons, list)
                label = IGNORE if ignored else names[str(annotation["category_id"])]
                outline = polygons[0] if whole else rectangle(*map(float, annotation["bbox"]))
                regions.append(marked(label, outline, width, height))
            file = images.find(image["file_name"])
            domain = str(image.get("domain") or image.get("source") or "")
            group, aspect = str(image.get("group") or document_of(file)), width / (height or 1)
            yield LabelledPage(file, regions, group, domain, image.get("label_map") or {}, aspect)


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.replace(",", " ").split()]


def _page_regions(page: ElementTree.Element) -> Iterator[tuple[str, list[float]]]:
    for region in page:
        kind = region.tag.rpartition("}")[2]
        if kind.endswith("Region") and kind not in NO_REGIONS:
            custom = re.search(r"structure\s*\{[^}]*?type:\s*([^;}]+)", region.get("custom", ""))
            name = (custom[1].strip() if custom else region.get("type") if kind == "TextRegion" else None) or kind
            coordinates = region.find("{*}Coords")
            yield name, _numbers("" if coordinates is None else coordinates.get("points", ""))


def _alto_blocks(parent: ElementTree.Element) -> Iterator[tuple[str, ElementTree.Element]]:
    """A composed block is one region if it is a table or a picture. Any other, such as an article, only holds some."""
    for block in parent:
        kind, composed_as = block.tag.rpartition("}")[2], block.get("TYPE", "").lower()
        if kind in ("TextBlock", "Illustration"):
            yield kind, block
        elif kind == "ComposedBlock" and composed_as in ("table", "picture", "stamp"):
            yield composed_as, block
        else:
            yield from _alto_blocks(block)


def _alto_regions(root: ElementTree.Element) -> Iterator[tuple[str, list[float]]]:
    tags = {tag.get("ID"): tag.get("LABEL") for tag in root.findall("{*}Tags/*")}
    for kind, block in _alto_blocks(root):
        shape = block.find("{*}Shape/{*}Polygon")
        name = next(filter(None, map(tags.get, block.get("TAGREFS", "").split())), kind)
        if shape is not None:
            yield name, _numbers(shape.attrib["POINTS"])
        elif "HPOS" in block.attrib:  # eScriptorium keeps stray lines in a block that has no place
            yield name, rectangle(*(float(block.attrib[key]) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT")))


def read_xml(path: Path, images: Images) -> LabelledPage | None:
    """None for other XML, such as the METS file that comes with an export."""
    root = ElementTree.parse(path).getroot()
    kind, page = root.tag.rpartition("}")[2], root.find(".//{*}Page")
    if page is None or kind not in ("PcGts", "alto"):
        return None
    if kind == "PcGts":
        name, sides, regions = page.attrib["imageFilename"], ("imageWidth", "imageHeight"), _page_regions(page)
    else:
        name, sides, regions = root.findtext(".//{*}fileName", "").strip(), ("WIDTH", "HEIGHT"), _alto_regions(root)
    width, height = (float(page.attrib[side]) for side in sides)
    file = images.find(name)
    return LabelledPage(
        file,
        [marked(STANDARD_NAMES.get(label, label), points, width, height) for label, points in regions],
        document_of(file),
        aspect=width / (height or 1),
    )


@contextmanager
def noted(problems: list[str], where: object) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        problems.append(f"{where}: {error} is missing")
    except json.JSONDecodeError as error:
        problems.append(f"{where}: it is not valid JSON: {error}")
    except (OSError, ValueError, TypeError, AttributeError, ElementTree.ParseError) as error:
        problems.append(f"{where}: {error}")


def refuse(problems: list[str]) -> None:
    if problems:
        more = [f"and {len(problems) - PROBLEMS_SHOWN} more"] * (len(problems) > PROBLEMS_SHOWN)
        raise BadInput("\n  ".join(["These labels cannot be read:", *problems[:PROBLEMS_SHOWN], *more]))


def check_images(pages: Sequence[LabelledPage]) -> None:
    """Raises `BadInput`, naming each image that is broken or is not the one that was labelled."""
    problems = []
    for labelled in pages:
        try:
            with labelled.open() as page:
                page.render(64)
                if labelled.aspect and abs(np.log(page.width / page.height / labelled.aspect)) > 0.03:
                    problems.append(f"{labelled.path}: it has been turned or cropped since it was labelled")
        except BadInput as error:
            problems.append(str(error))
    refuse(problems)


def read_labels(path: Path) -> list[LabelledPage]:
    """Raises `BadInput`, naming every broken file, before any work is spent on the rest."""
    pages: list[LabelledPage] = []
    problems: list[str] = []
    if path.is_dir():
        images = Images(path)
        for file in sorted(path.rglob("[!.]*.[xX][mM][lL]")):  # a Mac's archive has a ._NAME for each file
            with noted(problems, file):
                pages += filter(None, [read_xml(file, images)])
    elif path.suffix.lower() != ".xml":
        with noted(problems, path):
            pages += read_coco(path, problems)
    refuse(problems)
    if not pages:
        raise BadInput(f"{path} is not a set of labelled pages. Give a COCO file, or a folder of PAGE or ALTO files.")
    return pages
