"""Draw a layout on a picture of its page: tinted regions in reading order, with captions and values tied on."""

import zlib

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pagemill.operators.records import Layout, Pixels

Colour = tuple[int, int, int]

COLOURS: dict[str, Colour] = {
    "text": (37, 99, 235),
    "list_item": (8, 145, 178),
    "title": (190, 18, 60),
    "section_header": (234, 88, 12),
    "caption": (147, 51, 234),
    "footnote": (161, 98, 7),
    "formula": (219, 39, 119),
    "page_header": (100, 116, 139),
    "page_footer": (100, 116, 139),
    "table": (13, 148, 136),
    "picture": (22, 163, 74),
    "marginalia": (101, 163, 13),
    "stamp": (220, 38, 38),
}
LINK_COLOURS = {"caption_of": COLOURS["caption"], "value_of": (219, 39, 119)}
FINE = 2  # Pillow draws without smoothing, so the overlay is drawn this much larger and then reduced
TINT = 30  # of 255
MAX_NAMED = 60  # on a page of more regions than this, names would hide the page, so tags show only numbers


def colour_of(label: str) -> Colour:
    """A label that a trained model brings gets one of the same colours, always the same one."""
    return COLOURS.get(label) or list(COLOURS.values())[zlib.crc32(label.encode()) % len(COLOURS)]


def draw_layout(pixels: Pixels, layout: Layout) -> Image.Image:
    page = Image.fromarray(pixels).convert("RGBA")
    size = np.array(page.size) * FINE
    unit = max(size) / 1000
    overlay = Image.new("RGBA", (int(size[0]), int(size[1])))
    pen = ImageDraw.Draw(overlay)

    outlines = [[tuple(point) for point in np.reshape(region.polygon, (-1, 2)) * size] for region in layout.regions]
    for region, outline in zip(layout.regions, outlines, strict=True):
        pen.polygon(outline, fill=(*colour_of(region.label), TINT))
    for region, outline in zip(layout.regions, outlines, strict=True):
        pen.line(outline + outline[:2], (*colour_of(region.label), 255), max(1, round(1.2 * unit)), joint="curve")

    boxes = np.array([region.box for region in layout.regions]).reshape(-1, 2, 2) * size
    for edge in layout.edges:
        if colour := LINK_COLOURS.get(edge.kind):
            end = boxes[edge.source].mean(axis=0).clip(*boxes[edge.target])
            start = end.clip(*boxes[edge.source])
            pen.line([tuple(start), tuple(end)], colour, max(1, round(1.2 * unit)))
            pen.circle(tuple(end), 2.5 * unit, colour)

    named = len(layout.regions) <= MAX_NAMED
    font = ImageFont.load_default(max(8, (9 if named else 7) * unit))
    for number, (region, box) in enumerate(zip(layout.regions, boxes, strict=True)):
        tag = f"{number} {region.label.replace('_', ' ')}" if named and region.label != "text" else str(number)
        width, height = font.getlength(tag) + 6 * unit, (12 if named else 9) * unit
        # A bare number fits in the gutter; a name goes above its region.
        x, y = (box[0, 0] - width, box[0, 1]) if tag.isdigit() else (box[0, 0], box[0, 1] - height)
        if region.kind in ("picture", "table") and named:  # or inside it, where a caption may be above
            x, y = box[0]
        x, y = np.clip((x, y), 0, size - (width, height))
        pen.rounded_rectangle((x, y, x + width, y + height), 2 * unit, colour_of(region.label))
        pen.text((x + width / 2, y + height / 2), tag, "white", font, anchor="mm")
    return Image.alpha_composite(page, overlay.reduce(FINE)).convert("RGB")
