"""Opening and committing after a year of nights, and after a tenth of it, against a new lake with the same documents.

python benchmarks/nights.py [--nights 365]

Each night adds 20 documents and replaces 5, through the commits that an ingest makes, and then runs `maintain`, whose
clock is set so that seven nights are retained.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import big_lakes
from scale import report

import pagemill
from pagemill.lake import Lake
from pagemill.lake.ledger import Ledger
from pagemill.lake.runs import record_run
from pagemill.upkeep.maintain import maintain
from pagemill.upkeep.retention import DEFAULT
from pagemill.upkeep.verify import verify

ADDED, REPLACED = 20, 5
REPEATS = 15


def commit(ledger: Ledger, uris: list[str], edition: int, day: date) -> None:
    lake, hashes = ledger.lake, big_lakes.content_hashes(uris, edition)
    pages = lake.pages.write(big_lakes.pages_of(hashes), big_lakes.partition(day))
    lake.pages.change(lambda: ([pages], []))
    rows = big_lakes.documents_of(uris, hashes).to_pylist()
    lake.documents.change(partial(ledger.rewrite, uris, lambda old: rows))


def live_through(place: str, nights: int) -> list[str]:
    """Returns the documents. The days are dated back from the one that `maintain` takes for today."""
    uris: list[str] = []
    ends: list[datetime] = []
    with tempfile.TemporaryDirectory() as folder, closing(Ledger(Lake(place, create=True), Path(folder))) as ledger:
        for night in range(nights):
            replaced = random.Random(night).sample(uris, min(REPLACED, len(uris)))
            uris += [f"/archive/{night:04}/{number}.pdf" for number in range(ADDED)]
            run = {"run_id": str(night), "status": "unfinished", "started_at": datetime.now(UTC)}
            record = record_run(ledger.lake.runs, run)
            commit(ledger, replaced + uris[-ADDED:], night, date.today() + DEFAULT - timedelta(nights - night))
            record_run(ledger.lake.runs, run | {"status": "finished"}, record)
            ends.append(datetime.now(UTC))
            maintain(place, now=ends[max(0, night - DEFAULT.days)] + DEFAULT)
    return uris


def measure(nights: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        places = {"aged": f"{folder}/aged", "fresh": f"{folder}/fresh"}
        uris = live_through(places["aged"], nights)
        findings = verify(places["aged"], sources=False, quick=True)
        assert findings.ok and (findings.pages, findings.unshown_pages) == (nights * ADDED, 0)
        run = {"run_id": "0", "status": "finished", "started_at": datetime.now(UTC)}
        record_run(big_lakes.build(places["fresh"], uris).runs, run)
        figures = {"files in use": float(findings.files), "files in all": len(list(Path(places["aged"]).rglob("*.*")))}
        times = defaultdict(list)
        for name, place in [*places.items()] * REPEATS:  # by turns, so that both meet the same noise
            start = time.perf_counter()
            pagemill.connect(place).close()
            times["opening", name].append(time.perf_counter() - start)
        ledgers = {name: Ledger(Lake(place), Path(tempfile.mkdtemp(dir=folder))) for name, place in places.items()}
        for repeat, (name, ledger) in enumerate([*ledgers.items()] * REPEATS):
            start = time.perf_counter()
            commit(ledger, [f"/archive/late/{repeat}.pdf"], 0, date.today())
            times["committing", name].append(time.perf_counter() - start)
        for what in ("opening", "committing"):
            aged, fresh = (1000 * statistics.median(times[what, name]) for name in places)
            figures |= {f"{what}, aged: ms": aged, f"{what}, fresh: ms": fresh, f"{what}: ratio": aged / fresh}
        return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nights", type=int, default=365)
    total = parser.parse_args().nights
    report("nights", {nights: measure(nights) for nights in (total // 10, total)})
