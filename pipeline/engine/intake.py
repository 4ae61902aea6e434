"""What follows from a fetched file's hash: it is new, or a copy, or known to the lake in whole or in part."""

from collections import Counter
from functools import partial

from pagemill import storage
from pagemill.engine.backlog import Backlog, Content, Hand, Request
from pagemill.engine.messages import Fetched, Job
from pagemill.engine.settling import Outcome, withdrawn
from pagemill.errors import PagemillError
from pagemill.lake.ledger import Ledger, keys
from pagemill.patience import patiently
from pagemill.sources import Source
from pagemill.sources.listing import check_root

TRIES = 4  # for a file that keeps changing, or whose rows keep getting lost
LARGEST_APPETITE = 2048
MANY_GONE = 50  # in a row, of files that this very run listed
CHECK_ROOTS_EVERY = 20  # files that could not be read

SHOWN_AS = """SELECT DISTINCT sha256, recipe, page_count FROM known SEMI JOIN wanted USING (sha256)
              WHERE recipe IS NOT NULL ORDER BY recipe"""


class Intake:
    def __init__(self, backlog: Backlog, ledger: Ledger, job: Job) -> None:
        self.backlog, self.ledger, self.settings, self.recipe = backlog, ledger, job.settings, job.provenance.recipe
        self.tries: Counter[str] = Counter()
        self.unread = self.denied = self.gone_in_a_row = 0

    def receive(self, hand: Hand, requests: list[Request], results: list[Fetched]) -> None:
        backlog, new = self.backlog, []
        for (source, content), fetched in zip(requests, results, strict=True):
            if fetched.sha256:
                self.gone_in_a_row = 0
            if content and content.sha256 == fetched.sha256:
                backlog.hold(hand, content, source.uri)
            elif content:
                hand.release.append(source.uri)
                self.changed(backlog.abandon(content))
            elif fetched.sha256 is None:
                self._unread(source, fetched)
            elif content := backlog.contents.get(fetched.sha256):
                backlog.add_name(content, source)
                backlog.hold(hand, content, source.uri)
            else:
                new.append(content := Content(fetched.sha256, fetched.size, [source]))
                backlog.add(content)
                backlog.hold(hand, content, source.uri)
        if known := self.ledger.may_know([content.sha256 for content in new]):
            self._recognise([backlog.contents[sha256] for sha256 in known])
        if requests and not hand.held:  # nothing to analyse: hashing sets the pace
            hand.appetite = min(2 * hand.appetite, LARGEST_APPETITE)

    def _recognise(self, contents: list[Content]) -> None:
        hashes = [content.sha256 for content in contents]
        held, gone = self.ledger.held(hashes), withdrawn(self.ledger, hashes)
        whole: dict[str, tuple[str, int]] = {}
        for row in self.ledger.select(SHOWN_AS, wanted=keys("sha256", hashes)).to_pylist():
            pages = held.get((row["sha256"], row["recipe"]))
            will_do = row["recipe"] == self.recipe or (not self.settings.reprocess and row["sha256"] not in whole)
            if pages and len(pages.pages) == row["page_count"] and will_do and not self.settings.retry:
                whole[row["sha256"]] = row["recipe"], row["page_count"]
        for content in contents:
            if content.sha256 in gone:
                self.backlog.end(content)
            elif content.sha256 in whole:
                recipe, content.page_count = whole[content.sha256]
                self.backlog.end(content, recipe=recipe)
            elif pages := held.get((content.sha256, self.recipe)):
                content.stored = frozenset(pages.pages).difference(pages.failed if self.settings.retry else ())

    def _unread(self, source: Source, fetched: Fetched) -> None:
        if fetched.problem == "changed":
            self.changed([source])
            return
        if fetched.problem == "gone":
            places = dict.fromkeys(member.uri for member in source.members) or [source.uri]
            if all(patiently(partial(storage.exists, place), place, self.settings.patience_s) for place in places):
                if not self.again(source):  # it was not merely being replaced
                    raise PagemillError(f"a Ray node cannot see {source.uri}. Every node needs the same paths mounted.")
                return
            self.gone_in_a_row += not (self.settings.inventory or self.settings.retry)  # those lists may be stale
            if self.gone_in_a_row >= MANY_GONE:
                raise PagemillError(f"stopped, since files vanish one after another, as {source.uri}: is it unmounted?")
        if fetched.problem != "bad" and not self.settings.retry and self.unread % CHECK_ROOTS_EVERY == 0:
            for root in self.settings.sources:  # keys that have expired, say, are no fault of the file
                check_root(root, self.settings.patience_s)
        self.unread += fetched.problem != "bad"
        self.denied += fetched.problem == "denied"
        self.backlog.finish(Outcome(source, error=fetched.error, passing=fetched.problem != "bad"))

    def changed(self, sources: list[Source]) -> None:
        for source in sources:
            if not self.again(source):
                error = f"{source.name} kept changing while it was being read. The next run will try it again."
                self.backlog.finish(Outcome(source, error=error, passing=True))

    def again(self, source: Source) -> bool:
        """Put a file back to be fetched afresh, unless it has had all its tries."""
        self.tries[source.uri] += 1
        if self.tries[source.uri] >= TRIES:
            return False
        self.backlog.put_back(source)
        return True
