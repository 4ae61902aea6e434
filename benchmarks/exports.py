"""Speed and memory of each export, on generated lakes of pages with 400 words.

    python benchmarks/exports.py --pages 20000

Each export runs as a whole command, at the full size and at a tenth of it. Pages a second come from the difference in
the command's CPU time, over all its threads, and so are those of one core and leave out the start.
"""

import argparse
import hashlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from pagemill.cli.export import FORMATS
from pagemill.lake import Lake, schema
from pagemill.lake.rows import PageResult, Provenance, page_rows
from pagemill.operators.links import link
from pagemill.operators.records import Layout, Words
from pagemill.terminal import columns

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from lakes import build_lake, layout

PAGEMILL = [sys.executable, "-c", "from pagemill.cli import main; main()"]
DOCUMENT_PAGES = 10
FILE_PAGES = 1000
LINES_OF_REGIONS = [("page_header", 1), ("section_header", 1), *[("text", 4)] * 8, ("picture", 0), ("caption", 1)]
LINES_OF_REGIONS += [("list_item", 2), ("list_item", 2), ("page_footer", 1)]


def generated_page(chance: random.Random, vocabulary: list[str], with_words: bool) -> Layout:
    """15 regions and 40 lines of 10 words."""
    blocks = []
    for index, (label, lines) in enumerate(LINES_OF_REGIONS):
        text = "\n".join(" ".join(chance.choices(vocabulary, k=10)) for _ in range(lines))
        x, y = 0.08 + 0.44 * (index // 8) + chance.random() / 100, 0.06 + 0.11 * (index % 8) + chance.random() / 100
        ends = {"open_start": chance.random(), "open_end": chance.random()}
        blocks.append((label, text, {"box": (x, y, x + 0.4, y + 0.09), "score": chance.uniform(0.4, 1), **ends}))
    page = layout(*blocks)
    text = page.text if with_words else replace(page.text, words=Words())
    return replace(page, text=text, edges=link(page.regions))


def generated_lake(place: Path, pages: int, *, with_words: bool = True) -> str:
    """Documents of ten pages, in files of a thousand, as ingest leaves them before any maintenance."""
    chance = random.Random(0)
    vocabulary = ["".join(chance.choices("etaoinshrdlucmfwé", k=chance.randint(2, 9))) for _ in range(5000)]
    vocabulary += ["R&D", '"so"', "a<b"] * 10
    layouts = [generated_page(chance, vocabulary, with_words) for _ in range(FILE_PAGES // 4)]
    results = [PageResult("", n % DOCUMENT_PAGES + 1, page, 595, 842, "pt") for n, page in enumerate(layouts * 4)]
    rows = page_rows(results, Provenance("recipe", "generated@0", "run"))
    lake, files, hashes = Lake(build_lake(place, [])), [], list[str]()
    for first in range(0, pages, FILE_PAGES):
        numbers = range(first, min(pages, first + FILE_PAGES), DOCUMENT_PAGES)
        batch = sorted(hashlib.sha256(str(number).encode()).hexdigest() for number in numbers)
        keys = pa.array(np.repeat(batch, DOCUMENT_PAGES))
        share = rows.slice(0, len(keys)).set_column(0, "sha256", keys)
        files.append(lake.pages.write(share, {"collection": "generated", "ingest_date": "2026-01-01"}))
        hashes += batch
    lake.pages.commit(files)
    common = {"collection": "generated", "status": "done", "recipe": "recipe", "page_count": DOCUMENT_PAGES}
    common |= {"bytes": 1000, "failed_pages": 0, "run_id": "run", "ingested_at": datetime.now(UTC), "metadata": {}}
    documents = [{"uri": f"/archive/{sha256[:12]}.pdf", "sha256": sha256, **common} for sha256 in hashes]
    lake.documents.commit([lake.documents.write(pa.Table.from_pylist(documents, schema.DOCUMENTS))])
    return lake.place


def measure(lake: str, form: str, to: Path) -> tuple[float, int]:
    """CPU seconds and peak MB."""
    command = [*PAGEMILL, "export", lake, "--format", form, "--to", str(to), "--no-images"]
    before, peak = os.times(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"the {form} export failed")
    after = os.times()
    shutil.rmtree(to)
    return after.children_user + after.children_system - before.children_user - before.children_system, peak // 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=20_000, help="a multiple of 100")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    arguments = parser.parse_args()
    sizes, rows = (arguments.pages // 10, arguments.pages), []
    with tempfile.TemporaryDirectory() as scratch:
        lakes = [generated_lake(Path(scratch, str(size)), size) for size in sizes]
        for form in arguments.formats:
            (small_s, small_mb), (large_s, large_mb) = (measure(lake, form, Path(scratch, "out")) for lake in lakes)
            row = {"format": form, "pages/s": round((sizes[1] - sizes[0]) / (large_s - small_s))}
            rows.append(row | {f"MB at {sizes[0]:,} pages": small_mb, f"MB at {sizes[1]:,}": large_mb})
    print(columns(rows))


if __name__ == "__main__":
    main()
