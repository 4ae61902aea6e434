"""Pagemill's speed beside its peers, as Markdown tables. docs/speed.md gives the method.

python benchmarks/speed.py INPUTS [--from FOLDER] [--only ROW]... [--scale 1]

INPUTS is built from the PDFs under FOLDER if it is not there, and kept. The machine must be idle.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from statistics import harmonic_mean
from typing import Any

import psutil
import pymupdf
import speed_readers as readers
from speed_inputs import MASTERS, SCANS, build, spread
from speed_profile import profile

PAGEMILL = Path(sys.executable).with_name("pagemill")
ROWS = ("pdfs", "scans", "jpeg2000", "engine", "edges", "profile")
PEERS = {
    "pdfs": {"pymupdf4llm": "pip install '.[pymupdf]'"},
    "scans": {
        "transformers": "pip install '.[hf]'",
        "rapid_layout": "pip install --no-deps rapid-layout colorlog omegaconf",
        "openvino": "pip install --no-deps openvino",
    },
}
TURNS = 3  # that each side takes at the scans, since a shared machine's pace drifts
MEMORY_EVERY_S = 10  # looking costs CPU time


@dataclass(frozen=True)
class Bench:
    inputs: Path
    scratch: Path
    scale: float

    def count(self, pages: int) -> int:
        return max(1, round(pages * self.scale))

    def files(self, folder: str) -> list[Path]:
        return sorted((self.inputs / folder).iterdir())

    def sample(self, folder: str, pages: int) -> list[tuple[Path, int]]:
        return spread(self.inputs / folder, self.count(pages))


def row(work: str, beside: str, ours: float, theirs: float, floor: float, goal: float) -> dict[str, Any]:
    speeds = {"ours_pages_s": ours, "theirs_pages_s": theirs, "ratio": ours / theirs}
    return {"work": work, "beside": beside, **speeds, "floor": floor, "goal": goal}


def memory_of(process: psutil.Process) -> int:
    """Of the process and all below it, with shared pages counted once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


def ingest(archive: Path, lake: Path) -> tuple[float, str]:
    """The whole command's pages a second, and its run in words."""
    os.sync()  # or the kernel would be writing the inputs meanwhile
    started, peak = time.monotonic(), 0
    command = [PAGEMILL, "ingest", archive, "--to", lake, "--device", "cpu", "--json"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        while True:
            try:
                output, errors = run.communicate(timeout=MEMORY_EVERY_S)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, memory_of(run))
    seconds = time.monotonic() - started
    if run.wait() not in (0, 3):
        sys.exit(f"pagemill ingest of {archive} failed:\n{errors}")
    pages = json.loads(output)["pages"]
    return pages / seconds, f"whole `ingest`: {pages:,} pages, {seconds:.0f} s, {peak / 1e9:.1f} GB"


def pdfs(bench: Bench) -> Iterator[dict[str, Any]]:
    ours, run = ingest(bench.inputs / "pdfs", bench.scratch / "pdfs-lake")
    sample = []
    for at, (path, number) in enumerate(bench.sample("pdfs", 300)):  # alone, or it would read a whole outline for each
        with pymupdf.open(path) as whole, pymupdf.open() as alone:
            alone.insert_pdf(whole, from_page=number - 1, to_page=number - 1, links=False, widgets=False)
            alone.save(target := bench.scratch / f"page-{at}.pdf")
        sample.append((target, 1))
    with readers.pool() as timed:
        theirs = timed(readers.pymupdf4llm, sample, len(sample))
    yield row(f"born-digital PDFs, {run}", "PyMuPDF4LLM's layout analysis", ours, theirs, 5, 10)


def scans(bench: Bench) -> Iterator[dict[str, Any]]:
    peers = {  # each with its pages of each coding, the floor and the goal
        "PicoDet, ONNX Runtime": (readers.picodet, 24, 3, 4),
        "PicoDet, OpenVINO": (readers.picodet_on_openvino, 24, 3, 4),
        "RT-DETRv2-R50, fp32": (readers.rt_detr, 2, 18, 25),
        "RT-DETRv2-R50, bf16": (readers.rt_detr_in_bf16, 4, 18, 25),
    }
    theirs: dict[str, list[float]] = {peer: [] for peer in peers}
    sides = {"ours": (readers.pagemill, 96)} | {peer: entry[:2] for peer, entry in peers.items()}
    with readers.pool() as timed:
        for folder, coding in SCANS.items():
            turns = [
                [timed(reader, bench.sample(folder, pages), bench.count(pages)) for reader, pages in sides.values()]
                for _ in range(TURNS)
            ]
            pace = dict(zip(sides, map(harmonic_mean, zip(*turns, strict=True)), strict=True))
            for peer, (_, _, floor, goal) in peers.items():
                theirs[peer].append(pace[peer])
                yield row(f"300 dpi scans, {coding}", peer, pace["ours"], pace[peer], floor, goal)

    archive = bench.scratch / "scans"
    archive.mkdir()
    for folder in SCANS:
        for at, path in enumerate(islice(cycle(bench.files(folder)), bench.count(600))):
            # Copies would be analysed once, so each gets an ending of its own, which no reader looks at.
            (archive / f"{at}-{folder}{path.suffix}").write_bytes(path.read_bytes() + b"\n%%%d\n" % at)
    ours, run = ingest(archive, bench.scratch / "scans-lake")
    for peer, (_, _, floor, goal) in peers.items():
        yield row(f"300 dpi scans, all five codings, {run}", peer, ours, harmonic_mean(theirs[peer]), floor, goal)


def jpeg2000(bench: Bench) -> Iterator[dict[str, Any]]:
    with readers.pool() as timed:
        for folder, coding in MASTERS.items():
            pages = bench.sample(folder, 48)
            ours = timed(readers.pagemill, pages, bench.count(48))
            whole = timed(readers.pagemill_decoding_whole, pages, bench.count(16))
            yield row(f"masters, {coding}", "Pagemill with a full decode", ours, whole, 3, 5)


def engine(bench: Bench) -> Iterator[dict[str, Any]]:
    import engine_speed

    yield from engine_speed.rows(bench.inputs / "pdfs", bench.scratch)


def table(heads: Sequence[str], words: int, lines: Iterable[Sequence[str]]) -> None:
    """The first columns hold words and the others figures. Each line is printed as soon as it is measured."""
    print("\n| " + " | ".join(heads) + " |\n|" + "---|" * words + "--:|" * (len(heads) - words), flush=True)
    for line in lines:
        print("| " + " | ".join(line) + " |", flush=True)


def cells(found: dict[str, Any]) -> list[str]:
    speeds = (f"{found[side]:.{1 if found[side] >= 10 else 2}f}" for side in ("ours_pages_s", "theirs_pages_s"))
    reached = "goal" if found["ratio"] >= found["goal"] else "floor" if found["ratio"] >= found["floor"] else "neither"
    marks = (f"{found[mark]:g}x" for mark in ("floor", "goal"))
    return [found["work"], found["beside"], *speeds, f"{found['ratio']:.2f}x", *marks, reached]


def report(bench: Bench, chosen: Sequence[str]) -> None:
    if measures := [measure for measure in (pdfs, scans, jpeg2000, engine) if measure.__name__ in chosen]:
        heads = ["Work", "Beside", "Pages/s", "Its pages/s", "Ratio", "Floor", "Goal", "Reached"]
        table(heads, 2, (cells(found) for measure in measures for found in measure(bench)))
    if "edges" in chosen:
        import engine_speed

        edges = engine_speed.edges(bench.scratch)
        lines = ([each["edge"], f"{each['seconds']:.2f}", f"{each['limit_s'] or ''}"] for each in edges)
        table(["Waiting for", "Seconds", "Limit"], 1, lines)
    if "profile" in chosen:
        kinds = {"pdfs": "born-digital"} | SCANS | MASTERS
        spent = [profile(bench.files(kind), bench.count(500 if kind == "pdfs" else 24)) for kind in kinds]
        lines = ([stage, *(f"{each[stage]:.1f}" for each in spent)] for stage in spent[0])
        table(["CPU ms a page", *kinds.values()], 1, lines)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--from", dest="source", type=Path, metavar="FOLDER")
    parser.add_argument("--only", choices=ROWS, action="append", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--scale", type=float, default=1, help="of the samples, and of inputs that are built")
    options = parser.parse_args(arguments)
    chosen = options.only or ROWS
    for name in chosen:
        for module, remedy in PEERS.get(name, {}).items():
            if not find_spec(module):
                parser.error(f"the row {name} needs {module}: {remedy}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.inputs.resolve(), Path(scratch), options.scale)
        if not bench.inputs.exists():
            if not (options.source and any(options.source.rglob("*.pdf"))):
                parser.error(f"{options.inputs} is not there. Give --from, a folder of PDFs to build it from.")
            build(options.source, bench.inputs, bench.count(5000), bench.count(24))
        elif not (bench.inputs / "pdfs").is_dir():
            parser.error(f"{options.inputs} was not built by this command. Name a new folder, and give --from.")
        started = time.monotonic()
        report(bench, chosen)
    print(f"\nOn {readers.CORES} cores, in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
