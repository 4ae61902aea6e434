"""Waiting out a store's passing faults: resets, 5xx, throttling, a reply that never came."""

import errno
import random
import re
import socket
import time
from collections.abc import Callable
from typing import TypeVar

from pagemill.errors import StorageError
from pagemill.storage import redact

T = TypeVar("T")

BRIEF_S = 3.0  # for queries and first contact, when a person is waiting and a typo is likelier than an outage
LONGEST_PAUSE_S = 10.0
LASTING_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENAMETOOLONG, errno.ELOOP, errno.EFBIG}
ABSENT_ERRNOS = {errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH}
LASTING_TYPES = (FileNotFoundError, PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError)
LASTING_WORDS = re.compile(
    "No space left|quota exceeded|Read-only file|Permission denied|403 Forbidden|NoSuchBucket|locate credentials"
    "|CRC checksum|deserialize thrift|ZSTD decompression"  # Arrow tells of a damaged file by an OSError
)
STORAGE_LIBRARIES = {"botocore", "aiobotocore", "aiohttp", "fsspec", "deltalake", "_internal", "ftplib"}


def is_storage_fault(error: BaseException) -> bool:
    return isinstance(error, OSError | EOFError) or type(error).__module__.partition(".")[0] in STORAGE_LIBRARIES


def is_lasting(error: BaseException) -> bool:
    if isinstance(error, LASTING_TYPES) or getattr(error, "errno", None) in LASTING_ERRNOS:
        return True
    return LASTING_WORDS.search(str(error)) is not None


def is_absent(error: BaseException | None) -> bool:
    """Whether nothing answers at the address at all, as opposed to a server that is in trouble."""
    while error is not None:
        if isinstance(error, socket.gaierror) or getattr(error, "errno", None) in ABSENT_ERRNOS:
            return True
        if "ConnectTimeout" in type(error).__name__:
            return True
        error = error.__cause__ or error.__context__
    return False


def cause(error: BaseException) -> str:
    """An error in one line, fit to print and to store."""
    text = getattr(error, "strerror", None) or str(error)
    if isinstance(error, FileNotFoundError) and error.errno is None and "does not exist" not in text:
        text = "not found"  # fsspec's message is only the path
    text = text or type(error).__name__
    plain = re.sub(r"\x1b\[[0-9;]*m|↳", "", str(text)).encode(errors="replace").decode()
    return redact(" ".join(plain.split()))[:400]


def patiently(
    action: Callable[[], T],
    place: str,
    patience_s: float,
    *,
    passing_on: tuple[type[Exception], ...] = (),
    first_contact: bool = False,
) -> T:
    """Repeat an action, with back-off, until the store lets it through or `patience_s` have gone by.

    A fault that stays becomes a `StorageError` that names the place. Errors in `passing_on` are the caller's.
    At `first_contact`, an address where nothing answers is given up on soon.
    """
    start, pause_s = time.monotonic(), 0.1
    while True:
        try:
            return action()
        except Exception as error:
            if isinstance(error, passing_on) or not is_storage_fault(error):
                raise
            limit_s = min(BRIEF_S, patience_s) if first_contact and is_absent(error) else patience_s
            if is_lasting(error) or time.monotonic() - start >= limit_s:
                raise StorageError(f"{place}: {cause(error)}") from error
        time.sleep(pause_s * random.uniform(0.5, 1.0))
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
