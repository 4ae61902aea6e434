import gzip
import subprocess
import sys

import pytest
from servers import S3_KEYS

from pagemill import storage
from pagemill.sources.quick_s3 import read_object


@pytest.fixture
def slow_reads(monkeypatch):
    places, original = [], storage.read_bytes
    monkeypatch.setattr(storage, "read_bytes", lambda place: places.append(place) or original(place))
    return places


def test_each_awkward_key_gives_its_own_bytes_without_s3fs(bucket, slow_reads):
    keys = ["a b.pdf", "a+b.pdf", "a%20b.pdf", "a%2520b.pdf", "Köln/#1 & [2]*.pdf", "a?b.pdf", "a", "~;=@$,'.pdf"]
    for key in keys:
        storage.write_bytes(f"{bucket}/{key}", key.encode())
    assert [read_object(f"{bucket}/{key}").decode() for key in keys] == keys
    assert not slow_reads


def test_key_that_would_be_tidied_is_left_to_s3fs(bucket, monkeypatch):
    storage.write_bytes(f"{bucket}/a.pdf", b"another file")
    monkeypatch.setattr(storage, "read_bytes", lambda place: b"its own")
    assert {read_object(f"{bucket}/{key}") for key in ("/a.pdf", "./a.pdf", "b/../a.pdf", "a.pdf/")} == {b"its own"}


def test_object_that_is_marked_as_compressed_comes_as_it_is_stored(bucket):
    filesystem, path = storage.locate(f"{bucket}/a.pdf")
    filesystem.pipe_file(path, stored := gzip.compress(b"%PDF-"), ContentEncoding="gzip")
    assert read_object(f"{bucket}/a.pdf") == stored


def test_missing_object_is_not_found_and_slows_no_other(bucket, slow_reads):
    storage.write_bytes(f"{bucket}/b.pdf", b"b")
    with pytest.raises(FileNotFoundError):
        read_object(f"{bucket}/a.pdf")
    assert read_object(f"{bucket}/b.pdf") == b"b"
    assert slow_reads == [f"{bucket}/a.pdf"]


def test_client_that_cannot_read_a_bucket_is_rested(s3, bucket, monkeypatch):
    storage.write_bytes(f"{bucket}/a.pdf", b"a")
    tries, settings = [], storage.s3_settings() | {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{s3}"}  # it speaks no TLS
    monkeypatch.setattr(storage, "s3_settings", lambda: tries.append(1) or settings)
    assert [read_object(f"{bucket}/a.pdf") for _ in range(3)] == [b"a"] * 3
    assert len(tries) == 1


def test_store_that_only_a_profile_names_is_the_one_for_every_client(s3, tmp_path):
    (tmp_path / "config").write_text(f"[default]\nregion = eu-north-1\nendpoint_url = http://127.0.0.1:{s3}\n")
    environment = S3_KEYS | {"AWS_CONFIG_FILE": str(tmp_path / "config"), "AWS_EC2_METADATA_DISABLED": "true"}
    code = "from pagemill import storage; print(*map(storage.s3_settings().get, ['AWS_ENDPOINT_URL', 'AWS_REGION']))"
    said = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert said.stdout.split() == [f"http://127.0.0.1:{s3}", "eu-north-1"]
