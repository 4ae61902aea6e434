"""A Prefect server on loopback that ends with the process that started it, even if that one is killed outright.

It keeps its records where Prefect does (`PREFECT_HOME`), so `prefect server start` shows them later.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pagemill.errors import PagemillError

START_S = 240.0  # its first start builds a database
STOP_S = 5.0


@contextmanager
def loopback_server(port: int = 0, *, full: bool = False) -> Iterator[str]:
    """Gives the server's API URL. A `full` one has the UI and the scheduler, which a single run does not need."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise PagemillError(f"a Prefect server cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    with tempfile.TemporaryFile() as log:
        with listener:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), "full" if full else "brief"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                env=os.environ | {"PREFECT_API_URL": url, "PREFECT_UI_ENABLED": str(full)},
                start_new_session=True,  # Ctrl-C must leave it up to hear how the run ended
            )
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            try:
                direct.open(f"{url}/health", timeout=START_S).close()  # the socket holds the request until it is up
            except OSError as error:
                log.seek(0)
                last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise PagemillError(f"a Prefect server could not start: {last_words or error}") from None
            try:
                yield url
            finally:
                _send_queued_logs()
        finally:
            with suppress(subprocess.TimeoutExpired):
                server.communicate(timeout=STOP_S + 1)
            server.kill()


def _send_queued_logs() -> None:
    """Prefect sends logs every few seconds, and complains at exit of those that found no server."""
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=STOP_S)


def _serve(descriptor: int, *, full: bool) -> None:
    def end_with_parent() -> None:
        os.read(0, 1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(STOP_S)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(ephemeral=not full), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _serve(int(sys.argv[1]), full=sys.argv[2] == "full")
