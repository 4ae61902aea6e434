"""Ingest a sample archive as a Prefect flow, query it, and draw a page: python examples/demo.py FOLDER"""

import subprocess
import sys
from pathlib import Path

from sample_archive import write_archive

import pagemill

SOME_FAILED = 3
QUERY = """SELECT parse_filename(uri) AS file, status, page_count AS pages, count(label) AS regions,
    string_agg(DISTINCT label, ' ' ORDER BY label) AS labels
FROM documents LEFT JOIN regions USING (uri) GROUP BY ALL ORDER BY file"""


def run(*arguments: str | Path) -> None:
    status = subprocess.run([Path(sys.executable).with_name("pagemill"), *arguments], check=False).returncode
    if status not in (0, SOME_FAILED):  # one of the sample's files is broken on purpose
        sys.exit(status)


def main(folder: Path) -> None:
    archive, lake, picture = folder / "archive", folder / "lake", folder / "survey.png"
    if not archive.exists():
        write_archive(archive)
    run("ingest", archive, "--to", lake, "--flow")
    print(f"\n{QUERY}\n", flush=True)
    run("sql", lake, QUERY)
    pagemill.analyse(archive / "survey.pdf")[0].save(picture, 1000)
    print(f"\nA page with its regions is in {picture}. To see them all: pagemill view {lake}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
