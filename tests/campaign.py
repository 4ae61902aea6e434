"""A seeded fault campaign against real Ray nodes and a real S3 server.

Each round ingests one archive into a new lake while faults strike, resumes until the run finishes, and compares the
views with those of a clean run. A fault counts only if it landed on a live run. The seed fixes the order of the
faults, not the instant at which each lands.
"""

import json
import logging
import math
import os
import random
import shutil
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import psutil
from clusters import ray_nodes, start_driver
from lakes import query
from models import pdf
from proxy import faulty_proxy
from servers import s3_environment

from pagemill import storage

logger = logging.getLogger("campaign")

PATIENCE_S = 6
PAGE_TIMEOUT_S = 8
LANDING_S = 20
RESUMES = 4
VIEWS = {
    "documents": "* EXCLUDE (ingested_at, run_id)",
    "pages": "* EXCLUDE (analysed_at, run_id)",
    **dict.fromkeys(["regions", "lines", "words", "edges"], "*"),
}
# Those that cost a restart come less often, so that hundreds of faults take minutes.
WEIGHTS = {
    "kill_driver": 2,
    "kill_between_write_and_commit": 1,
    "kill_between_pages_and_documents": 1,
    "interrupt": 1,
    "kill_worker": 4,
    "kill_writer": 2,
    "kill_node": 1,
    "hang_worker": 2,
    "second_driver": 1,
    "full_disk": 2,
    "long_outage": 1,
    "short_outage": 3,
    "reset": 6,
    "server_error": 6,
    "throttle": 6,
    "cut_reply": 5,
    "lose_data_reply": 5,
    "lose_commit_reply": 8,
}


@dataclass
class Verdict:
    faults: Counter = field(default_factory=Counter)
    rounds: int = 0
    pages: int = 0
    lost: int = 0
    doubled: int = 0
    complaints: list = field(default_factory=list)


def write_archive(folder, pages):
    """Half in one long document, half in short ones; with a copy, and files and pages that fail."""
    pdf(folder / "m long.pdf", pages // 2)
    for number in range(pages // 6):
        pdf(folder / "az"[number % 2] / f"{number} 'ü' [#%].pdf", 3)
    shutil.copy(next((folder / "a").iterdir()), folder / "z" / "copy.pdf")
    pdf(folder / "flawed.pdf", ["good", "RAISE", "good again"])
    pdf(folder / "locked.pdf", 1, password="secret")
    (folder / "empty.pdf").touch()


def views(lake):
    return {name: Counter(map(repr, query(lake, f"SELECT {columns} FROM {name}"))) for name, columns in VIEWS.items()}


class Campaign:
    def __init__(self, bucket, nodes, proxy, seed, bug, small_disk):
        self.bucket, self.nodes, self.proxy, self.bug, self.small_disk = bucket, nodes, proxy, bug, small_disk
        self.random, self.verdict = random.Random(seed), Verdict()
        self.drivers, self.lake, self.hung = [], f"{bucket}/clean", False
        self.finish(page_s=0, bug=None)
        self.clean, self.clean_keys = views(self.lake), set(query(self.lake, "SELECT uri, page FROM pages"))
        assert self.clean_keys, self.verdict.complaints

    def schedule(self):
        """Every kind of fault, in its share, shuffled; and again."""
        while True:
            deck = [name for name, weight in WEIGHTS.items() for _ in range(weight)]
            yield from self.random.sample(deck, len(deck))

    def round(self, faults):
        """Strike until the run finishes or `faults`, a list that this shortens, is used up."""
        self.verdict.rounds += 1
        on_disk = self.small_disk and self.verdict.rounds % 3 == 0
        self.lake = f"{self.small_disk if on_disk else self.bucket}/lake{self.verdict.rounds}"
        while faults and not any(driver.poll() in (0, 3) for driver in self.drivers):
            if not self.running():
                self.reap()
                self.start()
            if not self.wait(lambda: self.nodes.actors("Worker.analyse"), 120):
                continue
            time.sleep(self.random.uniform(0, 0.3))
            # A lake on disk has no proxy before it, so faults of the store's writes wait for a later round.
            name = next((name for name in faults if not (on_disk and name.startswith(("lose_", "kill_between")))), None)
            if name is None:
                break
            faults.remove(name)
            if self.running() and getattr(self, name)():
                self.verdict.faults[name] += 1
                logger.info("%s: %s", self.lake, name)
            else:
                faults.insert(min(3, len(faults)), name)
        self.finish(page_s=0, bug=self.bug)
        self.judge()
        if on_disk:
            shutil.rmtree(self.lake)

    def start(self, page_s=0.1, **options):
        options = {"bug": self.bug, "workers": self.random.choice([1, 2, 2]), "patience_s": PATIENCE_S} | options
        model = {"page_s": page_s}
        archive, address = f"{self.bucket}/archive", self.nodes.address
        self.drivers.append(
            start_driver(archive, self.lake, model=model, ray=address, page_timeout_s=PAGE_TIMEOUT_S, **options)
        )

    def running(self):
        return [driver for driver in self.drivers if driver.poll() is None]

    def wait(self, condition, timeout_s=LANDING_S):
        give_up_at = time.monotonic() + timeout_s
        while not (value := condition()) and self.running() and time.monotonic() < give_up_at:
            time.sleep(0.05)
        return value

    def reap(self):
        """Wait for the drivers to end. However they do, it must not be with a traceback. Returns their outputs."""
        outputs = [driver.communicate(timeout=600) for driver in self.drivers]
        self.verdict.complaints += [f"{self.lake}: {errors}" for _, errors in outputs if "Traceback" in errors]
        for driver, (_, errors) in zip(self.drivers, outputs, strict=True):
            logger.info("a driver ended with %s: %s", driver.returncode, errors.strip().rpartition("\n")[2])
        self.drivers, self.hung = [], False
        return outputs

    def finish(self, **options):
        """Run the same command until it has nothing left to do."""
        self.reap()
        for _ in range(RESUMES):
            self.start(**options)
            ((output, errors),) = self.reap()
            if output and json.loads(output)["status"] == "finished":
                return
        self.verdict.complaints.append(f"{self.lake}: the run does not finish: {errors}")

    def judge(self):
        keys = query(self.lake, "SELECT uri, page FROM pages")
        ((stored_twice,),) = query(self.lake, "SELECT count(*) - count(DISTINCT (sha256, page)) FROM stored.pages")
        self.verdict.pages += len(self.clean_keys)
        self.verdict.lost += len(self.clean_keys - set(keys))
        self.verdict.doubled += max(len(keys) - len(set(keys)), stored_twice)
        for name, rows in views(self.lake).items():
            if odd := (rows - self.clean[name]) + (self.clean[name] - rows):
                self.verdict.complaints.append(f"{self.lake}: {odd.total()} rows of {name} differ, as {min(odd)}")

    def landed(self, fault, lasting_s=0.0):
        hit = self.wait(fault.hit.is_set)
        if hit and lasting_s:
            self.wait(lambda: False, lasting_s)
        self.proxy.disarm(fault)
        return hit

    def signal(self, process, number):
        with suppress(psutil.Error):
            process.send_signal(number)
            return True

    # The faults. Each returns whether it landed.

    def kill_driver(self):
        killed = self.running()
        for driver in killed:
            driver.kill()
            driver.wait()
        return bool(killed)

    def kill_between_write_and_commit(self):
        return self.landed(self.proxy.arm("reset", "PUT /pages/_delta_log/", then=self.kill_driver))

    def kill_between_pages_and_documents(self):
        return self.landed(self.proxy.arm("lose_reply", "PUT /pages/_delta_log/", then=self.kill_driver))

    def interrupt(self):
        driver = self.drivers[0]
        if driver.poll() is None and len(self.drivers) == 1:
            os.killpg(driver.pid, signal.SIGINT)
            return self.wait(lambda: driver.poll() == 1, 120)

    def kill_worker(self, title="Worker"):
        actors = self.nodes.actors(title)
        return actors and self.signal(self.random.choice(actors), signal.SIGKILL)

    def kill_writer(self):
        return self.kill_worker("Writer")

    def kill_node(self):
        busy = set(self.nodes.actors("Worker"))
        if nodes := [node for node in self.nodes.workers if busy & set(self.nodes.processes(node))]:
            self.nodes.kill(self.random.choice(nodes))
            return self.nodes.join(cpus=2)

    def hang_worker(self):
        """Once for each driver: a document on which two workers hang in a row is rightly blamed."""
        actors = self.nodes.actors("Worker.analyse")
        if actors and not self.hung:
            self.hung, actor = True, self.random.choice(actors)
            thaw = threading.Timer(2 * PAGE_TIMEOUT_S, self.signal, [actor, signal.SIGCONT])
            thaw.daemon = True
            thaw.start()
            return self.signal(actor, signal.SIGSTOP)

    def second_driver(self):
        if len(self.running()) == 1:
            self.start()
            return True

    def full_disk(self):
        if not storage.is_local(self.lake):
            return self.landed(self.proxy.arm("full", "PUT", math.inf), self.random.choice([1, 3 * PATIENCE_S]))
        ballast = Path(self.small_disk, "ballast")
        with suppress(OSError), open(ballast, "wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        self.wait(lambda: False)
        ballast.unlink()
        return any(driver.poll() == 1 for driver in self.drivers)

    def long_outage(self):
        return self.landed(self.proxy.arm("reset", "", math.inf), 3 * PATIENCE_S)

    def short_outage(self):
        return self.landed(self.proxy.arm(self.random.choice(["reset", "500"]), "", math.inf), 1.5)

    def reset(self):
        return self.landed(self.proxy.arm("reset"))

    def server_error(self):
        return self.landed(self.proxy.arm("500"))

    def throttle(self):
        return self.landed(self.proxy.arm("throttle", count=5), 0.3)

    def cut_reply(self):
        return self.landed(self.proxy.arm("cut", "GET"))

    def lose_data_reply(self):
        return self.landed(self.proxy.arm("lose_reply", "PUT .parquet"))

    def lose_commit_reply(self):
        return self.landed(self.proxy.arm("lose_reply", "PUT _delta_log/ .json"))


@contextmanager
def campaign(folder, store_port, bucket, *, pages, seed=0, small_disk=None):
    """Set the stage, and make the clean run. `small_disk` is a folder on a file system that may be filled."""
    with ExitStack() as stack:
        write_archive(folder / "archive", pages)
        for path in (folder / "archive").rglob("*.pdf"):
            storage.write_bytes(f"{bucket}/{path.relative_to(folder)}", path.read_bytes())
        proxy = stack.enter_context(faulty_proxy(store_port))
        stack.enter_context(patch.dict(os.environ, s3_environment(proxy.port)))
        nodes = stack.enter_context(ray_nodes())
        nodes.join(cpus=2)
        nodes.join(cpus=2)
        stage = Campaign(bucket, nodes, proxy, seed, None, small_disk)
        stack.callback(stage.kill_driver)
        yield stage
