"""Temporary folders that do not pile up when their owners are killed outright."""

import fcntl
import os
import shutil
import tempfile
from pathlib import Path


class Scratch:
    """A private folder, shared by this machine's processes that give the same name.

    Each holds a shared lock on it, which the kernel drops when the process dies. A folder with no lock is swept.
    """

    def __init__(self, name: str) -> None:
        sweep()
        self.path = Path(tempfile.gettempdir(), f"{_prefix()}{name}")
        while True:
            self.path.mkdir(mode=0o700, exist_ok=True)
            try:
                self._lock = os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW)
            except FileNotFoundError:
                continue
            fcntl.flock(self._lock, fcntl.LOCK_SH)
            if self.path.exists() and os.path.samestat(os.fstat(self._lock), self.path.stat()):
                break
            os.close(self._lock)  # swept between our making and our locking it
        if self.path.stat().st_uid != os.getuid():
            raise PermissionError(f"{self.path} belongs to another user")

    def close(self) -> None:
        os.close(self._lock)
        sweep()


def _prefix() -> str:
    return f"pagemill{os.getuid()}."


def sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_prefix()}*"):
        try:
            lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
        except OSError:
            continue
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder, ignore_errors=True)
        except BlockingIOError:
            pass
        finally:
            os.close(lock)
