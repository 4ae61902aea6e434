"""Users' text inside XML.

The XML formats are written with f-strings, which is several times as fast as building a tree. So every text that
comes from a page, a file name or a catalogue has to pass through here.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pagemill.export.page_reader import StoredPage

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'

# XML cannot hold control characters, even as references. Each becomes Unicode's picture of it, such as ␛.
VISIBLE = {code: chr(0x2400 + code) for code in range(0x20)} | {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}
REFERENCES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
NUMERALS = 20_000
SPECIAL = re.compile(r'[\x00-\x1f&<>"\ufffe\uffff]')


def escape(text: str) -> str:
    """Fit for an element and for an attribute in double quotes."""
    return SPECIAL.sub(lambda found: REFERENCES.get(found[0]) or VISIBLE[ord(found[0])], text)


def escape_all(texts: list[str]) -> list[str]:
    """The same, at a fraction of the cost for many short texts."""
    if not "".join(texts).isprintable():
        return [text if text.isalnum() else escape(text) for text in texts]
    joined = "\n".join(texts)
    for mark in '&<>"':
        joined = joined.replace(mark, REFERENCES[mark])
    return joined.split("\n") if texts else []


def numerals(columns: NDArray[np.int64]) -> list[list[str]]:
    """Each column of a table of pixels, as text. Looking the numbers up is far quicker than formatting them."""
    texts: list[list[str]] = (
        _numerals()[columns.T]
        if not columns.size or 0 <= columns.min() <= columns.max() < NUMERALS
        else columns.T.astype(str)
    ).tolist()
    return texts


@cache
def _numerals() -> NDArray[np.object_]:
    return np.array([str(number) for number in range(NUMERALS)], object)


def word_fields(page: StoredPage, boxes: NDArray[np.int64], confidence: str) -> Iterator[tuple[str, ...]]:
    """Each word's number, the four numbers of its box, its text and, after OCR, an attribute named `confidence`."""
    scores = ["" if score is None else f' {confidence}="{score:.2f}"' for score in page.values("word_scores")]
    numbers = numerals(np.column_stack([np.arange(len(boxes)), boxes]))
    return zip(*numbers, escape_all(page.values("word_texts")), scores, strict=True)


def points(polygon: list[list[int]]) -> str:
    return " ".join([f"{x},{y}" for x, y in polygon])


def timestamp(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='seconds')[:19]}Z"
