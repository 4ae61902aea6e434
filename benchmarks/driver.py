"""How many one-page documents a second the engine sustains when the operators do nothing.

    python benchmarks/driver.py [--documents 200000]

Files are really listed, read and hashed, and rows really written and committed; only opening and analysing a document
are left out. It runs at the given size and at a tenth of it. Workers and driver share this machine, so the last column,
from the driver's own CPU time, is what one driver could feed on a cluster.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import pagemill
from pagemill.engine.run import Run
from pagemill.engine.settings import Settings
from pagemill.operators.document import Document
from pagemill.operators.interface import Network, Reading
from pagemill.operators.records import Layout


class Blank(Document):
    name, page_count, width, height, unit = "blank", 1, 1.0, 1.0, "pt"

    def _load(self, number: int) -> Any:
        return self

    def close(self) -> None:
        pass


class NoModel:
    name, uses_gpu = "nothing@0", False

    def network(self, device: str, threads: int = 1) -> Network:
        from pagemill.sources import fetching

        vars(fetching)["open_document"] = lambda *_: Blank()  # this runs in each worker
        return lambda images: []

    def read(self, page: object) -> Reading:
        yield from ()
        return Layout()


def measure(count: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            path = Path(folder, "in", f"{number // 1000:04}", f"{number:08}.pdf")
            if number % 1000 == 0:
                path.parent.mkdir(parents=True)
            path.write_bytes(b"%d" % number)
        marks: list[tuple[int, float, float]] = []
        with Run(Settings([f"{folder}/in"], f"{folder}/lake", model=NoModel())) as run:
            run.plan()
            run.process(lambda progress: marks.append((progress.pages, time.monotonic(), time.process_time())))
        assert pagemill.connect(f"{folder}/lake").sql("SELECT count(*) FROM pages").fetchall() == [(count,)]
    start = max((mark for mark in marks if mark[0] == 0), default=marks[0])  # just before the first page
    pages, wall_s, cpu_s = (last - first for last, first in zip(marks[-1], start, strict=True))
    return f"{count:>10,} {count / run.summary.seconds:>12,.0f} {pages / wall_s:>12,.0f} {pages / cpu_s:>16,.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--documents", type=int, default=200_000)
    documents = parser.parse_args().documents
    print(f"{'documents':>10} {'whole run /s':>12} {'sustained /s':>12} {'per driver CPU s':>16}")
    for size in (documents // 10, documents):
        print(measure(size), flush=True)
