"""Planning a night, and two queries on disk and over S3, with a million one-page documents and with a tenth of them.

python benchmarks/scale.py [--documents 1000000] [--no-s3]

The sources are real, empty files, so planning walks and stats them all. It needs about 9 GB in TMPDIR.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import big_lakes

import pagemill
from pagemill import storage
from pagemill.terminal import columns

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import free_port, s3_environment, s3_server

NEW = 100
CHANGED_AT_NS = 1_700_000_000 * 10**9
REPEATS = 3
BY_LABEL = "SELECT label, count(*) FROM regions GROUP BY label"
ONE_DOCUMENT = "SELECT * FROM regions WHERE uri = '{uri}'"
# The command, in a new process that tells its own peak: what the kernel tells a parent includes the parent's.
COMMAND = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
from pagemill.cli import main
main()
"""


def run(*arguments: str) -> tuple[str, float, float, float]:
    """A command's output, seconds, CPU seconds and peak megabytes."""
    before, start = os.times(), time.perf_counter()
    done = subprocess.run([sys.executable, "-c", COMMAND, *arguments], capture_output=True, text=True)
    seconds, cpu_s = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, seconds, cpu_s, int(done.stderr.split()[-1]) / 1024


def make_sources(root: Path, count: int) -> list[str]:
    uris = [f"{root}/series-{n // 50_000:02}/box-{n // 500:05}/item-{n:08}.pdf" for n in range(count)]
    for number, uri in enumerate(uris):
        if number % 500 == 0:
            os.makedirs(os.path.dirname(uri))
        os.mknod(uri)
        os.utime(uri, ns=(CHANGED_AT_NS, CHANGED_AT_NS))
    return uris


def time_queries(lake: str, uris: list[str], where: str) -> dict[str, float]:
    figures = {}
    for name, query in (("count by label", BY_LABEL), ("one document's regions", ONE_DOCUMENT)):
        times, cpu_times = [], []
        for repeat in range(REPEATS):
            text = query.format(uri=uris[len(uris) * (repeat + 1) // (REPEATS + 1)])
            start, cpu_start = time.perf_counter(), time.process_time()
            with pagemill.connect(lake) as connection:  # a new one, so that DuckDB has nothing cached
                rows = connection.sql(text).fetchall()
            times.append(time.perf_counter() - start)
            cpu_times.append(time.process_time() - cpu_start)
            regions = sum(count for _, count in rows) / len(uris) if query == BY_LABEL else len(rows)
            assert regions == big_lakes.REGIONS
        figures[f"{name} {where}, with connecting: s"] = statistics.median(times)
        figures[f"{name} {where}, with connecting: CPU s"] = statistics.median(cpu_times)
        figures[f"{name} {where}, whole command: s"] = run("sql", lake, text)[1]
    return figures


def measure(documents: int, with_s3: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        archive, place = Path(folder, "archive"), f"{folder}/lake"
        uris = make_sources(archive, documents + NEW)[:documents]
        lake = big_lakes.build(place, uris, version=f"0:{CHANGED_AT_NS}")
        output, seconds, cpu_s, peak_mb = run("ingest", str(archive), "--to", place, "--dry-run", "--json")
        assert json.loads(output)["planned"] == {"new": NEW, "unchanged": documents}
        figures = {
            "lake: bytes a page": sum(file.size for file in lake.pages.files().values()) / documents,
            "planning, whole command: s": seconds,
            "planning, whole command: CPU s": cpu_s,
            "planning: peak MB": peak_mb,
            "maintain with nothing to do: s": run("maintain", place)[1],
            **time_queries(place, uris, "on disk"),
        }
        if with_s3:
            os.environ.update(s3_environment(port := free_port()))
            with s3_server(Path(folder, "s3"), port):
                storage.locate("s3://lake")[0].mkdir("lake")
                for path in [path for path in Path(place).rglob("*") if path.is_file()]:
                    storage.write_bytes(f"s3://lake/{path.relative_to(place)}", path.read_bytes())
                    path.unlink()
                figures |= time_queries("s3://lake", uris, "over S3")
        return figures


def report(unit: str, results: dict[int, dict[str, float]]) -> None:
    """A column of figures for each size."""
    names = next(iter(results.values()))
    sizes = {f"{size:,} {unit}": figures for size, figures in results.items()}
    print(columns([{"": name, **{size: round(each[name], 2) for size, each in sizes.items()}} for name in names]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--no-s3", action="store_true")
    options = parser.parse_args()
    report(
        "documents", {size: measure(size, not options.no_s3) for size in (options.documents // 10, options.documents)}
    )
