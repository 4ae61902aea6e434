"""The folder or bucket that an export goes to. A file appears there only once it is whole."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from tempfile import NamedTemporaryFile
from typing import Self

from pagemill import storage
from pagemill.errors import StorageError
from pagemill.patience import BRIEF_S, cause, patiently

PATIENCE_S = 300.0
UPLOADS = 16  # in flight, so that a store's latency does not set the pace
UPLOAD_BYTES = 64 * 2**20
IN_MEMORY_CHARACTERS = 8 * 2**20  # a longer file goes through the temporary folder


class Target:
    def __init__(self, place: str) -> None:
        self.place, self.files = place, 0
        self._local = storage.is_local(place)
        self._folder = ""  # the last one made
        self._pool = ThreadPoolExecutor(UPLOADS)
        self._uploads: deque[tuple[Future[None], int]] = deque()

    def write(self, name: str, data: bytes) -> None:
        place = storage.join(self.place, name)
        if self._local:
            self._publish(place, lambda draft: _write_file(draft, data))
        elif not self.files:
            self._patiently(lambda: storage.write_bytes(place, data), place)
        else:
            while len(self._uploads) >= UPLOADS or sum(size for _, size in self._uploads) > UPLOAD_BYTES:
                self._uploads.popleft()[0].result()
            upload = self._pool.submit(self._patiently, lambda: storage.write_bytes(place, data), place)
            self._uploads.append((upload, len(data)))
        self.files += 1

    def stream(self, name: str, parts: Iterable[str]) -> None:
        """Write text of any length in flat memory."""
        parts, head, length = iter(parts), [], 0
        for part in parts:
            head.append(part)
            length += len(part)
            if length > IN_MEMORY_CHARACTERS:
                return self._spool(name, chain(head, parts))
        self.write(name, "".join(head).encode())

    def _spool(self, name: str, parts: Iterable[str]) -> None:
        try:
            with NamedTemporaryFile("w", encoding="utf-8", newline="", prefix="pagemill-") as spool:
                spool.writelines(parts)
                spool.flush()
                self.copy(name, spool.name)
        except OSError as error:
            raise StorageError(f"the temporary copy of {name}: {cause(error)}; set TMPDIR to a larger disk") from None

    def copy(self, name: str, local: str) -> None:
        place = storage.join(self.place, name)
        if self._local:
            self._publish(place, lambda draft: shutil.copyfile(local, draft))
        else:
            filesystem, path = storage.locate(place)
            self._patiently(lambda: filesystem.put_file(local, path), place)
        self.files += 1

    def _publish(self, place: str, write: Callable[[str], object]) -> None:
        draft = f"{place}.{os.getpid()}.part"

        def publish() -> None:
            if (folder := os.path.dirname(place)) != self._folder:
                os.makedirs(folder, exist_ok=True)
                self._folder = folder
            try:
                write(draft)
                os.replace(draft, place)
            except BaseException:
                if os.path.exists(draft):
                    os.unlink(draft)
                raise

        self._patiently(publish, place)

    def _patiently(self, action: Callable[[], None], place: str) -> None:
        patiently(action, place, PATIENCE_S if self.files else BRIEF_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        try:
            while kind is None and self._uploads:
                self._uploads.popleft()[0].result()
        finally:
            self._pool.shutdown(wait=False, cancel_futures=True)


def _write_file(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)
