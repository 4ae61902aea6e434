import html
import random

import pytest
from lakes import Stored, build_lake, layout
from markdown_it import MarkdownIt

from pagemill.export.run import export
from pagemill.operators.records import Edge, Layout, Region

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
def markdown(tmp_path):
    def of(*pages, **options):
        export(build_lake(tmp_path / "lake", [Stored("/a.pdf", list(pages))]), "markdown", tmp_path / "out", **options)
        return next((tmp_path / "out").iterdir()).read_text()

    return of


def test_a_paragraph_is_joined_over_the_page_break(exported):
    assert exported("markdown", "report-*.md").read_text().split("\n\n")[1:8] == [
        "# Harbour works",
        "The quay was rebuilt in stone",
        "Figure 1: the quay",
        "Dredging went on until the first frost.",
        "1",
        "Annual report",
        "## Costs",
    ]


def test_a_paragraph_is_joined_over_columns_and_several_pages(markdown):
    both = {"open_start": 0.9, "open_end": 0.9}
    first = layout(("text", "one"), ("footnote", "note"), ("text", "two", both), edges=[Edge(0, 2, "continues")])
    second = layout(("page_header", "head"), ("text", "three", both))
    assert markdown(first, second, layout(("text", "four", both)), "broken", body_only=True) == (
        "one two three four\n\nnote\n\n*Page 4 could not be read.*\n"
    )


def test_words_are_mended_at_line_ends(markdown):
    lines = "a har-\nbour, Anglo-\nSaxon, pre-\nand post, well-\nknown as well-known, Ha¬\nfen 1914-\n18 中文\n排版"
    assert markdown(layout(("text", lines))) == (
        "a harbour, Anglo-Saxon, pre- and post, well-known as well-known, Hafen 1914-18 中文排版\n"
    )


def test_lists_keep_their_numbers_and_lose_their_bullets(markdown):
    items = [("list_item", text) for text in ("• salt", "– fish", "(a) rope", "3. nets")]
    assert (
        markdown(layout(("text", "1907. A year"), *items)) == "1907\\. A year\n\n- salt\n- fish\n- (a) rope\n3. nets\n"
    )


def test_cells_side_by_side_become_a_table(markdown):
    places = {"Item": (0.1, 0.1), "Cost": (0.6, 0.1), "a|b": (0.1, 0.2), "12": (0.65, 0.2), "7": (0.66, 0.3)}
    cells = layout(*(("text", text, {"box": (x, y, x + 0.1, y + 0.05)}) for text, (x, y) in places.items()))
    table = Region("table", 1, (0, 0, 1, 1), (0, 0, 1, 0, 1, 1), tuple(range(len(places))))
    assert markdown(Layout((table,), cells.text)) == "| Item | Cost |\n|---|---|\n| a\\|b | 12 |\n|  | 7 |\n"


def test_any_text_renders_as_itself(markdown):
    pieces = [*"#*_`~[]()<>!&|\\-+=.:1a   ", "&amp;", "<b>", "---", "```", "1. ", "[a]: b"]
    chance = random.Random(0)
    texts = [" ".join("".join(chance.choices(pieces, k=chance.randint(1, 6))).split()) or "a" for _ in range(1500)]
    blocks = [(("text", "title")[index % 2], text) for index, text in enumerate(texts)]
    rendered = RENDERER.render(markdown(layout(*blocks))).splitlines()
    for (label, text), line in zip(blocks, rendered, strict=False):
        tag = "p" if label == "text" else "h1"
        assert line == f"<{tag}>{html.escape(text)}</{tag}>"
    assert len(rendered) == len(blocks)
