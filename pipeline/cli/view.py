"""`pagemill view`"""

import os
import signal
import sys
import threading
from contextlib import suppress

import click


@click.command()
@click.argument("lake")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8765, or a free one if that is taken.")
@click.option("--browser/--no-browser", default=None, help="Open a browser. Default: from a terminal on a desktop.")
def command(lake: str, port: int | None, browser: bool | None) -> None:
    """Look at a lake in a browser: its runs, its failures, and each page with its regions."""
    import webbrowser

    from pagemill.viewer.server import serving

    if browser is None:  # without a desktop, a text browser would take over the terminal
        desktop = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
        browser = desktop and sys.stdout.isatty()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that copies of remote files are removed
    with suppress(KeyboardInterrupt), serving(lake, port) as address:
        click.echo(address)
        click.echo("Ctrl-C stops the viewer.", err=True)
        if browser:
            webbrowser.open(address)
        threading.Event().wait()
