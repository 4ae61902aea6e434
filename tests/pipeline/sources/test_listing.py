import functools
import http.server
import os
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pagemill import storage
from pagemill.errors import WrongCall
from pagemill.sources.fetching import fetch
from pagemill.sources.inventory import read_inventory
from pagemill.sources.listing import describe, is_document, list_files


def documents(root):
    return [source for source in list_files(storage.normalise(root), 1) if is_document(source)]


def test_a_walk_survives_loops_pipes_and_litter(tmp_path):
    for name in ("b/x.JPEG", "a.Pdf", "._a.pdf", "notes.txt", "pdf"):
        storage.write_bytes(f"{tmp_path}/{name}", b"x")
    (tmp_path / "b/up").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.pdf")
    assert [(source.name, bool(source.error)) for source in documents(tmp_path)] == [
        ("a.Pdf", False),
        ("pipe.pdf", True),
        ("x.JPEG", False),
    ]


def test_a_bucket_is_listed_by_folder_and_its_tags_agree_with_a_single_look(bucket):
    for name in ("in/a [1]*?.pdf", "in/deep/b.png", "inner/c.pdf"):
        storage.write_bytes(f"{bucket}/{name}", name.encode())
    found = documents(f"{bucket}/in/")
    assert [source.uri for source in found] == [f"{bucket}/in/a [1]*?.pdf", f"{bucket}/in/deep/b.png"]
    assert found == [describe(source.uri) for source in found]
    assert len(documents(bucket)) == 3


def test_a_login_in_a_url_is_used_and_not_kept(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"content")

    class Guarded(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            return super().send_head() if self.headers["Authorization"] else self.send_error(401)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Guarded, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (source,) = documents(f"http://reader:hunter2@127.0.0.1:{server.server_port}/")
        assert fetch(source, tmp_path, 1).parts[0].content == b"content"
        server.shutdown()
    assert source.uri == f"http://127.0.0.1:{server.server_port}/a.pdf"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "a, b.pdf\n\nlost.pdf\n"),
        ("list.csv", 'path,note\n"a, b.pdf",x\nlost.pdf,\n'),
        ("list.csv", "\ufeffDelivery 7\r\n\r\nNote;File Name\r\nx;a, b.pdf\r\n;\r\n;./lost.pdf\r\n"),
    ],
)
def test_an_inventory_stands_for_the_listing(name, text, tmp_path):
    (tmp_path / "a, b.pdf").write_bytes(b"x")
    (tmp_path / name).write_bytes(text.encode())
    present, lost = read_inventory(f"{tmp_path}/{name}", [], 1)
    assert [present] == documents(tmp_path)
    assert (lost.uri, "not there" in lost.error) == (f"{tmp_path}/lost.pdf", True)


def test_an_s3_inventory_asks_the_store_nothing(tmp_path):
    table = pa.table({"bucket": ["b", "b"], "key": ["in/a.pdf", "out/b.pdf"], "size": [7, 8], "e_tag": ["abc", "def"]})
    pq.write_table(table, tmp_path / "inventory.parquet")
    (source,) = read_inventory(f"{tmp_path}/inventory.parquet", ["s3://b/in"], 0)
    assert (source.uri, source.size, source.version) == ("s3://b/in/a.pdf", 7, "7:abc")


@pytest.mark.parametrize(
    ("data", "words"), [(b"a,b\n1,2", "needs a column"), (b"path\n\xe4.pdf", "UTF-8"), (b"path,x\na,b,c", "line 2")]
)
def test_an_inventory_that_cannot_be_read_says_why(data, words, tmp_path):
    (tmp_path / "list.csv").write_bytes(data)
    with pytest.raises(WrongCall, match=words):
        list(read_inventory(f"{tmp_path}/list.csv", [], 1))
