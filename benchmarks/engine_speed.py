"""What the engine costs beyond its operators, and how long small jobs take. `speed.py` prints both tables.

    python benchmarks/engine_speed.py FOLDER_OF_PDFS

A pace is that of the steady state. Some 120 pages are copied ten times over, each copy with a content of its own. The
model notes when it ends each page, and the pace is taken from the end of the second tenth to the end of the ninth. The
S3 server and the relay that delays it run on the same cores as the workers. A shared machine's pace drifts by more than
what is measured here, so the two sides take turns five times, and the pair with the middle ratio is given.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pagemill
from pagemill.operators.document import open_document
from pagemill.operators.interface import Device, Model, Network, Reading, read_page
from pagemill.operators.models import load_model
from pagemill.operators.records import Page

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "tests"), str(HERE.parent / "examples")]

PAGEMILL = str(Path(sys.executable).with_name("pagemill"))
ROUND_PAGES = 120
ROUNDS = 10
PAIRS = 5
LONGEST_DOCUMENT = 30
LATENCY_S = 0.03
FLOOR, GOAL = 0.85, 0.95

Row = dict[str, Any]


@cache
def _bundled() -> Model:
    return load_model(None, None)


@dataclass(frozen=True)
class Clocked:
    """The bundled model, which notes in a file when it ends a page."""

    log: Path
    name: str = "clocked@0"
    uses_gpu: bool = False

    def network(self, device: Device, threads: int = 1) -> Network:
        return _bundled().network(device, threads)

    def read(self, page: Page) -> Reading:
        layout = yield from _bundled().read(page)
        with open(self.log, "a") as log:
            log.write(f"{time.monotonic()}\n")
        return layout

    def pages_s(self) -> float:
        ends = sorted(map(float, self.log.read_text().split()))
        first, last = 2 * len(ends) // ROUNDS, (ROUNDS - 1) * len(ends) // ROUNDS
        return (last - first) / (ends[last] - ends[first])


def rows(pdfs: Path, scratch: Path, round_pages: int = ROUND_PAGES) -> Iterator[Row]:
    folder = Path(tempfile.mkdtemp(prefix="engine", dir=scratch))
    documents, sheets = _sample(pdfs, round_pages)
    whole, single = _copies(documents, folder / "whole"), _copies(sheets, folder / "single")
    pairs = [(_ingest(whole, folder / f"ingested{at}"), _bare(whole, folder / f"bare{at}")) for at in range(PAIRS)]
    yield _row("`ingest` in steady state", "the bare operators in a process pool", pairs)
    with _distant_bucket(single, folder / "store") as bucket:
        pairs = [(_ingest(bucket, folder / f"s3{at}"), _ingest(single, folder / f"local{at}")) for at in range(PAIRS)]
    yield _row(f"one-page files from S3, {LATENCY_S * 1000:.0f} ms a request", "local disk", pairs)


def _row(work: str, beside: str, pairs: list[tuple[float, float]]) -> Row:
    ours, theirs = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
    paces = {"ours_pages_s": round(ours, 1), "theirs_pages_s": round(theirs, 1), "ratio": round(ours / theirs, 2)}
    return {"work": work, "beside": beside, **paces, "floor": FLOOR, "goal": GOAL}


def _sample(pdfs: Path, pages: int) -> tuple[list[bytes], list[bytes]]:
    """Short documents with about this many pages, and each of those pages as a file."""
    import pymupdf

    paths, documents, sheets = sorted(pdfs.rglob("*.pdf")), [], list[bytes]()
    for path in random.Random(0).sample(paths, len(paths)):
        with suppress(RuntimeError, ValueError), pymupdf.open(path) as pdf:
            if pdf.page_count <= min(LONGEST_DOCUMENT, pages - len(sheets)) and not pdf.needs_pass:
                for number in range(pdf.page_count):
                    with pymupdf.open() as sheet:
                        sheet.insert_pdf(pdf, from_page=number, to_page=number, links=False)
                        sheets.append(sheet.tobytes())
                documents.append(path.read_bytes())
    if not documents:
        sys.exit(f"{pdfs} has no PDF of at most {LONGEST_DOCUMENT} pages")
    return documents, sheets


def _copies(files: list[bytes], folder: Path) -> Path:
    folder.mkdir()
    for number, data in enumerate(files * ROUNDS):
        (folder / f"{number:05}.pdf").write_bytes(data + f"\n% copy {number}\n".encode())
    return folder


def _ingest(source: Path | str, folder: Path) -> float:
    """In a new process, as the command would be."""
    model = Clocked(folder.with_suffix(".log"))
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))  # for the workers to find `Clocked`
    with patch.dict(os.environ, PYTHONPATH=path), _pool(1) as pool:
        pool.submit(pagemill.ingest, source, folder, model=model).result()
    return model.pages_s()


def _bare(source: Path, folder: Path) -> float:
    from pagemill.engine.cluster import usable_cpus

    model = Clocked(folder.with_suffix(".log"))
    with patch.dict(os.environ, OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1"), _pool(usable_cpus()) as pool:
        list(pool.map(partial(_read_document, model), sorted(source.iterdir())))
    return model.pages_s()


def _pool(processes: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))


@cache
def _network(model: Clocked) -> Network:
    return model.network("cpu")


def _read_document(model: Clocked, path: Path) -> None:
    with open_document(path, path.name) as document:
        for number in range(1, document.page_count + 1):
            read_page(model, _network(model), document.page(number))


@contextmanager
def _distant_bucket(files: Path, folder: Path) -> Iterator[str]:
    from servers import free_port, s3_environment, s3_server

    from pagemill import storage

    port = free_port()
    with s3_server(folder, port), patch.dict(os.environ, s3_environment(port)):
        storage.locate("s3://archive")[0].mkdir("archive")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda p: storage.write_bytes(f"s3://archive/{p.name}", p.read_bytes()), files.iterdir()))
        with _delaying(port) as relay, patch.dict(os.environ, s3_environment(relay)):
            yield "s3://archive"


@contextmanager
def _delaying(store_port: int) -> Iterator[int]:
    """A port that passes bytes on to the store, and holds each request back first."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, delay: bool) -> None:
        with suppress(OSError):
            while data := await reader.read(1 << 20):
                if delay and data.startswith((b"GET ", b"HEAD ")):
                    await asyncio.sleep(LATENCY_S)
                writer.write(data)
                await writer.drain()
        writer.close()

    async def relay(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, store = await asyncio.open_connection("127.0.0.1", store_port, limit=1 << 20)
        await asyncio.gather(copy(requests, store, delay=True), copy(replies, client, delay=False))

    with asyncio.Runner() as runner, ThreadPoolExecutor(1) as thread:
        server, loop = runner.run(asyncio.start_server(relay, "127.0.0.1", 0)), runner.get_loop()
        thread.submit(loop.run_forever)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(server.close)
            loop.call_soon_threadsafe(loop.stop)


def edges(scratch: Path) -> Iterator[Row]:
    """Whole commands from a cold start, on the demo's one-page report; the median of three, but for `ingest`."""
    import pymupdf
    from sample_archive import write_report

    folder = Path(tempfile.mkdtemp(prefix="edges", dir=scratch))
    report, scan, lake = folder / "report.pdf", folder / "scan.png", folder / "lake"
    write_report(report)
    with pymupdf.open(report) as pdf:
        pdf[0].get_pixmap(dpi=300, colorspace=pymupdf.csGRAY).save(scan)

    def command(*arguments: object, program: str = PAGEMILL) -> Callable[[], object]:
        return partial(subprocess.run, [program, *map(str, arguments)], check=True, capture_output=True)

    def analysing(path: Path, **options: object) -> Callable[[], object]:
        code = "import json, sys, pagemill; pagemill.analyse(sys.argv[1], **json.loads(sys.argv[2]))"
        return command("-c", code, path, json.dumps(options), program=sys.executable)

    yield _edge("`--help`", command("--help"), 0.3)
    yield _edge("`ingest` of one file", command("ingest", report, "--to", lake), 12, repeats=1)
    yield _edge("`sql` on a small lake", command("sql", lake, "SELECT label, count(*) FROM regions GROUP BY ALL"), 1)
    yield _edge("`status` on a small lake", command("status", lake), 1)
    yield _edge("`verify` of a small lake", command("verify", lake))
    yield _edge("`export` of one page as ALTO", command("export", lake, "--format", "alto", "--to", folder / "alto"))
    yield _edge("`analyse` of one page", analysing(report), 2)
    yield _edge("the same, with `--forms`", analysing(report, forms=True))
    yield _edge("the same, scanned, with `--ocr deu`", analysing(scan, ocr="deu"), repeats=1)
    yield _viewer_page(lake, report)


def _viewer_page(lake: Path, report: Path) -> Row:
    from pagemill.viewer.server import serving
    from pagemill.viewer.templating import link

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving(lake, 0) as address:

        def visit() -> None:
            for path in ("/page", "/picture"):
                with direct.open(address + link(path, uri=str(report), page=1)) as reply:
                    reply.read()

        return _edge("a viewer page with its picture, the first one shown", visit, 0.3, repeats=1)


def _edge(name: str, action: Callable[[], object], limit_s: float | None = None, repeats: int = 3) -> Row:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return {"edge": name, "seconds": round(statistics.median(seconds), 2), "limit_s": limit_s}


def main() -> None:
    from engine_speed import edges, rows  # so that other processes find `Clocked` under the module's name

    from pagemill.terminal import columns

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pdfs", type=Path, nargs="?", help="without it, only the small jobs are timed")
    parser.add_argument("--pages", type=int, default=ROUND_PAGES * ROUNDS, help="of each run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.pdfs:
            print(columns(list(rows(options.pdfs, Path(scratch), options.pages // ROUNDS))), flush=True)
        print(columns(list(edges(Path(scratch)))))


if __name__ == "__main__":
    main()
