"""Waiting out a store's passing faults: resets, 5xx, throttling, a reply that never came."""

import errno
import random
import re
import time
from collections.abc import Callable
from typing import TypeVar

from pagemill.errors import PagemillError, StorageError
from pagemill.storage import redact

T = TypeVar("T")

BRIEF_S = 3.0  # for first contact and for queries, when a person is waiting and a typo is likelier than an outage
LONGEST_PAUSE_S = 10.0
LASTING_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENAMETOOLONG, errno.ELOOP, errno.EFBIG}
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


def cause(error: BaseException) -> str:
    """An error in one line, fit to print and to store."""
    text = getattr(error, "strerror", None) or str(error)
    if not text or (isinstance(error, FileNotFoundError) and error.errno is None):
        text = "not found" if isinstance(error, FileNotFoundError) else type(error).__name__
    plain = re.sub(r"\x1b\[[0-9;]*m|↳", "", str(text)).encode(errors="replace").decode()
    return redact(" ".join(plain.split()))[:400]


def patiently(
    action: Callable[[], T], place: str, patience_s: float, *, passing_on: tuple[type[Exception], ...] = ()
) -> T:
    """Repeat an action, with back-off, until the store lets it through or `patience_s` have gone by.

    A fault that stays becomes a `StorageError` that names the place. Errors in `passing_on` are the caller's.
    """
    give_up_at, pause_s = time.monotonic() + patience_s, 0.1
    while True:
        try:
            return action()
        except (PagemillError, *passing_on):
            raise
        except Exception as error:
            if not is_storage_fault(error):
                raise
            if is_lasting(error) or time.monotonic() >= give_up_at:
                raise StorageError(f"{place}: {cause(error)}") from error
        time.sleep(pause_s * random.uniform(0.5, 1.0))
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
