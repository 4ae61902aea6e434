"""Type families by kind, from the fonts that are installed, and pens that draw words in them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image, ImageDraw, ImageFont

from pagemill.operators.records import Pixels

SYSTEM_FONTS = (Path("/usr/share/fonts"), Path("/usr/local/share/fonts"))
ASCENT = 1.15  # of the em: a word's picture has its baseline this far down
DEPTH = 1.65
LATIN_INK_EM = 0.92  # Latin faces are scaled so that ascender to descender is this much, whatever their design size

# "stem: regular bold italic" names three files; a family of one style repeats it.
FAMILIES = {
    "serif": """LiberationSerif-: Regular Bold Italic; NimbusRoman-: Regular Bold Italic; cmun: rm bx ti;
        cmun: rm bx sl; P052-: Roman Bold Italic; C059-: Roman Bold Italic; URWBookman-: Light Demi LightItalic;
        DejaVuSerif; NotoSerif-: Regular Bold Italic; EBGaramond12-: Regular Bold Italic; Caladea-: Regular Bold Italic;
        LinLibertine_: R RB RI; XCharter-: Roman Bold Italic; Merriweather-: Regular Bold Italic;
        STIXTwoText-: Regular Bold Italic; Crimson-: Roman Bold Italic; SourceSerifPro-: Regular Bold RegularIt;
        Vollkorn-: Regular Bold Italic; Erewhon-: Regular Bold Italic; Spectral-: Regular Bold Italic""",
    "sans": """LiberationSans-: Regular Bold Italic; NimbusSans-: Regular Bold Italic; Carlito-: Regular Bold Italic;
        OpenSans-: Regular Bold Italic; OpenSans-: Light Semibold LightItalic; Lato-: Regular Bold Italic;
        Roboto-: Regular Bold Italic; Roboto-: Light Medium LightItalic; DejaVuSans; cmun: ss sx si;
        NimbusSansNarrow-: Regular Bold Oblique; URWGothic-: Book Demi BookOblique; FiraSans-: Regular Bold Italic;
        Montserrat-: Regular Bold Italic; SourceSansPro-: Regular Bold RegularIt; Raleway-: Regular Bold Italic;
        GilliusADF-: Regular Bold Italic; Nunito-: Light Bold Italic; ComicNeue-: Regular Bold Italic""",
    "antique": """IMFeEN: rm28P sc28P it28P; IMFeENit28P; OldStandard-: Regular Bold Italic; cmun: rm bx ti;
        TheanoDidot-: Regular Bold Regular; TheanoModern-: Regular Bold Regular; C059-: Roman Bold Italic;
        TheanoOldStyle-: Regular Bold Regular; LibreBodoni-: Regular Bold Italic; EBGaramond08-: Regular Regular Italic;
        BaskervilleF-: Regular Bold Italic; LibreCaslonText-: Regular Bold Italic; Spira-ProtoRoman110R""",
    "fraktur": """yfrak; yfrak; yfrak; yswab; yswab; QTFraktur; QTFraktur; ygoth; Blankenburg_UNZ1A; Gamaliel;
        Missaali-Regular; QTHeidelbergType; QTCloisteredMonk; Zainer-GoticoAntiqua96G""",
    "typewriter": """GNUTypewriter; NimbusMonoPS-: Regular Bold Italic; Courier10PitchBT-: Roman Bold Italic;
        cmun: tt tb it; LiberationMono-: Regular Bold Italic; UMTypewriter-: Regular Bold Italic; QTLetterGoth""",
    "hand": """dkg; Breip; Rufscript010; Kristi; DancingScript-Regular; Joscelyn-Regular; miama; QTHandwriting;
        Z003-MediumItalic; BecauseWeLearn-Regular; Aboensis-Regular""",
    "display": """QTBodiniPoster; Lato-Black; QTHelvetCnd-Black; PlayfairDisplay-Black; AlfaSlabOne-Regular;
        Cinzel-Bold; Vollkorn-Black; LeagueSpartan-Bold; Montserrat-ExtraBold""",
    "initials": "Yinit; Zainer-Initials45mm",
    "chinese": """NotoSerifCJK-: Regular Bold Regular; NotoSerifCJK-: Regular Bold Regular;
        NotoSansCJK-: Regular Bold Regular; ukai""",
    "arabic": "Amiri-: Regular Bold Slanted; NotoNaskhArabic-: Regular Bold Regular; NotoSansArabic-Regular",
    "hebrew": "NotoSerifHebrew-: Regular Bold Regular; NotoSansHebrew-: Regular Bold Regular; NotoRashiHebrew-Regular",
    "bengali": "NotoSerifBengali-: Regular Bold Regular; NotoSansBengali-: Regular Bold Regular",
    "hindi": "NotoSerifDevanagari-: Regular Bold Regular; NotoSansDevanagari-: Regular Bold Regular",
    "russian": "LiberationSerif-: Regular Bold Italic; OldStandard-: Regular Bold Italic; Roboto-: Regular Bold Italic",
}
SCRIPTS = ("chinese", "arabic", "hebrew", "bengali", "hindi", "russian")


@dataclass(frozen=True)
class Family:
    """Each face is a file's path, or the name of one that PyMuPDF carries."""

    regular: str
    bold: str
    italic: str
    latin: bool = True


BUILT_IN = {
    "serif": Family("tiro", "tibo", "tiit"),
    "sans": Family("helv", "hebo", "heit"),
    "typewriter": Family("cour", "cobo", "coit"),
}


def find_families(folders: Sequence[Path] = SYSTEM_FONTS) -> dict[str, list[Family]]:
    """The installed families of each kind. A Latin kind with none gets a built-in one; a script with none is empty."""
    files = {path.stem: str(path) for folder in folders for path in sorted(folder.rglob("*.[ot]t[fc]"))}
    found: dict[str, list[Family]] = {}
    for kind, listing in FAMILIES.items():
        found[kind] = []
        for entry in listing.split(";"):
            stem, _, styles = entry.strip().partition(":")
            faces = [files.get(stem + style, "") for style in styles.split() or ["", "", ""]]
            if all(faces):
                found[kind].append(Family(faces[0], faces[1], faces[2], latin=kind not in SCRIPTS))
        if not found[kind] and kind not in SCRIPTS:
            found[kind] = [BUILT_IN.get(kind, BUILT_IN["serif"])]
    return found


def open_face(face: str, size_px: float, shaped: bool = False) -> ImageFont.FreeTypeFont:
    source = face if "." in face else io.BytesIO(pymupdf.Font(face).buffer)
    return ImageFont.truetype(source, size_px, layout_engine=None if shaped else ImageFont.Layout.BASIC)


@cache
def latin_scale(face: str) -> float:
    _, top, _, bottom = open_face(face, 100).getbbox("Hhdpg")
    return float(np.clip(100 * LATIN_INK_EM / max(bottom - top, 1), 0.7, 1.5))


class Pen:
    """One face at one size. It keeps the words that it has drawn, since drawing them is most of a page's cost."""

    def __init__(self, face: str, em: int, latin: bool, bold: bool, tracking: int) -> None:
        self.em, self.bold, self.tracking, self.latin = em, bold, tracking, latin
        self.font = open_face(face, em * latin_scale(face) if latin else em, shaped=not latin and "CJK" not in face)
        self.space = max(round(self.font.getlength(" ")), round(em / 4)) + 2 * tracking
        self.drawn: dict[str, Pixels] = {}

    def word(self, text: str) -> Pixels:
        """How much ink the word puts on each pixel."""
        if text not in self.drawn:
            self.drawn[text] = self._draw(text)
        return self.drawn[text]

    def _draw(self, text: str) -> Pixels:
        if not self.latin and text.isascii():
            return make_pen("tibo" if self.bold else "tiro", self.em, True, self.bold, 0).word(text)
        if self.tracking and len(text) > 1:
            gap = np.zeros((round(self.em * DEPTH), self.tracking), np.uint8)
            return np.hstack([part for letter in text for part in (self.word(letter), gap)][:-1])
        picture = Image.new("L", (max(round(self.font.getlength(text) + self.em / 25), 1), round(self.em * DEPTH)))
        ImageDraw.Draw(picture).text((0, round(self.em * ASCENT)), text, 255, self.font, anchor="ls")
        return np.asarray(picture)


make_pen = lru_cache(maxsize=900)(Pen)


def pen_for(family: Family, em: float, style: str = "regular", tracking_em: float = 0.0) -> Pen:
    tracking = round(em * tracking_em) if family.latin else 0
    return make_pen(getattr(family, style), max(round(em), 6), family.latin, style == "bold", tracking)
