"""The work that is left, and who holds what. Plain bookkeeping: it calls no actor.

A listed file is first fetched by a worker, which tells its hash. From then on the unit is the content, which may
have several names, and whose pages are handed out in pieces to the workers that hold it.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from pagemill.engine.messages import SMALL_DOCUMENT_PAGES, Piece, PieceReport
from pagemill.engine.settling import Outcome
from pagemill.sources import Source

FETCH_BYTES = 64 << 20  # in one request
CALLS_AHEAD = 2  # a worker fetches more when it holds less work than this
PAGES_WORTH_HELP = 8  # for each worker that has the document already
FILE_WEIGHT = 50_000  # in bytes: what a file costs whatever its size, for telling the time left
OPENING = 0  # stands among page numbers for the opening of the file


@dataclass(eq=False, slots=True)
class Hand:
    """What one worker holds."""

    held: dict["Content", str] = field(default_factory=dict)  # with the name under which it was fetched
    release: list[str] = field(default_factory=list)
    appetite: int = 2  # documents in one call
    pace: int = 8  # pages in one call


@dataclass(eq=False, slots=True)
class Content:
    sha256: str
    size: int
    sources: list[Source]
    stored: frozenset[int] = frozenset()  # pages that the lake has
    page_count: int | None = None
    todo: deque[int] | None = None  # None until it has been opened
    out: int = 0  # pieces with workers
    holders: list[Hand] = field(default_factory=list)
    careful: int = 0  # this many more calls take one page alone, to find the one that killed a worker
    hung: bool = False  # what killed that worker was its deadline
    strikes: Counter[int] | None = None
    blamed_in_a_row: int = 0
    ending: Outcome | None = None
    over: bool = False

    @property
    def has_work(self) -> bool:
        return not self.over and (not self.out if self.todo is None else bool(self.todo))


Request = tuple[Source, Content | None]  # a file to fetch, and its content if that is known


class Backlog:
    def __init__(
        self, sources: Iterator[Source], count: int, size: int, recipe: str, finish: Callable[[Outcome], None]
    ) -> None:
        self.sources, self.recipe, self._finish = sources, recipe, finish
        self.unfetched = count
        self.returned: deque[Source] = deque()
        self.contents: dict[str, Content] = {}  # until their rows are committed
        self.open: dict[Content, None] = {}  # those not over, in order
        self.orphans: deque[Content] = deque()  # whose workers have died
        self.documents_done = 0
        self._weight, self._weight_done = size + count * FILE_WEIGHT, 0

    @property
    def empty(self) -> bool:
        return not self.unfetched and not self.open

    def pages_left(self) -> int:
        """At least this many."""
        return self.unfetched + sum(
            1 if content.todo is None else len(content.todo) + content.out for content in self.open
        )

    def share_done(self) -> float:
        begun = (c.size * (1 - len(c.todo) / c.page_count) for c in self.open if c.todo is not None and c.page_count)
        return min(1.0, (self._weight_done + sum(begun)) / max(self._weight, 1))

    def finish(self, outcome: Outcome) -> None:
        self.documents_done += 1
        self._weight_done += outcome.source.size + FILE_WEIGHT
        self._finish(outcome)

    def put_back(self, source: Source) -> None:
        self.returned.append(source)
        self.unfetched += 1

    def to_fetch(self, hand: Hand, workers: int, *, idle: bool) -> list[Request]:
        """Orphans first, then new files; and when there are none, an idle worker helps with what others hold."""
        unopened = [content.size for content in hand.held if content.todo is None]
        pages = sum(len(content.todo) for content in hand.held if content.todo)
        if (
            len(unopened) / hand.appetite + pages / hand.pace >= CALLS_AHEAD
            or sum(unopened) > CALLS_AHEAD * FETCH_BYTES
        ):
            return []
        wanted = min(hand.appetite, math.ceil((self.unfetched + len(self.orphans)) / workers))
        requests: list[Request] = []
        size = 0
        for source, content in self._offers(wanted) if wanted or not idle else self._help(hand):
            requests.append((source, content))
            if content:
                content.holders.append(hand)
            if (size := size + source.size) > FETCH_BYTES:
                break
        return requests

    def _offers(self, wanted: int) -> Iterator[Request]:
        while wanted and (self.orphans or self.unfetched):
            if self.orphans:
                if not (content := self.orphans.popleft()).over and not content.holders:
                    wanted -= 1
                    yield content.sources[0], content
                continue
            self.unfetched -= 1
            source = self.returned.popleft() if self.returned else next(self.sources)
            if source.error:
                self.finish(Outcome(source, error=source.error))
                wanted -= self.documents_done % 1000 == 0  # a long run of these must not hold up the loop
            else:
                wanted -= 1
                yield source, None

    def _help(self, hand: Hand) -> Iterable[Request]:
        others = [content for content in self.open if content.has_work and hand not in content.holders]
        unopened = [content for content in others if content.todo is None and len(content.holders) < 2]
        long = [content for content in others if len(content.todo or ()) > PAGES_WORTH_HELP * len(content.holders)]
        chosen = unopened[len(unopened) // 2 :][-hand.appetite :] or sorted(long, key=lambda c: len(c.holders))[:1]
        return [(content.sources[0], content) for content in chosen]

    def hold(self, hand: Hand, content: Content, uri: str) -> None:
        if content.over or content in hand.held:
            if hand.held.get(content) != uri:
                hand.release.append(uri)
            return
        hand.held[content] = uri
        if hand not in content.holders:
            content.holders.append(hand)

    def add(self, content: Content) -> None:
        self.contents[content.sha256], self.open[content] = content, None

    def add_name(self, content: Content, source: Source) -> None:
        """A copy of a file that this run has met already."""
        content.sources.append(source)
        if content.ending:
            self._finish_name(content, source)

    def take(self, hand: Hand, workers: int) -> list[tuple[Content, Piece]]:
        pieces: list[tuple[Content, Piece]] = []
        room = hand.pace
        for content, uri in hand.held.items():
            if not content.has_work or (content.careful and pieces):
                continue
            if content.todo is None:
                pages: list[int] | None = [] if content.careful else None
            else:
                fair = room if self.unfetched else max(2, math.ceil(len(content.todo) / workers))
                pages = [
                    content.todo.popleft() for _ in range(1 if content.careful else min(room, fair, len(content.todo)))
                ]
            content.out += 1
            pieces.append((content, Piece(uri, pages, content.stored if pages is None else frozenset())))
            room -= len(pages) if pages else 1
            if room <= 0 or len(pieces) >= hand.appetite or content.careful:
                break
        return pieces

    def hand_in(self, content: Content, piece: Piece, report: PieceReport) -> None:
        """Take a piece back, with as much of it done as the report says."""
        content.out -= 1
        if content.over:
            return
        if report.error:
            self.end(content, error=report.error)
            return
        done = set(report.pages)
        if content.todo is None and report.page_count:
            content.page_count = report.page_count
            content.todo = deque(
                n for n in range(1, report.page_count + 1) if n not in done and n not in content.stored
            )
        elif content.todo is not None:
            content.todo.extendleft(page for page in reversed(piece.pages or ()) if page not in done)
        content.careful = max(0, content.careful - len(done))
        if content.todo is not None and not content.todo and not content.out:
            self.end(content)

    def suspect(self, content: Content, piece: Piece, *, hung: bool) -> None:
        """Take back a piece that a worker died with."""
        self.hand_in(content, piece, PieceReport())
        content.hung = hung or (content.hung and content.careful > 0)
        content.careful = max(content.careful, len(piece.pages) if piece.pages else SMALL_DOCUMENT_PAGES)

    def end(self, content: Content, *, error: str | None = None, recipe: str | None = None) -> None:
        self._close(content)
        reused = not error and (recipe is not None or len(content.stored) == content.page_count)
        first = content.sources[0]
        content.ending = Outcome(
            first, content.sha256, content.size, recipe or self.recipe, content.page_count, error, reused=reused
        )
        self.finish(content.ending)
        for source in content.sources[1:]:
            self._finish_name(content, source)

    def _finish_name(self, content: Content, source: Source) -> None:
        assert content.ending is not None
        first = content.ending
        error = first.error and first.error.replace(first.source.name, source.name)
        self.finish(Outcome(source, first.sha256, first.size, first.recipe, first.page_count, error, reused=not error))

    def abandon(self, content: Content) -> list[Source]:
        """Give up on a content whose file has changed. Returns its names, which are to be fetched afresh."""
        if content.over:
            return []
        self._close(content)
        del self.contents[content.sha256]
        return content.sources

    def _close(self, content: Content) -> None:
        content.over = True
        del self.open[content]
        for hand in content.holders:
            if uri := hand.held.pop(content, None):
                hand.release.append(uri)
        content.holders.clear()

    def forget(self, outcome: Outcome) -> None:
        """Its row is committed, so from now on the ledger knows the content."""
        content = self.contents.get(outcome.sha256 or "")
        if content and content.over:
            del self.contents[content.sha256]

    def drop(self, hand: Hand, requests: Iterable[Request]) -> None:
        """A worker is gone, with what it held and what it was fetching."""
        lost = dict.fromkeys(hand.held)
        for source, content in requests:
            if content:
                lost[content] = None
            else:
                self.put_back(source)
        for content in lost:
            if hand in content.holders:
                content.holders.remove(hand)
                if not content.holders:
                    self.orphans.append(content)
