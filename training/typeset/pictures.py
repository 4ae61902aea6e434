"""Pictures: charts and diagrams drawn here, and photographs and woodcuts from the stock."""

import math
from itertools import pairwise

import cv2
import numpy as np

from pagemill.operators.records import Pixels
from pagemill.training.images import clouds, fitted, resized, trimmed
from pagemill.training.typeset.flow import Flow
from pagemill.training.typeset.fonts import pen_for
from pagemill.training.typeset.sheet import Sheet, natural_width, spell, words_that_fit


class Drawing:
    def __init__(self, flow: Flow, width: int, height: int) -> None:
        self.rng, self.prose = flow.rng, flow.prose
        rng = self.rng
        self.sheet = Sheet(width, height, rng.choice([255] * 6 + [rng.randint(215, 248)]))
        self.em = min(flow.em * rng.uniform(0.6, 1.0), height / 9, width / 12)
        self.family = flow.style.sans
        self.greys = [rng.randint(20, 215) for _ in range(8)]

    def label(self, texts: list[str], x: float, y: float, anchor: float, width: float, style: str = "regular") -> None:
        words = spell(pen_for(self.family, self.em, style), texts, self.prose.language.spaced)
        words = words[: words_that_fit(words, width)]
        self.sheet.write(words, x - natural_width(words) * anchor, y - self.em / 2, self.em, -1)

    def legend(self, x: float, y: float, step: tuple[float, float], count: int) -> None:
        for at in range(count):
            left, top = x + at * step[0], y + at * step[1]
            self.sheet.fill((left, top - self.em * 0.35, left + self.em * 0.7, top + self.em * 0.35), self.greys[at])
            self.label(self.prose.phrase(2), left + self.em, top, 0, self.em * 4)

    def chart(self) -> None:
        rng, sheet, em = self.rng, self.sheet, self.em
        kind = rng.choice(["bars", "bars", "bars", "rows", "rows", "lines", "lines", "curves", "dots"])
        series, count = rng.choice([1, 1, 2, 3]), rng.randint(3, 11)
        left, top = sheet.width * rng.uniform(0.2, 0.35) if kind == "rows" else em * 4, em * rng.choice([1, 3])
        right, bottom = sheet.width - em, sheet.height - em * rng.choice([2, 4])
        if top > em and rng.random() < 0.6:
            self.label(self.prose.phrase(5), sheet.width / 2, em, 0.5, sheet.width * 0.8, "bold")
        if bottom < sheet.height - em * 3:
            self.legend(sheet.width / 2 - series * em * 3, sheet.height - em, (em * 6, 0), series)
        grid, step, ticks = rng.choice([None, 200, 225]), rng.choice([0.1, 1, 5, 20, 100]), rng.randint(3, 7)
        count = min(count, max(int((bottom - top) / em / 1.3), 2)) if kind == "rows" else count
        slot = ((bottom - top) if kind == "rows" else (right - left)) / count
        for tick in range(0 if kind == "rows" else ticks + 1):
            y = bottom - (bottom - top) * tick / ticks
            self.label([f"{tick * step:g}"], left - em / 2, y, 1, left)
            if grid:
                sheet.rule((left, y, right, y), grey=grid)
        for at in range(count):
            if kind == "rows":
                self.label(self.prose.phrase(rng.randint(1, 4)), left - em / 2, top + slot * (at + 0.5), 1, left - em)
            elif slot > em * 2.5 or at % 2:
                text = self.prose.phrase(1) if slot > em * 5 else [str(2005 + at)]
                self.label(text, left + slot * (at + 0.5), bottom + em, 0.5, slot)
        for one in range(series):
            self._series(kind, (left, top, right, bottom), count, one, series)
        for edge in rng.choice(
            [[(left, top, right, bottom)], [(left, top, left, bottom), (left, bottom, right, bottom)], []]
        ):
            sheet.rule(edge, grey=rng.choice([0, 120]))

    def _series(self, kind: str, plot: tuple[float, float, float, float], count: int, one: int, series: int) -> None:
        rng, sheet, grey = self.rng, self.sheet, self.greys[one]
        left, top, right, bottom = plot
        if kind in ("bars", "rows"):
            slot = ((bottom - top) if kind == "rows" else (right - left)) / count
            thick, numbered = slot * 0.65 / series, rng.random() < 0.5
            for at in range(count):
                start, value = slot * (at + 0.17) + one * thick, rng.uniform(0.04, 0.9)
                if kind == "rows":
                    x, y = left + value * (right - left) + self.em, top + start + thick / 2
                    sheet.fill((left, top + start, x - self.em, top + start + thick), grey)
                else:
                    x, y = left + start + thick / 2, bottom - value * (bottom - top) - self.em
                    sheet.fill((left + start, y + self.em, left + start + thick, bottom), grey)
                if numbered and thick > self.em:
                    self.label([f"{value:.0%}"], x, y, 0.4, 100)
            return
        points = count if kind == "lines" else rng.randint(20, 90)
        walk = np.cumsum([rng.gauss(0.2, 1) for _ in range(points)])
        if kind == "curves" and rng.random() < 0.5:
            walk = np.sin(np.linspace(rng.uniform(-2, 2), rng.uniform(2.5, 9), points))
        down = bottom - (walk - walk.min()) / (np.ptp(walk) + 0.1) * (bottom - top) * rng.uniform(0.4, 1)
        path = np.stack([np.linspace(left + self.em, right - self.em, points), down], 1).astype(np.int32)
        if kind != "dots":
            cv2.polylines(sheet.image, [path], False, grey // 2, rng.randint(1, 3), cv2.LINE_AA)
        for point in path.tolist() if kind != "curves" else []:
            cv2.circle(sheet.image, point, max(round(self.em / 5), 1), grey // 2, -1, cv2.LINE_AA)

    def pie(self) -> None:
        rng, sheet = self.rng, self.sheet
        radius = round(min(sheet.width * 0.3, sheet.height / 2 - self.em * 1.5))
        x, y = round(sheet.width * 0.36), sheet.height // 2
        cuts = [0, *sorted(rng.sample(range(20, 340), rng.randint(1, 5))), 360]
        for grey, (start, end) in zip(self.greys, pairwise(cuts), strict=False):
            cv2.ellipse(sheet.image, (x, y), (radius, radius), 0, start, end, grey, -1, cv2.LINE_AA)
            angle, reach = math.radians((start + end) / 2), radius + self.em
            self.label(
                [f"{(end - start) / 360:.0%}"], x + reach * math.cos(angle), y + reach * math.sin(angle), 0.5, 99
            )
        if rng.random() < 0.4:
            cv2.circle(sheet.image, (x, y), radius // 2, sheet.paper, -1, cv2.LINE_AA)
        self.legend(x + radius + self.em * 3, y - self.em * 3, (0, self.em * 1.6), len(cuts) - 1)

    def diagram(self) -> None:
        rng, sheet = self.rng, self.sheet
        across, down = rng.randint(2, 4), rng.randint(1, 4)
        wide, tall = sheet.width / across, sheet.height / down
        places = [(round(wide * (i + 0.5)), round(tall * (j + 0.5))) for j in range(down) for i in range(across)]
        places = rng.sample(places, max(round(len(places) * rng.uniform(0.6, 1)), 2))
        for start, end in pairwise(sorted(places)):
            cv2.line(sheet.image, start, end, 40, rng.randint(1, 2), cv2.LINE_AA)
        half = (round(wide * rng.uniform(0.3, 0.42)), round(max(tall * rng.uniform(0.15, 0.35), self.em)))
        rounded = rng.random() < 0.35
        for x, y in places:
            for grey, weight in ((rng.choice([255, rng.randint(130, 240)]), -1), (30, rng.randint(1, 2))):
                if rounded:
                    cv2.ellipse(sheet.image, (x, y), half, 0, 0, 360, grey, weight, cv2.LINE_AA)
                else:
                    cv2.rectangle(sheet.image, (x - half[0], y - half[1]), (x + half[0], y + half[1]), grey, weight)
            rows = rng.randint(1, min(max(int(half[1] * 1.4 / self.em), 1), 4))
            for row in range(rows):
                self.label(self.prose.phrase(4), x, y + (row - (rows - 1) / 2) * self.em * 1.2, 0.5, half[0] * 1.6)

    def sketch(self) -> None:
        """A technical drawing or a map: thin strokes, contours and a few letters."""
        rng, sheet = self.rng, self.sheet
        if rng.random() < 0.4:
            relief = clouds(rng, sheet.width, sheet.height, rng.randint(3, 8)) // rng.randint(40, 128)
            sheet.image[cv2.Laplacian(relief, cv2.CV_8U) > 0] = 40
        for _ in range(rng.randint(8, 40)):
            x, y = rng.randrange(sheet.width), rng.randrange(sheet.height)
            to = (rng.choice([x, rng.randrange(sheet.width)]), rng.choice([y, rng.randrange(sheet.height)]))
            if rng.random() < 0.2:
                cv2.circle(sheet.image, (x, y), rng.randint(3, sheet.height // 5 + 3), 30, 1, cv2.LINE_AA)
            else:
                cv2.line(sheet.image, (x, y), to, 30, rng.choice([1, 1, 2]), cv2.LINE_AA)
            if rng.random() < 0.4:
                self.label([rng.choice("ABCDxyz123")], x + self.em, y, 0, 99)


def photograph(flow: Flow, width: int, height: int) -> Pixels:
    rng = flow.rng
    photo = flow.stock.cutting(rng, "photo")
    if photo is None:
        return clouds(rng, width, height, 5) // 2 + clouds(rng, width, height, 40) // 3
    scale = min(photo.shape[1] / width, photo.shape[0] / height) * rng.uniform(0.5, 1)
    wide, tall = max(int(width * scale), 1), max(int(height * scale), 1)
    x, y = rng.randint(0, photo.shape[1] - wide), rng.randint(0, photo.shape[0] - tall)
    part = resized(photo[y : y + tall, x : x + wide][:, :: rng.choice([1, -1])], width, height)
    return np.asarray(cv2.LUT(part, (np.linspace(0, 1, 256) ** rng.uniform(0.4, 1.3) * 250).astype(np.uint8)), np.uint8)


def picture(flow: Flow, width: int, height: int) -> Pixels:
    """Any kind of picture that suits the page, of at most this size."""
    rng = flow.rng
    kinds = ["photo", "woodcut", "figure", "chart", "pie", "diagram", "sketch"]
    kind = rng.choices(kinds, [2, 6, 0, 1, 0, 0, 3] if flow.style.old else [5, 0.7, 2.5, 7, 1, 2, 1])[0]
    if kind in ("woodcut", "figure") and (cutting := flow.stock.cutting(rng, kind)) is not None:
        return fitted(cutting, width, height)
    if kind in ("photo", "woodcut", "figure") or min(width, height) < flow.em * 6:
        return photograph(flow, width, height)
    drawing = Drawing(flow, width, height)
    getattr(drawing, kind)()
    if rng.random() < 0.3:
        drawing.sheet.rule((0, 0, width - 1, height - 1), grey=rng.choice([0, 150, 205]))
    return trimmed(drawing.sheet.image)


def seal(flow: Flow, size: int) -> Pixels:
    """A library's or an office's stamp."""
    rng = flow.rng
    if rng.random() < 0.5 and (cutting := flow.stock.cutting(rng, "stamp")) is not None:
        return fitted(cutting, size, size)
    drawing = Drawing(flow, size, size)
    drawing.sheet.image[:] = 255
    drawing.em, middle, tall = size / 8, size // 2, round(size * rng.uniform(0.25, 0.45))
    if rng.random() < 0.7:
        for inset in (0, size // 14):
            cv2.ellipse(drawing.sheet.image, (middle, middle), (size * 9 // 20 - inset, tall - inset), 0, 0, 360, 0, 2)
    else:
        drawing.sheet.rule((size * 0.1, size * 0.27, size * 0.9, size * 0.73), 2)
    for row in (-1, 0, 1):
        drawing.label(flow.prose.phrase(2, "upper"), middle, middle + row * drawing.em, 0.5, size * 0.55, "bold")
    turn = cv2.getRotationMatrix2D((middle, middle), rng.uniform(-30, 30), 1)
    turned = np.asarray(cv2.warpAffine(drawing.sheet.image, turn, (size, size), borderValue=255), np.uint8)
    return trimmed(np.maximum(turned, clouds(rng, size, size, 9) // 2 + 40))
