import hashlib
import math
import random

import pytest
from proxy import faulty_proxy
from servers import s3_environment

from pagemill import storage
from pagemill.errors import StorageError
from pagemill.sources.fetching import IN_MEMORY_BYTES, Changed, fetch
from pagemill.sources.listing import describe

LARGE = random.Random(0).randbytes(IN_MEMORY_BYTES + 1)


@pytest.fixture
def proxy(s3, monkeypatch):
    with faulty_proxy(s3) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", s3_environment(proxy.port)["AWS_ENDPOINT_URL"])
        yield proxy


def test_a_large_remote_file_is_fetched_once_for_a_machine(bucket, proxy, tmp_path):
    storage.write_bytes(f"{bucket}/a.pdf", LARGE)
    source = describe(f"{bucket}/a.pdf")
    proxy.arm("cut", "GET")
    first = fetch(source, tmp_path, 10)
    proxy.requests.clear()
    assert fetch(source, tmp_path, 10) == first
    assert proxy.requests == []
    assert first.sha256 == hashlib.sha256(LARGE).hexdigest()
    first.discard()
    assert not first.parts[0].content.exists()


def test_a_remote_file_replaced_between_two_ranges_is_noticed(bucket, proxy, tmp_path):
    place = f"{bucket}/a.pdf"
    storage.write_bytes(place, LARGE)
    proxy.arm("none", "GET", then=lambda: storage.write_bytes(place, LARGE[::-1]))
    with pytest.raises(Changed):
        fetch(describe(place), tmp_path, 10)


def test_an_outage_that_outlasts_the_patience_is_the_fault_of_the_store(bucket, proxy, tmp_path):
    storage.write_bytes(f"{bucket}/a.pdf", b"x")
    source = describe(f"{bucket}/a.pdf")
    proxy.arm("throttle", count=math.inf)
    with pytest.raises(StorageError, match=r"a\.pdf"):
        fetch(source, tmp_path, 0.1)
