"""A driver for tests to kill. It works in short slices and commits often, so that a brief run has every phase."""

import json
import sys

from models import LineModel

import pagemill
from pagemill.cli._running import run_and_exit
from pagemill.engine import committer, supervisor
from pagemill.lake.ledger import Ledger


def plant(bug):
    """Break the product, to show that the fault campaign would notice."""
    if bug == "forgetful":  # takes no notice of pages that an earlier run has stored
        Ledger.may_know = lambda self, hashes: []
    elif bug is not None:
        raise ValueError(bug)


if __name__ == "__main__":
    order = json.loads(sys.argv[1])
    supervisor.SLICE_S, committer.COMMIT_EVERY_S = 0.4, 0.8
    plant(order.pop("bug"))
    order["model"] = LineModel(**order["model"])
    try:
        run_and_exit(lambda line: pagemill.ingest(**order, on_progress=line), as_json=True)
    except pagemill.PagemillError as error:
        sys.exit(f"Error: {error}")
