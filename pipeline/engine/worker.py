"""The actor that does a page's work: fetch, rasterise, segment, graph, rows.

It has two threads. One fetches and hashes the next documents; the other, alone, touches MuPDF and the model. A call
to `analyse` lasts one slice of time and reports what it got done, so little is lost when the actor dies.
"""

import errno
import gc
import os
import resource
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

import psutil
import pyarrow as pa
import ray

from pagemill import storage
from pagemill.engine.canary import canary_pdf
from pagemill.engine.messages import SMALL_DOCUMENT_PAGES, Fetched, Job, Piece, PieceReport, Report
from pagemill.engine.reading import GpuLost, Steps, Stopwatch, read_here, read_on_gpus
from pagemill.errors import PagemillError, StorageError
from pagemill.lake.rows import PageResult, page_rows
from pagemill.operators.document import Document, open_document
from pagemill.operators.errors import BadInput
from pagemill.operators.interface import Network
from pagemill.patience import cause
from pagemill.scratch import Scratch
from pagemill.sources import Source
from pagemill.sources.fetching import Changed, Copy, fetch

FETCH_THREADS = 16  # at 30 ms a request, far more files a second than a core can analyse
FIRST_PAGES = 4  # of a long document, before reporting its length
BLOAT_BYTES = 1 << 30  # growth past which the actor asks to be replaced
OWN_ERRNOS = (errno.EIO, errno.EISDIR, errno.ELOOP)

Read = tuple[int, PageResult]  # with the position of its piece


class Worker:
    def __init__(self, job: Job) -> None:
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # there is a worker for each core
        os.environ.setdefault("TOKIO_WORKER_THREADS", "1")
        self.job, self.settings = job, job.settings
        self.copies: dict[str, Copy] = {}
        self.downloads = ThreadPoolExecutor(FETCH_THREADS)
        self.kept: tuple[Copy, Document] | None = None  # a long document stays open between its ranges
        self.unexplained = False  # a page failed with an error that is not known to be its own fault

    def locate(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def prepare(self, gpus: Sequence[Any]) -> None:
        self.job.arrive(ray.util.get_node_ip_address())
        self.scratch = Scratch(self.job.provenance.run_id[-12:])
        self.model = self.job.load_model()
        with suppress(GpuLost):  # the driver hears of it from the GPU actor
            self._prove(gpus)
        gc.freeze()  # or each full collection walks all the libraries
        self.process = psutil.Process()
        self.fresh = self.process.memory_info()
        if hasattr(self.fresh, "data"):  # Linux. A greedy page then gets an error, before the machine starts killing
            _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
            limit = self.fresh.data + int(self.settings.page_memory_gb * 2**30)
            resource.setrlimit(resource.RLIMIT_DATA, (limit if ceiling < 0 else min(limit, ceiling), ceiling))

    @ray.method(concurrency_group="fetch")
    def fetch(self, sources: list[Source], release: list[str]) -> list[Fetched]:
        for uri in release:
            if copy := self.copies.pop(uri, None):
                copy.discard()
        local = all(storage.is_local(source.uri) for source in sources)
        return list((map if local else self.downloads.map)(self._fetch, sources))

    def _fetch(self, source: Source) -> Fetched:
        try:
            copy = self.copies[source.uri] = fetch(source, self.scratch.path, self.settings.patience_s)
        except BadInput as error:
            return Fetched(problem="bad", error=str(error))
        except Changed:
            return Fetched(problem="changed")
        except FileNotFoundError:
            return Fetched(problem="gone", error=f"{source.name} was listed, but is not there.")
        except PermissionError as error:
            return Fetched(problem="denied", error=f"{source.name} may not be read: {cause(error)}.")
        except OSError as error:
            raise StorageError(f"{self.scratch.path}: {cause(error)}") from None
        except Exception as error:
            # A bad sector on a disk that still answers must not hold up the rest of the archive night after night.
            own = getattr(error.__cause__, "errno", None) in OWN_ERRNOS and os.path.lexists(storage.path_of(source.uri))
            if isinstance(error, PagemillError) and not own:
                raise
            return Fetched(problem="denied", error=f"{source.name} cannot be read: {cause(error.__cause__ or error)}.")
        return Fetched(copy.sha256, copy.size)

    @ray.method(num_returns=2)
    def analyse(self, pieces: list[Piece], gpus: Sequence[Any], slice_s: float) -> tuple[Report, pa.Table]:
        start, watch, lost_gpu = time.monotonic(), Stopwatch(), None
        copies = [self.copies.get(piece.uri) for piece in pieces]
        reports: list[PieceReport] = []
        results: dict[int, list[PageResult]] = {}
        opened: dict[int, Document] = {}

        def pages() -> Iterator[Steps[Read]]:
            for position, (piece, copy) in enumerate(zip(pieces, copies, strict=True)):
                if position and time.monotonic() > start + slice_s:
                    return
                reports.append(report := PieceReport(changed=copy is None))
                for done in [done for done in opened if len(results.get(done, ())) == len(reports[done].pages)]:
                    opened.pop(done).close()
                with watch("rasterise"):
                    document = self._open(copy, report) if copy else None
                if copy is None or document is None:
                    continue
                opened[position] = document
                for number in _numbers(piece, document.page_count):
                    report.pages.append(number)
                    yield self._read(position, copy.sha256, document, number)
                    if time.monotonic() > start + slice_s:
                        return

        try:
            for position, result in self._through_model(pages(), gpus, watch):
                results.setdefault(position, []).append(result)
            if self.unexplained:
                self._prove(gpus)
        except GpuLost as lost:
            lost_gpu = lost.position
            if self.unexplained:
                results.clear()
        for position, document in opened.items():
            self._put_away(copies[position], document)
        for position, (report, copy) in enumerate(zip(reports, copies, strict=False)):
            try:
                if copy:
                    copy.check(report.pages)
            except Changed:
                report.changed = True
                results.pop(position, None)
            report.pages = [result.page for result in results.get(position, ())]
        with watch("rows"):
            rows = page_rows([result for piece in results.values() for result in piece], self.job.provenance)
        memory = self.process.memory_info()
        bloated = memory.rss - getattr(memory, "shared", 0) > self.fresh.rss + BLOAT_BYTES
        return Report(reports, time.monotonic() - start, dict(watch.seconds), rows.nbytes, bloated, lost_gpu), rows

    def _open(self, copy: Copy, report: PieceReport) -> Document | None:
        if self.kept and self.kept[0] is copy:
            (_, document), self.kept = self.kept, None
        else:
            try:
                document = copy.open(self.settings.password)
            except Exception as error:
                report.error = self._explain(error, copy.name)
                return None
        report.page_count = document.page_count
        return document

    def _put_away(self, copy: Copy | None, document: Document) -> None:
        if self.kept:
            self.kept[1].close()
        self.kept = (copy, document) if copy else None

    def _read(self, position: int, sha256: str, document: Document, number: int) -> Steps[Read]:
        """One page, from its number to its result."""
        try:
            page = document.page(number)
            layout = yield from self.model.read(page)
            size, scan_px = (page.width, page.height, page.unit), getattr(page, "scan_px", None)
            return position, PageResult(sha256, number, layout, *size, damage=document.damage, scan_px=scan_px)
        except Exception as error:
            why = self._explain(error, f"Page {number} of {document.name}")
            return position, PageResult(sha256, number, error=why, damage=document.damage)

    def _explain(self, error: Exception, what: str) -> str:
        if isinstance(error, BadInput):
            return str(error)
        self.unexplained = True
        if isinstance(error, MemoryError):
            return f"{what} needs more than the {self.settings.page_memory_gb:g} GB of memory that a page may take."
        return f"{what} could not be analysed: {type(error).__name__}: {cause(error)}"

    @cached_property
    def network(self) -> Network:
        try:
            return self.model.network("cpu")
        except Exception as error:
            raise PagemillError(f"the model {self.model.name} cannot be loaded: {cause(error)}") from error

    def _through_model(self, pages: Iterable[Steps[Read]], gpus: Sequence[Any], watch: Stopwatch) -> Iterator[Read]:
        if gpus:  # its time limit is the shorter, so that a stalled GPU is never taken for a page that hangs
            return read_on_gpus(pages, gpus, self.settings.page_limit_s / 2, watch)
        return read_here(pages, self.network, watch)

    def _prove(self, gpus: Sequence[Any]) -> None:
        """Analyse a page that is known to be good. If that fails, the fault lies with no document."""
        with open_document(canary_pdf(), "a test page") as document:
            ((_, result),) = self._through_model([self._read(0, "", document, 1)], gpus, Stopwatch())
        self.unexplained = False
        if result.error:
            raise PagemillError(f"stopped, since every page would fail, whatever its file. {result.error}")


def _numbers(piece: Piece, page_count: int) -> Sequence[int]:
    if piece.pages is not None:
        return piece.pages
    missing = [number for number in range(1, page_count + 1) if number not in piece.skip]
    return missing if len(missing) <= SMALL_DOCUMENT_PAGES else missing[:FIRST_PAGES]
