"""Strike runs with seeded faults, and check that each resumed lake equals a clean one. See docs/guarantees.md.

    python benchmarks/fault_campaign.py --faults 200 [--seed N] [--small-disk FOLDER] [--plant forgetful]

The faults are those of tests/campaign.py. It exits with 1 if a page is lost or doubled, or a view differs.
"""

import argparse
import logging
import os
import shutil
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
SMALL_DISK_BYTES = 1 << 30


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--pages", type=int, default=600, help="in the archive")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", help="a folder on a small file system, such as a tmpfs, that may be filled")
    parser.add_argument("--plant", choices=["forgetful"], help="plant a bug, which the campaign should then catch")
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > SMALL_DISK_BYTES:
        parser.error("--small-disk gets filled to the brim: give a file system of at most 1 GB")

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("campaign").setLevel(logging.INFO)
    sys.path.insert(0, TESTS)
    os.environ["PYTHONPATH"] = TESTS
    from campaign import campaign
    from servers import free_port, s3_environment, s3_server

    from pagemill import storage

    port, started = free_port(), time.monotonic()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(s3_environment(port))
    with tempfile.TemporaryDirectory() as folder, s3_server(folder, port):
        storage.locate("s3://campaign")[0].mkdir("campaign")
        setting = {"pages": options.pages, "seed": options.seed, "small_disk": options.small_disk}
        with campaign(Path(folder), port, "s3://campaign", **setting) as stage:
            stage.bug, verdict = options.plant, stage.verdict
            faults = list(islice(stage.schedule(), options.faults))
            while faults:
                stage.round(faults)
                state = f"{verdict.lost} pages lost, {verdict.doubled} doubled, {len(verdict.complaints)} complaints"
                print(f"round {verdict.rounds}: {verdict.faults.total()} faults so far, {state}", flush=True)
    for name, count in sorted(verdict.faults.items()):
        print(f"{count:5}  {name.replace('_', ' ')}")
    print(*verdict.complaints, sep="\n")
    print(f"{verdict.faults.total()} faults, {verdict.pages:,} pages, {time.monotonic() - started:.0f} s: {state}")
    return int(bool(verdict.lost or verdict.doubled or verdict.complaints))


if __name__ == "__main__":
    sys.exit(main())
