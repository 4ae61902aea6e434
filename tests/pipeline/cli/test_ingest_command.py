import json
import os
import subprocess
import sys
import time

import psutil
import pytest
from lakes import query
from models import pdf
from servers import free_port

# Every Python process of the run loads this. It stops an attempt as well as noting it.
GUARD = """
import sys

def guard(event, arguments):
    address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost", None):
            with open({log!r}, "a") as log:
                log.write(f"{{event}} {{address}} {{sys.argv}}\\n")
            raise OSError("beyond loopback")

sys.addaudithook(guard)
"""
LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")


def sockets_of(process):
    """Those of Ray's C++ processes too, which no audit hook sees."""
    try:
        return {link.laddr.ip for child in [process, *process.children(True)] for link in child.net_connections()}
    except psutil.Error:
        return set()


def test_a_default_run_opens_no_connection_beyond_loopback_and_leaves_nothing_at_home(tmp_path):
    pdf(tmp_path / "in/a.pdf", 2)
    (tmp_path / "in/empty.pdf").touch()
    (home := tmp_path / "home").mkdir()
    (log := tmp_path / "attempts").touch()
    (tmp_path / "sitecustomize.py").write_text(GUARD.format(log=str(log)))
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(tmp_path)}
    probe = subprocess.run(
        [sys.executable, "-c", "import sys; sys.audit('socket.connect', 0, ('192.0.2.1', 9))"],
        env=environment,
        capture_output=True,
    )
    assert probe.returncode and "192.0.2.1" in log.read_text()
    log.write_text("")

    command = [sys.executable, "-c", "from pagemill.cli import main; main()", "ingest", "in", "--to", "lake", "--json"]
    run = psutil.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
    addresses = set()
    while run.poll() is None:
        addresses |= sockets_of(run)
        time.sleep(0.5)

    summary = json.loads(run.stdout.read())
    assert (run.returncode, summary["documents"], summary["pages"], summary["failed"]) == (3, 2, 2, 1)
    assert query(tmp_path / "lake", "SELECT text FROM lines ORDER BY page") == [("a page 1",), ("a page 2",)]
    assert log.read_text() == ""
    assert addresses
    assert addresses <= set(LOOPBACK)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["{}/nowhere"], 1, "no such file or folder"),
        (["nonsense://host/a"], 2, "nonsense"),
        (["s3://id:hunter2-secret@bucket/a"], 2, "AWS_ACCESS_KEY_ID"),
        (["{}", "--model", "nonsense"], 2, "not a model"),
        (["{}", "--time-budget", "soon"], 2, "not a duration"),
        (["{}", "--inventory", "{}/nowhere.csv"], 1, "nowhere.csv"),
        ([], 2, "give a SOURCE"),
    ],
)
def test_a_mistake_is_one_line_and_makes_no_lake(arguments, status, words, cli, tmp_path):
    result = cli("ingest", *(argument.format(tmp_path) for argument in arguments), "--to", tmp_path / "lake")
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1)
    assert words in result.stderr
    assert "hunter2" not in result.stderr
    assert not (tmp_path / "lake").exists()


@pytest.mark.parametrize("trouble", ["no server", "no bucket", "wrong key"])
def test_a_store_that_cannot_be_used_is_one_line(trouble, cli, tmp_path, bucket, monkeypatch):
    if trouble == "no server":
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    if trouble == "wrong key":
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "not-the-right-key")
    lake = f"{bucket}-not/lake"
    result = cli("ingest", tmp_path, "--to", lake)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert lake in result.stderr
    assert "not-the-right-key" not in result.stderr


def test_a_dry_run_and_a_retry_with_nothing_to_do_change_nothing(cli, tmp_path):
    pdf(tmp_path / "in/a.pdf", 1)
    assert "Would read 1 document" in cli("ingest", tmp_path / "in", "--to", tmp_path / "lake", "--dry-run").stdout
    assert "no lake" in cli("retry", tmp_path / "lake").stderr
    assert not (tmp_path / "lake").exists()
