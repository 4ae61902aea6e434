"""The Jinja environment: everything is escaped, and templates get the few functions below."""

import re
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from pagemill.export.selection import last_name
from pagemill.operators.drawing import colour_of
from pagemill.terminal import counted
from pagemill.viewer.search import folded


def link(path: str, **parameters: Any) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, safe="/")
    return f"{path}?{query}" if query else path


def around(text: str, sought: str) -> list[str]:
    """Text in pieces, of which every second one is what was sought."""
    pattern = "(?:- ?)?".join(map(re.escape, folded(sought)))
    return re.split(f"({pattern})", text, flags=re.IGNORECASE) if pattern else [text]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("pagemill.viewer"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals["link"] = link
    templates.filters |= {
        "around": around,
        "colour": lambda label: "#{:02x}{:02x}{:02x}".format(*colour_of(label)),
        "counted": counted,
        "duration": duration,
        "file_name": last_name,
        "number": lambda count: f"{count or 0:,}",
        "words": lambda name: name.replace("_", " "),
    }
    return templates
