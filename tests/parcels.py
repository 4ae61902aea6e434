"""Deliveries made on the spot, and what a listing makes of them."""

import hashlib
import io
import tarfile
import zipfile

from pagemill.deliveries.stream import documents_in
from pagemill.sources.listing import is_document, list_files


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def packed(kind, files):
    """The bytes of a `zip`, `tar`, `tar.gz`, `tar.bz2` or `tar.xz` file."""
    file = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, data in files.items():
                zipped.writestr(name, data)
    else:
        with tarfile.open(fileobj=file, mode=f"w:{kind[4:]}") as tar:
            for name, data in files.items():
                info = tarfile.TarInfo(name)
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))
    return file.getvalue()


def md5(data):
    return hashlib.md5(data).hexdigest()


def bag(payload, prefix=""):
    manifest = "".join(f"{md5(data)}  data/{name}\r\n" for name, data in payload.items())
    files = {
        "bagit.txt": b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "manifest-md5.txt": manifest.encode(),
    }
    files |= {f"data/{name}": data for name, data in payload.items()}
    return {prefix + name: data for name, data in files.items()}


def listed(root, *, group=None, manifest=None, roots=None):
    """The documents that a listing yields, by their paths under `root`."""
    roots = [str(place) for place in ([root] if roots is None else roots)]
    files = (file for place in roots for file in list_files(place, 1))
    stream = documents_in(files, roots, group=group, manifest=manifest and str(manifest), patience_s=1)
    found = {}
    for source in filter(is_document, stream):
        found.setdefault(source.uri.removeprefix(f"{root}/"), source)
    return found
