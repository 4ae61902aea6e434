"""How quickly the viewer answers on a large lake, and the picture of it in the README.

    python benchmarks/viewer.py time --pages 1000000
    python benchmarks/viewer.py screenshot LAKE docs/viewer.png

The generated lake takes about 3 GB of disk for a million pages. Its pages have regions, lines and text, but no
words, which the viewer never reads, and no sources, so drawing is not timed.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import psutil

import pagemill
from pagemill.terminal import columns
from pagemill.viewer.server import serving
from pagemill.viewer.templating import link

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

REPEATS = 9
RICHEST_PAGE = """
SELECT uri, page FROM regions GROUP BY uri, page
ORDER BY count(DISTINCT label) FILTER (score > 0.7 AND (text <> '' OR label = 'picture')) DESC,
         avg(score) DESC, uri, page
"""
DRAWN = "return [...document.images].every(image => image.complete || image.getBoundingClientRect().top > innerHeight)"


def time_requests(pages: int) -> None:
    from exports import DOCUMENT_PAGES, generated_lake

    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        lake = generated_lake(Path(scratch), pages, with_words=False)
        uris = [uri for (uri,) in pagemill.connect(lake).sql("SELECT uri FROM documents").fetchall()]
        requests: dict[str, Callable[[], str]] = {
            "overview": lambda: "/",
            "grid, anywhere": lambda: link("/pages", after=chance.randrange(pages)),
            "grid, by label and confidence": lambda: link("/pages", label="caption", below=0.5),
            "grid, a common word": lambda: link("/pages", text="the"),
            "grid, one step of a search in vain": lambda: link("/pages", text="zebra"),
            "a thumbnail's outlines": lambda: link("/outlines", uri=chance.choice(uris)),
            "a page, anywhere": lambda: link("/page", uri=chance.choice(uris), page=chance.randint(1, DOCUMENT_PAGES)),
        }
        started = clocks()
        with serving(lake, 0) as address:
            rows = [summary("start", [since(started)])]
            for name, path in requests.items():
                rows.append(summary(name, [fetch(address + path()) for _ in range(REPEATS)]))
            print(columns(rows))
            print(f"{pages:,} pages; {psutil.Process().memory_info().rss // 2**20:,} MB in use")


def clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def since(started: tuple[float, float]) -> list[float]:
    return [1000 * (now - then) for now, then in zip(clocks(), started, strict=True)]


def fetch(url: str) -> list[float]:
    started = clocks()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        reply.read()
    return since(started)


def summary(name: str, times: list[list[float]]) -> dict[str, object]:
    wall, cpu = (round(statistics.median(clock)) for clock in zip(*times, strict=True))
    return {"request": name, "median ms": wall, "of CPU": cpu, "slowest ms": round(max(times)[0])}


def screenshot(lake: str, file: str, path: str | None) -> None:
    from browsers import chromium
    from servers import wait_until

    if path is None:
        uri, page = pagemill.connect(lake).sql(f"{RICHEST_PAGE} LIMIT 1").fetchall()[0]
        path = link("/page", uri=uri, page=page)
    with serving(lake, 0) as address, chromium(1360, 860, scale=1.5) as browser:
        browser.get(address + path)
        wait_until(lambda: browser.execute_script(DRAWN), what="the pictures")
        Path(file).write_bytes(browser.get_screenshot_as_png())
    print(f"{file}: {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    timing, picture = commands.add_parser("time"), commands.add_parser("screenshot")
    timing.add_argument("--pages", type=int, default=1_000_000)
    timing.set_defaults(run=time_requests)
    picture.add_argument("lake")
    picture.add_argument("file")
    picture.add_argument("--path", help="such as / or /pages; by default, the page with the most kinds of region")
    picture.set_defaults(run=screenshot)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
