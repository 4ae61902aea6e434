import io
import socket
import subprocess
import sys

import httpx2 as httpx
import pytest
from lakes import Stored, build_lake, layout
from lxml import html
from PIL import Image
from servers import wait_until

from pagemill.errors import PagemillError
from pagemill.viewer import search, snapshot
from pagemill.viewer.server import serving

BOOK = "<i>a & b#1%.pdf"


@pytest.fixture(scope="module")
def client(address):
    with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        yield client


def found(client, **wanted):
    """The file name and page of every card, to the end of the grid."""
    cards, reply = [], client.get("/pages", params=wanted)
    while True:
        grid = html.fromstring(reply.raise_for_status().text)
        for link in map(httpx.URL, grid.xpath("//a[@class='card']/@href")):
            cards.append((link.params["uri"].rpartition("/")[2], int(link.params["page"])))
        if not (more := grid.xpath("//a[@id='more']/@href")):
            return cards
        reply = client.get(more[0])


def test_filters_apply_to_one_and_the_same_region(client):
    assert len(set(found(client))) == 64
    assert found(client, label="table") == [("report.pdf", 2)]
    assert found(client, below=0.5) == found(client, below=0.9) == [(BOOK, 7)]
    assert found(client, below=0.5, label="title") == []
    assert found(client, text=" WAS  rebuilt", label="", below="") == [("report.pdf", 1)]
    assert found(client, text="leaf 5", collection="book") == [(BOOK, n) for n in (5, *range(50, 60))]
    assert found(client, text="well-mended sentence") == [(BOOK, 20)]
    assert found(client, document="/archive/scans/letter.tif") == [("letter.tif", 1), ("letter.tif", 2)]
    assert found(client, text="' OR 1=1 --") == found(client, text="%") == found(client, run="none") == []


@pytest.mark.parametrize("chunk_pages", [7, 50])
def test_a_search_in_many_steps_finds_each_page_once(viewed, monkeypatch, chunk_pages):
    monkeypatch.setattr(snapshot, "CHUNK_PAGES", chunk_pages)
    monkeypatch.setattr(search, "SEARCH_S", 0)
    with serving(viewed / "lake", 0) as address, httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        assert sorted(found(client, label="title")) == [*((BOOK, n) for n in range(1, 60)), ("report.pdf", 1)]


def test_a_run_leads_to_its_failures(client):
    overview = html.fromstring(client.get("/").text)
    (link,) = overview.xpath("//table[@id='runs']//a[@class='bad']/@href")
    causes = html.fromstring(client.get(link).text).xpath("//td[@class='cause']/text()")
    assert causes == ["it needs a password", "the image cannot be decoded"]
    assert "password" not in client.get("/failures?collection=book").text
    assert len(html.fromstring(client.get("/runs").text).xpath("//tr[td]")) == 2
    assert "cannot be decoded" in client.get("/page?uri=/archive/scans/letter.tif&page=2").text


def test_nothing_but_the_lakes_pages_is_served(client, viewed):
    picture = client.get("/picture", params={"uri": str(viewed / BOOK), "page": 60, "size": "small"})
    assert Image.open(io.BytesIO(picture.content)).size == (360, 480)
    for route in ("/picture", "/page", "/outlines"):
        assert client.get(route, params={"uri": str(viewed / "private.pdf")}).status_code == 404
        assert client.get(route, params={"uri": str(viewed / BOOK), "page": 61}).status_code == 404
    for path in ("/static/%2e%2e/app.py", "/docs", "/openapi.json"):
        assert client.get(path).status_code == 404
    assert client.post("/pages").status_code == 405


def test_a_foreign_host_name_is_refused(client):
    assert client.get("/", headers={"Host": "archive.example"}).status_code == 400
    assert client.get("/", headers={"Host": "localhost:9000"}).status_code == 200  # as through an SSH tunnel


@pytest.mark.parametrize(
    "path", ["/pages?below=high", "/pages?below=nan", "/pages?after=-1", "/page", "/runs?skip=1e99"]
)
def test_a_mistyped_address_gets_a_message(client, path):
    reply = client.get(path)
    assert (reply.status_code, "cannot be shown" in reply.text) == (400, True)


def test_later_runs_appear_without_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "FRESH_S", 0.1)
    monkeypatch.setattr(snapshot, "INDEXING_SHARE", 1)
    lake = build_lake(tmp_path, [])
    with serving(lake, 0) as address, httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        assert "Nothing has been ingested" in client.get("/").text
        build_lake(lake, [Stored("/new.pdf", [layout(("text", "a"))])])
        assert wait_until(lambda: found(client), 60) == [("new.pdf", 1)]


def test_the_command_serves_until_it_is_stopped(viewed):
    command = [sys.executable, "-c", "from pagemill.cli import main; main()", "view", viewed / "lake", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert "book" in httpx.get(address, timeout=60, trust_env=False).text
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_taken_port_or_a_missing_lake_is_one_line(viewed, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for lake, port, said in ((viewed / "lake", taken.getsockname()[1], "in use"), (tmp_path, 0, "no lake")):
            with pytest.raises(PagemillError, match=said), serving(lake, port):
                pass
