"""A Ray cluster of several nodes on this machine, and drivers in processes of their own."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress

import psutil
import ray
from ray.cluster_utils import Cluster

from pagemill.engine.cluster import quiet_head

SMALL_STORE = {"object_store_memory": 100 << 20}
QUICK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "worker_niceness": 0,
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
}


class Nodes:
    """A head that runs no workers, and the nodes that join it."""

    def __init__(self, folder):
        head = {"num_cpus": 0, "include_dashboard": False, "temp_dir": folder, "_system_config": QUICK}
        with quiet_head():
            self.cluster = Cluster(initialize_head=True, head_node_args=head | SMALL_STORE, shutdown_at_exit=True)
        self.address = self.cluster.address
        self.workers = []

    def join(self, cpus=1, gpus=0):
        with quiet_head():
            self.workers.append(self.cluster.add_node(num_cpus=cpus, num_gpus=gpus, **SMALL_STORE))
        return self.workers[-1]

    def processes(self, node):
        raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
        return [raylet, *raylet.children(recursive=True)]

    def actors(self, title):
        """The processes whose title starts so, as `ray::Worker.analyse` does while that call runs."""
        found = []
        for node in [self.cluster.head_node, *self.workers]:
            for process in self.processes(node):
                with suppress(psutil.Error):
                    found += [process] if " ".join(process.cmdline()).startswith(f"ray::{title}") else []
        return found

    def kill(self, node):
        """As a power cut would."""
        for process in self.processes(node):
            with suppress(psutil.Error):
                process.kill()
        self.workers.remove(node)
        self.cluster.remove_node(node, allow_graceful=False)


@contextmanager
def ray_nodes():
    ray.shutdown()
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as folder:
        nodes = Nodes(folder)
        try:
            yield nodes
        finally:
            ray.shutdown()
            nodes.cluster.shutdown()


def start_driver(source, lake, *, model=None, bug=None, environment=None, **options):
    """`pagemill.ingest` with a `LineModel(**model)`, in a process group of its own. It prints as `ingest --json`."""
    order = json.dumps({"sources": str(source), "to": str(lake), "model": model or {}, "bug": bug, **options})
    return subprocess.Popen(
        [sys.executable, os.path.join(os.path.dirname(__file__), "driver.py"), order],
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
