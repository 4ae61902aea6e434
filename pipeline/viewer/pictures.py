"""Pictures of pages, drawn from their sources. The lake holds no pixels."""

import io
import threading
from collections import OrderedDict
from contextlib import ExitStack

from PIL import Image

from pagemill.operators.document import Document
from pagemill.sources.stored import open_stored
from pagemill.viewer.snapshot import Row, Snapshot

SIDES_PX = {"small": 480, "large": 1800, "huge": 4200}
OPEN_DOCUMENTS = 4
CACHE_BYTES = 64 * 2**20


class Pictures:
    def __init__(self) -> None:
        self._lock = threading.Lock()  # MuPDF may be used by one thread at a time
        self._open: OrderedDict[tuple[str, str], tuple[Document, ExitStack]] = OrderedDict()
        self._drawn: OrderedDict[tuple[str, str, int, str], bytes] = OrderedDict()
        self._drawn_bytes = 0

    def jpeg(self, snapshot: Snapshot, sheet: Row, size: str) -> bytes:
        key = (sheet["uri"], sheet["version"], sheet["page"], size)
        if drawn := self._drawn.get(key):
            return drawn
        with self._lock:
            if key not in self._drawn:
                pixels = self._document(snapshot, key[:2]).page(sheet["page"]).render(SIDES_PX[size], colour=True)
                Image.fromarray(pixels).save(out := io.BytesIO(), "JPEG", quality=85)
                while self._drawn_bytes > CACHE_BYTES:
                    self._drawn_bytes -= len(self._drawn.popitem(last=False)[1])
                self._drawn[key] = out.getvalue()
                self._drawn_bytes += len(self._drawn[key])
            return self._drawn[key]

    def _document(self, snapshot: Snapshot, key: tuple[str, str]) -> Document:
        if key not in self._open:
            stack = ExitStack()
            self._open[key] = stack.enter_context(open_stored(snapshot.connection, key[0])), stack
        self._open.move_to_end(key)
        if len(self._open) > OPEN_DOCUMENTS:
            self._open.popitem(last=False)[1][1].close()
        return self._open[key][0]

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1][1].close()
