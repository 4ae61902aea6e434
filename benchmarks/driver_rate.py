"""Pages a second that one driver sustains with operators that do nothing, over one-page documents.

python benchmarks/driver_rate.py [--documents 200000]

All else is real: Ray, reading and hashing each file, rows, Parquet and commits. The workers share the machine with the
driver, so the driver's own CPU time is given too: on a cluster, that is the limit.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Generator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from scale import report

import pagemill
from pagemill.engine.summary import Progress
from pagemill.operators.records import Layout
from pagemill.sources.fetching import Copy


def measure(documents: int) -> dict[str, float]:
    @dataclass(frozen=True)
    class Idle:
        name: str = "idle@1"
        uses_gpu: bool = False

        def network(self, device: str, threads: int = 1) -> Any:
            page = SimpleNamespace(width=1.0, height=1.0, unit="pt")
            opened = SimpleNamespace(name="", page_count=1, damage=None, page=lambda number: page, close=lambda: None)
            Copy.open = lambda *_: opened  # in each worker: opening a PDF is an operator's work too
            return list

        def read(self, page: object) -> Generator[Any, Any, Layout]:
            yield from ()
            return Layout()

    first: list[tuple[int, float, float]] = []

    def watch(progress: Progress) -> None:
        if progress.pages and not first:
            first.append((progress.pages, time.perf_counter(), time.process_time()))
        last[:] = progress.pages, time.perf_counter(), time.process_time()  # the last call follows the last commit

    last: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(documents):
            if number % 500 == 0:
                os.makedirs(box := f"{folder}/archive/{number // 500:05}")
            with open(f"{box}/{number:08}.pdf", "wb") as file:
                file.write(b"%08d" % number)
        summary = pagemill.ingest(f"{folder}/archive", f"{folder}/lake", model=Idle(), on_progress=watch)
        assert (summary.pages, summary.failed) == (documents, 0), summary
        assert pagemill.connect(f"{folder}/lake").sql("SELECT count(*) FROM pages").fetchall() == [(documents,)]
    pages, seconds, cpu_s = (end - start for start, end in zip(first[0], last, strict=True))
    return {
        "pages/s, from the first page to the last commit": pages / seconds,
        "pages for each CPU second of the driver": pages / cpu_s,
        "pages/s, with planning and Ray's start": documents / summary.seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--documents", type=int, default=200_000)
    total = parser.parse_args().documents
    report("documents", {documents: measure(documents) for documents in (total // 10, total)})
