"""Serving the viewer on loopback."""

import errno
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import uvicorn

from pagemill.errors import PagemillError
from pagemill.viewer.app import make_app
from pagemill.viewer.pictures import Pictures
from pagemill.viewer.snapshot import Snapshots

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765


@contextmanager
def serving(lake: str, port: int | None = None) -> Iterator[str]:
    """Serve a lake until the block ends, and give the address. Without a port: the usual one, or else a free one."""
    with _listen(port) as listener, closing(Snapshots(lake)) as snapshots, closing(Pictures()) as pictures:
        app = make_app(snapshots, pictures)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        raise PagemillError(f"port {port}: {os.strerror(error.errno or 0)}; choose another with --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each reply waits 40 ms for an ACK
    return listener
