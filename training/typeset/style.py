"""The house style of one page: the choices that a designer makes once and keeps to."""

import random
from dataclasses import dataclass

from pagemill.training.typeset.fonts import Family


@dataclass(frozen=True)
class Voice:
    """How one kind of block is set. Sizes are in ems of the body text."""

    family: Family
    size: float = 1.0
    style: str = "regular"
    align: str = "left"  # left, right, centre or justify
    leading: float = 1.2
    tracking: float = 0.0
    case: str = "sentence"
    ink: int | None = None
    underline: bool = False
    spacing: float = 1.0  # of the face's own space between words


@dataclass(frozen=True)
class Style:
    em: float
    old: bool
    body: Voice
    headings: tuple[Voice, Voice]
    caption: Voice
    note: Voice
    furniture: Voice
    indent_em: float
    gap_em: float  # between paragraphs
    sans: Family
    display: Family
    initials: Family


def choose_style(rng: random.Random, families: dict[str, list[Family]], kind: str, em: float, old: bool) -> Style:
    family = rng.choice(families[kind])
    modern = kind in ("serif", "sans") and not old
    sans = rng.choice(families["sans" if kind in ("serif", "sans") else kind])
    second = sans if modern and rng.random() < 0.45 else family
    if kind == "fraktur" and rng.random() < 0.5:
        second = rng.choice(families[rng.choice(["fraktur", "antique"])])
    if old:
        leading = rng.choice([rng.uniform(0.98, 1.15), rng.uniform(1.05, 1.3), rng.uniform(1.1, 1.55)])
    else:
        leading = rng.choice([rng.uniform(1.12, 1.3), rng.uniform(1.15, 1.45), rng.uniform(1.3, 1.8)])
    if kind in ("typewriter", "hand", "chinese", "arabic", "bengali", "hindi") or rng.random() < 0.04:
        leading = rng.uniform(1.2, 2.1 if rng.random() < 0.5 else 1.6)
    ragged = kind in ("typewriter", "hand") or rng.random() < (0.03 if old else 0.6 if kind == "sans" else 0.25)
    indented = rng.random() < (0.93 if old else 0.75 if kind == "chinese" else 0.2 if kind == "sans" else 0.5)
    spaced = not indented or rng.random() < 0.25
    tint = rng.randint(40, 150) if modern and rng.random() < 0.35 else None
    plain = kind in ("typewriter", "hand")

    def heading(largest: float) -> Voice:
        size = 1.0 if plain else rng.choice([1.0, rng.uniform(1.05, 1.3), rng.uniform(1.1, largest)])
        style = rng.choices(["bold", "regular", "italic"], [6, 2, 1])[0]
        case = rng.choices(["sentence", "title", "upper"], [3, 3, 0 if kind == "fraktur" else 2])[0]
        align = "centre" if rng.random() < (0.9 if old else 0.18) else "left"
        tracking = rng.uniform(0.1, 0.4) if rng.random() < (0.35 if old else 0.04) else 0
        unmarked = size < 1.15 and (style == "regular" or second.bold == second.regular) and case != "upper"
        underline = rng.random() < (0.6 if plain else 0.03) or (unmarked and plain)
        size += 0.25 * (unmarked and not plain)
        return Voice(second, size, style, align, rng.uniform(1.1, 1.35), tracking, case, tint, underline)

    def small(sizes: tuple[float, float], aligns: list[str], styles: list[str]) -> Voice:
        size = 1.0 if plain else rng.uniform(*sizes)
        return Voice(rng.choice([family, second]), size, rng.choice(styles), rng.choice(aligns), rng.uniform(1.1, 1.35))

    align = "left" if ragged else "justify"
    spacing = rng.uniform(1, 2) if old else 1.0
    return Style(
        em=em,
        old=old,
        body=Voice(
            family,
            align=align,
            leading=leading,
            spacing=spacing,
            ink=rng.randint(30, 100) if rng.random() < 0.1 else None,
        ),
        headings=(heading(2.0), heading(1.35)),
        caption=small((0.75, 1.02), ["left", "left", "centre", align], ["regular", "regular", "italic", "bold"]),
        note=Voice(
            family, 1.0 if plain else rng.uniform(0.7, 0.88), align=align, leading=min(leading, 1.25), spacing=spacing
        ),
        furniture=small((0.7, 1.05), ["left"], ["regular", "regular", "italic", "bold"]),
        indent_em=(rng.uniform(2, 5) if plain else 2 if kind == "chinese" else rng.uniform(0.9, 2.8)) * indented,
        gap_em=rng.uniform(0.2 if indented else 0.45, 1.4) * spaced,
        sans=sans,
        display=rng.choice(families["display"]) if family.latin else family,
        initials=rng.choice(families["initials"]) if old and rng.random() < 0.5 else family,
    )
