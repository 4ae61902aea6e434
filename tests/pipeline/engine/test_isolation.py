"""A fault costs the page that caused it, and no fault from outside is blamed on a page."""

import os
import signal
from dataclasses import dataclass

import pytest
from lakes import query
from models import LineModel, pdf

import pagemill
from pagemill.sources.fetching import IN_MEMORY_BYTES

pytestmark = pytest.mark.usefixtures("local_ray")


def test_a_page_that_hangs_crashes_or_hogs_memory_costs_that_page_alone(tmp_path):
    pdf(tmp_path / "in/a.pdf", ["one", "SEGFAULT", "three", "HOG", "RAISE"])
    pdf(tmp_path / "in/b.pdf", ["one", "HANG", "three"])
    pdf(tmp_path / "in/c.pdf", 5)

    summary = pagemill.ingest(tmp_path / "in", tmp_path / "lake", model=LineModel(), page_timeout_s=3)

    assert (summary.pages, summary.failed_pages, summary.failed) == (9, 4, 2)
    errors = query(tmp_path / "lake", "SELECT error FROM pages WHERE status = 'failed' ORDER BY uri, page")
    for (error,), words in zip(errors, ["crashed", "GB of memory", "told to", "limit of 3 s"], strict=True):
        assert words in error
    assert query(tmp_path / "lake", "SELECT status FROM documents ORDER BY uri") == [
        ("partial",),
        ("partial",),
        ("done",),
    ]


@dataclass(frozen=True)
class Eventful(LineModel):
    """Something happens, once, while the third page is being read."""

    event: str = ""
    path: str = ""

    def read(self, page):
        if page.text.lines.texts and len(self.noted("page")) == 2 and not self.noted("event"):
            self.note("event 0 0")
            getattr(self, self.event)()
        if self.event == "break_down" and self.noted("event"):
            raise OSError("the licence server is down")
        return (yield from super().read(page))

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def bloat(self):
        globals()["leak"] = b"x" * (1200 << 20)

    def break_down(self):
        pass

    def overwrite(self):
        padded(self.path, ["second version"] * 6)


def padded(path, pages):
    """Too large to be held in memory, so that it is read where it lies."""
    data = pdf(path, pages).read_bytes()
    with open(path, "ab") as file:
        file.write(b"\n" * IN_MEMORY_BYTES + data[data.rindex(b"startxref") :])


@pytest.mark.parametrize("event", ["die", "bloat"])
def test_a_worker_that_is_killed_or_bloats_is_replaced_and_nothing_is_blamed(event, tmp_path):
    pdf(tmp_path / "in/a.pdf", 100)
    model = Eventful(log=str(tmp_path / "log"), event=event)
    summary = pagemill.ingest(tmp_path / "in", tmp_path / "lake", model=model, workers=1)
    assert (summary.pages, summary.failed) == (100, 0)
    assert len({pid for pid, _ in model.noted("page")}) == 2


def test_a_file_that_changes_while_it_is_read_is_not_stored_as_a_mixture(tmp_path):
    padded(tmp_path / "in/a.pdf", ["first version!"] * 6)
    model = Eventful(log=str(tmp_path / "log"), event="overwrite", path=str(tmp_path / "in/a.pdf"))
    assert pagemill.ingest(tmp_path / "in", tmp_path / "lake", model=model, workers=1).failed == 0
    stored = query(tmp_path / "lake", "SELECT region_texts, count(*) FROM stored.pages GROUP BY 1")
    assert stored == [(["second version"], 6)]


def test_a_cause_that_would_fail_every_page_stops_the_run_and_fails_none(tmp_path):
    for number in range(5):
        pdf(tmp_path / f"in/{number}.pdf", 2)
    model = Eventful(log=str(tmp_path / "log"), event="break_down")
    with pytest.raises(pagemill.PagemillError, match=r"every page would fail.*licence server"):
        pagemill.ingest(tmp_path / "in", tmp_path / "lake", model=model, workers=1)
    assert query(tmp_path / "lake", "FROM stored.pages WHERE status = 'failed'") == []
    assert query(tmp_path / "lake", "SELECT status FROM runs") == [("failed",)]


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.pdf", "wb") as sparse:
        sparse.truncate(1 << 40)
    summary = pagemill.ingest(tmp_path / "huge.pdf", tmp_path / "lake", model=LineModel())
    assert "limit of 8 GB" in summary.failures[0]["error"]
