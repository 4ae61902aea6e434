import gzip
import io
import random

import pytest
from parcels import listed, packed, write

from pagemill import storage
from pagemill.deliveries import unpacking
from pagemill.deliveries.unpacking import SeekableGzip, entry_blocks
from pagemill.operators.errors import BadInput

KINDS = ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"]
NOISE = random.Random(0).randbytes
FILES = {"box/b [1] 100%.PDF": NOISE(3000), "./box/Übersicht.tif": NOISE(700), "../up.png": NOISE(9), "notes.txt": b"."}


def content(source):
    return b"".join(entry_blocks(source.members[0]))


@pytest.mark.parametrize("kind", KINDS)
def test_documents_inside_are_listed_and_read_without_unpacking(kind, tmp_path):
    found = listed(write(tmp_path, {f"d.{kind}": packed(kind, FILES | {"__MACOSX/box/._b.pdf": b"."})}))
    wanted = {f"d.{kind}/{name.removeprefix('./')}": data for name, data in FILES.items() if name != "notes.txt"}
    assert {name: content(source) for name, source in found.items()} == wanted
    assert [path.name for path in tmp_path.iterdir()] == [f"d.{kind}"]


@pytest.mark.parametrize("kind", KINDS[:3])
def test_containers_are_read_from_a_bucket(kind, bucket):
    storage.write_bytes(f"{bucket}/d.{kind}", packed(kind, FILES))
    assert content(listed(bucket)[f"d.{kind}/box/b [1] 100%.PDF"]) == FILES["box/b [1] 100%.PDF"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [0, 1000, 3584])
def test_truncated_container_is_a_failure(kind, length, tmp_path):
    found = listed(write(tmp_path, {f"d.{kind}": packed(kind, FILES)[:length]}))
    assert "truncated or damaged" in found[f"d.{kind}"].error


@pytest.mark.parametrize("kind", KINDS[2:])
def test_zeros_after_a_compressed_tar_are_padding(kind, tmp_path):
    found = listed(write(tmp_path, {f"d.{kind}": packed(kind, {"a.pdf": b"deed"}) + bytes(100_000)}))
    assert {name: content(source) for name, source in found.items()} == {f"d.{kind}/a.pdf": b"deed"}


def test_flipped_byte_is_caught_by_the_containers_own_checksum(tmp_path):
    for kind in ("zip", "tar.gz", "tar.bz2"):
        data = bytearray(packed(kind, {"a.pdf": NOISE(200_000)}))
        data[100_000] ^= 1
        write(tmp_path, {f"d.{kind}": bytes(data)})
    found = listed(tmp_path)
    assert "damaged" in found["d.tar.gz"].error and "damaged" in found["d.tar.bz2"].error
    with pytest.raises(BadInput, match=r"a\.pdf cannot be unpacked"):
        content(found["d.zip/a.pdf"])


def test_locked_and_nested_files_fail_by_name(tmp_path):
    locked = bytearray(packed("zip", {"a.pdf": b"."}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    found = listed(write(tmp_path, {"locked.zip": bytes(locked), "outer.tar": packed("tar", {"inner.zip": b"."})}))
    assert "password" in found["locked.zip/a.pdf"].error
    assert "Unpack the outer file" in found["outer.tar/inner.zip"].error


def test_tar_that_is_replaced_after_listing_gives_no_other_files_bytes(tmp_path):
    source = listed(write(tmp_path, {"d.tar": packed("tar", {"a.pdf": NOISE(600), "b.pdf": NOISE(50)})}))["d.tar/b.pdf"]
    content(source)
    write(tmp_path, {"d.tar": packed("tar", {"a.pdf": NOISE(30_000), "b.pdf": NOISE(50)})})
    with pytest.raises(BadInput):
        content(source)


def test_gzip_is_read_anywhere_without_starting_again(monkeypatch):
    monkeypatch.setattr(unpacking, "GZIP_STEP_BYTES", 1000)
    monkeypatch.setattr(unpacking, "GZIP_MARK_BYTES", 5000)
    plain, reads = NOISE(300_000), []

    class Counted(io.BytesIO):
        def read(self, size):
            reads.append(size)
            return super().read(size)

    members = b"".join(gzip.compress(plain[start : start + 20_000]) for start in range(0, len(plain), 20_000))
    stream, rng = io.BufferedReader(SeekableGzip(Counted(members))), random.Random(1)
    for start in (rng.randrange(len(plain)) for _ in range(100)):
        stream.seek(start)
        assert stream.read(2000) == plain[start : start + 2000]
    assert sum(reads) < 5 * len(plain)
