"""Pages a second and peak memory of the whole `ingest` command, with the bundled model and with `--model pymupdf`.

python benchmarks/throughput.py FOLDER [--pages 3000]

Takes PDFs from under FOLDER, in a seeded order, until it has that many pages.
"""

import argparse
import contextlib
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from pagemill.operators.document import open_document
from pagemill.operators.errors import BadInput

PAGEMILL = Path(sys.executable).with_name("pagemill")
LONGEST_DOCUMENT = 200  # so that no one document is most of the sample


def gather(folder: Path, target: Path, pages: int) -> None:
    paths = sorted(path for path in folder.rglob("*.pdf") if not path.is_symlink())
    random.Random(1).shuffle(paths)
    target.mkdir()
    for at, path in enumerate(paths):
        with contextlib.suppress(BadInput), open_document(path, path.name) as document:
            if pages > 0 and document.page_count <= LONGEST_DOCUMENT:
                shutil.copy(path, target / f"{at}.pdf")
                pages -= document.page_count


def memory_of(process: psutil.Process) -> int:
    """Of the process and all below it, with shared pages counted once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


def measure(archive: Path, lake: Path, options: list[str]) -> dict[str, float]:
    started, peak = time.monotonic(), 0
    with psutil.Popen([PAGEMILL, "ingest", archive, "--to", lake, "--json", *options], stdout=subprocess.PIPE) as run:
        while True:
            try:
                output = run.communicate(timeout=3)[0]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, memory_of(run))
    seconds, pages = time.monotonic() - started, json.loads(output)["pages"]
    return {
        "pages": pages,
        "seconds": round(seconds, 1),
        "pages_s": round(pages / seconds, 1),
        "peak_gb": round(peak / 1e9, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=3000)
    parser.add_argument("--alone", action="store_true", help="leave the peer out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        gather(options.folder, scratch / "archive", options.pages)
        results = {"bundled": measure(scratch / "archive", scratch / "ours", [])}
        if not options.alone:
            results["pymupdf"] = measure(scratch / "archive", scratch / "theirs", ["--model", "pymupdf"])
    print(json.dumps(results))


if __name__ == "__main__":
    main()
