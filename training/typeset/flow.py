"""Text flowing through columns, line by line."""

import random
from collections.abc import Sequence

import numpy as np

from pagemill.training.typeset.fonts import ASCENT, pen_for
from pagemill.training.typeset.prose import Prose
from pagemill.training.typeset.sheet import Frame, Sheet, Word, natural_width, spell, words_that_fit
from pagemill.training.typeset.stock import Stock
from pagemill.training.typeset.style import Style, Voice

WIDEST_SPACE_EM = 1.1  # a compositor would hyphenate rather than leave more


class Flow:
    """Fills frames in turn. Blocks ask it for room, and move its cursor down as they take it."""

    def __init__(self, sheet: Sheet, style: Style, prose: Prose, stock: Stock, frames: Sequence[Frame] = ()) -> None:
        self.sheet, self.style, self.prose, self.stock = sheet, style, prose, stock
        self.rng: random.Random = prose.rng
        self.em = style.em
        self.frames = list(frames)

    def into(self, *frames: Frame) -> "Flow":
        return Flow(self.sheet, self.style, self.prose, self.stock, frames)

    @property
    def frame(self) -> Frame:
        return self.frames[0]

    def make_room(self, height: float) -> bool:
        """Move on to the first column with this much left. False when the page is full."""
        while self.frames and self.frame.room < height:
            self.frames.pop(0)
        return bool(self.frames)

    def skip(self, ems: float) -> None:
        if self.frames:
            self.frame.y += ems * self.em

    def spell(self, voice: Voice, texts: Sequence[str], style: str | None = None) -> list[Word]:
        pen = pen_for(voice.family, self.em * voice.size, style or voice.style, voice.tracking)
        words = spell(pen, texts, self.prose.language.spaced * voice.spacing)
        return [self._stand_upright(word, pen.em) for word in words] if self.sheet.sample.vertical else words

    @staticmethod
    def _stand_upright(word: Word, em: int) -> Word:
        """Turn each character back, so that it is upright once the sheet is turned to make lines vertical."""
        top = round(em * (ASCENT - 0.88))
        squares = np.array_split(word.ink[top : top + em], max(round(word.width / em), 1), axis=1)
        return word._replace(ink=np.hstack([np.rot90(square[:, : word.width // len(squares)]) for square in squares]),
                             baseline=round(em * 0.75))  # fmt: skip

    def phrase(self, voice: Voice, count: int) -> list[Word]:
        return self.spell(voice, self.prose.phrase(count, voice.case))

    def words_for(self, lines: float, voice: Voice) -> int:
        """About how many words fill so many lines."""
        return max(round(lines * self.frame.width / (self.em * voice.size * 3.3)), 1)

    def set(
        self,
        label: str,
        words: list[Word],
        voice: Voice,
        *,
        first_em: float = 0,
        left_em: float = 0,
        right_em: float = 0,
        zone: int = -1,
    ) -> int:
        """Set words as one paragraph, which may run on into further columns. Gives its first region, or -1."""
        em = self.em * voice.size
        first, started = zone, False
        while words:
            frame = self.frames[0] if self.frames else None
            if not self.make_room(em) or self.frame is not frame:
                if zone >= 0 and started:
                    self.sheet.sample.zones[zone].open_end = True
                zone = -1
                if not self.frames:
                    break
            if zone < 0:
                zone = self.sheet.zone(label)
                self.sheet.sample.zones[zone].open_start = started
                first = zone if first < 0 else first
            left, right = self.frame.span()
            left += (left_em + (0 if started else first_em)) * self.em
            count = words_that_fit(words, right - right_em * self.em - left)
            line, words = words[:count], words[count:]
            self._set_line(line, voice, left, right - right_em * self.em, zone, last=not words)
            self.frame.y += em * voice.leading
            started = True
        return first

    def _set_line(self, line: list[Word], voice: Voice, left: float, right: float, zone: int, last: bool) -> None:
        em = self.em * voice.size
        if line[0].width > right - left:
            line = [line[0]._replace(ink=line[0].ink[:, : max(round(right - left), 4)])]
        slack = right - left - natural_width(line)
        stretch = 0.0
        if voice.align == "justify" and not last:
            if slack > em * max(1.3, 0.25 * len(line)) and self.prose.language.spaced:
                line = [*line, self._broken_word(voice, slack - line[-1].space)]
                slack = right - left - natural_width(line)
            stretch = min(slack / max(len(line) - 1, 1), WIDEST_SPACE_EM * em)
        left += slack * {"centre": 0.5, "right": 1.0}.get(voice.align, 0)
        box = self.sheet.write(line, left, self.frame.y, em, zone, stretch, voice.ink)
        if voice.underline:
            self.sheet.rule((box[0], box[3], box[2], box[3]), grey=voice.ink)

    def _broken_word(self, voice: Voice, width: float) -> Word:
        start, hyphen = self.spell(voice, [self.rng.choice(self.prose.common), "-"])
        part = start.ink[:, : max(round(width) - hyphen.width, 1)]
        if part.shape[0] != hyphen.ink.shape[0] or not voice.family.latin:
            return start._replace(ink=part)
        return start._replace(text=start.text[:4] + "-", ink=np.hstack([part, hyphen.ink]))
