"""Mathematics, set by Matplotlib's TeX engine."""

import random
from functools import cache

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from pagemill.operators.records import Pixels
from pagemill.training.images import resized
from pagemill.training.typeset.sheet import Word

DRAWN_EM_PX = 36
DISTINCT_FORMULAS = 500  # parsing is slow, so pages combine these
SYMBOLS = [*"xxynktfpqaubcATRSMEVP", r"\alpha", r"\beta", r"\lambda", r"\mu", r"\sigma", r"\phi", r"\theta", r"\Delta"]
FORMS = (
    r"\dfrac{{{0}}}{{{1}}}",
    r"\sum_{{i=1}}^{{n}} {0}",
    r"\int_0^\infty {0}\,dx",
    r"\sqrt{{{0}}}",
    r"\left({0} - {1}\right)^2",
    r"\dfrac{{\partial {2}}}{{\partial t}}",
    r"\log({0})",
    r"{2}({1})",
    r"{0} + {1}",
    r"{0} - {1}",
    r"\left[{0}, {1}\right]",
)


def _term(rng: random.Random, depth: int) -> str:
    symbol = rng.choice(SYMBOLS)
    if depth == 0:
        return rng.choice(["", "", "2", "4"]) + symbol + rng.choice([" ", " ", "_i", "^2", "_{ij}", "_0", "^{n+1}"])
    return rng.choice(FORMS).format(_term(rng, rng.randrange(depth)), _term(rng, 0), symbol)


@cache
def _draw(seed: int, display: bool) -> tuple[Pixels, float]:
    rng = random.Random(seed)
    relation = rng.choice(["=", "=", "=", r"\leq ", r"\in ", r"\approx "])
    if display and seed % 3 == 0:  # one that is no taller than a line of text
        terms = (_term(rng, 0) + rng.choice(["+", "-", "/", r"\times ", f"({rng.randint(1, 900)})"]) for _ in range(9))
        source = _term(rng, 0) + relation + "".join(list(terms)[: rng.randint(0, 8)]) + _term(rng, 0)
    elif display:
        source = _term(rng, rng.randint(0, 1)) + relation + "+".join(_term(rng, 2) for _ in range(rng.randint(1, 3)))
    else:
        source = _term(rng, 0) + rng.choice(["", "", relation + _term(rng, 0), f"({_term(rng, 0)})"])
    font = FontProperties(size=DRAWN_EM_PX, math_fontfamily=rng.choice(["cm", "cm", "stix", "stix", "stixsans"]))
    parsed = MathTextParser("agg").parse(f"${source}$", 72, font)
    return np.array(parsed.image, np.uint8), float(parsed.height - parsed.depth)


def formula(rng: random.Random, em: float, display: bool) -> Word:
    ink, baseline = _draw(rng.randrange(DISTINCT_FORMULAS // (1 if display else 5)), display)
    scale = em / DRAWN_EM_PX
    ink = resized(ink, ink.shape[1] * scale, ink.shape[0] * scale)
    return Word("x = y", ink, min(round(baseline * scale), ink.shape[0]), round(em / 3))
