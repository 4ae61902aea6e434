"""Users' text inside XML.

The XML formats are written with f-strings, which is several times as fast as building a tree. So every text that
comes from a page, a file name or a catalogue has to pass through here.
"""

import re
from datetime import datetime

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'

# XML cannot hold control characters, even as references. Each becomes Unicode's picture of it, such as ␛.
VISIBLE = {code: chr(0x2400 + code) for code in range(0x20)} | {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}
REFERENCES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
SPECIAL = re.compile(r'[\x00-\x1f&<>"\ufffe\uffff]')


def escape(text: str) -> str:
    """Fit for an element and for an attribute in double quotes."""
    return SPECIAL.sub(lambda found: REFERENCES.get(found[0]) or VISIBLE[ord(found[0])], text)


def escape_all(texts: list[str]) -> list[str]:
    special = SPECIAL.search
    return [escape(text) if special(text) else text for text in texts] if special("".join(texts)) else texts


def points(polygon: list[list[int]]) -> str:
    return " ".join([f"{x},{y}" for x, y in polygon])


def timestamp(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='seconds')[:19]}Z"
