"""A picture of a page's labels beside what a model made of it."""

import numpy as np
from PIL import Image

from pagemill.operators.drawing import draw_layout
from pagemill.operators.records import Layout, Region
from pagemill.training.evaluation import Result


def draw_side_by_side(result: Result, long_side_px: int) -> Image.Image:
    true = (Region(each.label, 1, each.box, tuple(each.outline.ravel().tolist())) for each in result.page.regions)
    with result.page.open() as page:
        pixels = page.render(long_side_px, colour=True)
    return Image.fromarray(
        np.hstack([np.asarray(draw_layout(pixels, layout)) for layout in (Layout(tuple(true)), result.layout)])
    )
