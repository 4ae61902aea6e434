"""Markdown: one file a document, in reading order, with paragraphs joined over line, column and page breaks."""

import re
from bisect import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pagemill.export.job import Job
from pagemill.export.markup import VISIBLE
from pagemill.export.page_reader import StoredPage
from pagemill.export.selection import StoredDocument

FURNITURE = ("page_header", "page_footer")
PREFIXES = {"title": "# ", "section_header": "## ", "picture": "> ", "stamp": "> ", "marginalia": "> "}

BULLET = re.compile(r"[•◦▪▫■□●○‣⁃·∙➢➤►▶✓\ue000-\uf8ff]\s*|[-–—*+]\s+")
NUMBER = re.compile(r"[0-9]{1,9}[.)]\s+")
BREAK_MARKS = "\xad¬"  # never part of a word
HYPHENS = "-‐⸗"
CONJUNCTIONS = {"and", "or", "und", "oder", "et", "ou", "en"}  # "pre- and post-war" keeps its hyphen and its space
UNSPACED = re.compile("[\u2e80-\u30ff\u3400-\u9fff\uff00-\uffef]")  # Chinese and Japanese
WORD = re.compile(r"\w*")

INLINE = re.compile(r"[\\`*_\[\]~|<&\x00-\x1f\x7f-\x9f]")
ENTITY = re.compile(r"&#?\w+;")
BLOCK_MARK = re.compile(r"^[0-9]+(?=[.)](?:\s|$))|^(?=[#>]|[+-](?:[\s-]|$))|\s(?=#+$)")


@dataclass
class Block:
    role: str
    lines: list[str]
    context: str = ""  # the text of its page, to see how words are spelt there
    continued_at: tuple[int, int] | None = None  # page and region
    ready: str | None = None  # Markdown, for what is not made of running lines


def write(job: Job, documents: Iterable[StoredDocument]) -> None:
    for document in documents:
        job.target.stream(f"{document.name}.md", _markdown(_blocks(job, document)))


def _blocks(job: Job, document: StoredDocument) -> Iterator[Block]:
    """Whatever stands between the parts of a paragraph waits until the paragraph has ended."""
    waiting: deque[Block] = deque()
    unfinished: dict[tuple[int, int] | None, Block] = {}
    for page in job.pages(document):
        if page.error:
            waiting.append(Block("text", [], ready=f"*Page {page.page} could not be read.*"))
        for region, block in enumerate(() if page.error else _page_blocks(page)):
            if start := unfinished.pop((page.page, region), None):
                start.lines += block.lines
                start.continued_at, block = block.continued_at, start
            elif not (job.options.body_only and block.role in FURNITURE):
                waiting.append(block)
            if block.continued_at and block.continued_at > (page.page, region):
                unfinished[block.continued_at] = block
        while waiting and (waiting[0].continued_at or (0, 0))[0] <= page.page:
            yield waiting.popleft()
    yield from waiting


def _page_blocks(page: StoredPage) -> Iterator[Block]:
    texts = [text.strip() for text in page.values("line_texts")]
    context = " ".join(texts)
    continued = {source: (number, target) for source, number, target, kind, _ in page.links if kind == "continues"}
    for region, (role, run) in enumerate(zip([*page.roles, "text"], page.lines_of_regions, strict=True)):
        held = texts[run]
        block = Block(role, list(filter(None, held)), context, continued.get(region))
        if role == "table" and block.lines and not page.orientation:
            block.ready = _table(held, page.boxes("line_boxes")[run].tolist())
        yield block


def _markdown(blocks: Iterable[Block]) -> Iterator[str]:
    previous = None
    for block in blocks:
        if text := block.ready or (block.lines and _block(block.role, _joined(block.lines, block.context))):
            yield ("" if previous is None or previous == block.role == "list_item" else "\n") + f"{text}\n"
            previous = block.role


def _block(role: str, text: str) -> str:
    prefix = PREFIXES.get(role, "")
    if role == "list_item":
        number, bullet = NUMBER.match(text), BULLET.match(text)
        prefix = f"{number[0].rstrip()} " if number else "- "
        text = text[mark.end() :] if (mark := number or bullet) else text
    return prefix + BLOCK_MARK.sub(r"\g<0>\\", _inline(text))


def _joined(lines: list[str], context: str) -> str:
    pieces = [lines[0]]
    for line in lines[1:]:
        last = pieces[-1]
        if last[-1] in BREAK_MARKS:
            pieces[-1] = last[:-1]
        elif last[-1] in HYPHENS and last[-2:-1].isalnum():
            head, tail = last.rpartition(" ")[2], WORD.findall(line)[0]
            if tail in CONJUNCTIONS:
                pieces.append(" ")
            elif tail[:1].islower() and head[-2].isalpha() and "-" not in head[:-1] and head + tail not in context:
                pieces[-1] = last[:-1]
        elif not (UNSPACED.match(last[-1]) and UNSPACED.match(line)):
            pieces.append(" ")
        pieces.append(line)
    return "".join(pieces)


def _inline(text: str) -> str:
    """Only what a renderer would act on is escaped, so that the file stays readable as it is."""

    def inert(found: re.Match[str]) -> str:
        mark, at = found[0], found.start()
        if mark == "&":
            return "&amp;" if ENTITY.match(text, at) else mark
        if mark == "_" and text[at - 1 : at].isalnum() and text[at + 1 : at + 2].isalnum():
            return mark
        if not mark.isprintable():
            return " " if mark in "\t\n\r" else VISIBLE.get(ord(mark), "\ufffd")
        return "&lt;" if mark == "<" else f"\\{mark}"

    return INLINE.sub(inert, text)


def _table(texts: list[str], boxes: list[list[float]]) -> str | None:
    """Lines that stand side by side make a row, and the white that runs down between them parts the columns."""
    rows: list[list[tuple[float, float, str]]] = []
    floor = -1.0
    for text, (x0, y0, x1, y1) in zip(texts, boxes, strict=True):
        if (y0 + y1) / 2 > floor:
            rows.append([])
            floor = y1
        rows[-1].append((x0, x1, text))
    fullest = max(map(len, rows))  # a cell that spans columns would hide the white between them
    starts, right = list[float](), -1.0
    for x0, x1, _ in sorted(cell for row in rows if len(row) == fullest for cell in row):
        if x0 > right:
            starts.append((x0 + right) / 2 if starts else -1.0)
        right = max(right, x1)
    if len(rows) < 2 or len(starts) < 2:
        return None
    lines = []
    for row in rows:
        cells: list[list[str]] = [[] for _ in starts]
        for x0, _, text in row:
            cells[bisect(starts, x0) - 1].append(_inline(text))
        lines.append(f"| {' | '.join(' '.join(cell) for cell in cells)} |")
    return "\n".join([lines[0], "|" + "---|" * len(starts), *lines[1:]])
