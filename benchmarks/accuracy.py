"""Layout accuracy of `pagemill ingest` on labelled sets, by the scorer that comes with them.

python benchmarks/accuracy.py DATA SCORER [--model MODEL] [--sets digital flattened ...]

DATA holds each set's `dev` folder, and SCORER is their score.py.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

SETS = ["digital", "flattened", "books", "newspapers", "mixed", "tables"]
PAGEMILL = Path(sys.executable).with_name("pagemill")
QUERY = "SELECT uri, label, x0, y0, x1, y1, reading_order FROM regions WHERE contains(uri, '/{}/dev/')"


def output_of(*command: str | Path, given: str | None = None) -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--sets", nargs="+", default=SETS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lake, folders = Path(scratch) / "lake", [options.data / name / "dev" for name in options.sets]
        output_of(PAGEMILL, "ingest", *folders, "--to", lake, *(["--model", options.model] if options.model else []))
        for name, folder in zip(options.sets, folders, strict=True):
            rows = output_of(PAGEMILL, "sql", lake, QUERY.format(name), "--format", "csv")
            scores = json.loads(output_of(sys.executable, options.scorer, folder / "labels.json", "-", given=rows))
            print(json.dumps({"set": name} | scores), flush=True)


if __name__ == "__main__":
    main()
