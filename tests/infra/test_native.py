"""The commands and the environment of compose.yaml, run as plain processes: only hosts, ports and paths differ."""

import os
import re
import shutil
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from lakes import query
from models import pdf
from servers import free_port, wait_until

INFRA = Path(__file__).parents[2] / "infra"
PATH = os.pathsep.join([f"{sys.prefix}/bin", f"{sys.prefix}/s3/bin", os.environ["PATH"]])
WAIT_S = 540
# Ray's setting that keeps a node on loopback also forbids a second node. This `ray` lifts only the ban.
RAY_ON_LOOPBACK = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER, services.get_node_ip_address = True, lambda *_: "127.0.0.1"
main()
"""


@pytest.mark.skipif(not shutil.which("minio", path=PATH), reason="minio is not installed")
def test_the_services_of_compose_ingest_an_archive(tmp_path, monkeypatch):
    ports = {port: str(free_port()) for port in ("9000", "4200", "6379")}
    paths = {"/data": tmp_path / "data", "/archive": tmp_path / "archive", "/etc/pagemill": tmp_path}

    def native(text):
        text = re.sub(r"\$\{(\w+):\?[^}]*}", r"\1-of-a-test", text).replace("pagemill-head", str(INFRA / "head.sh"))
        text = re.sub(r"\b(9000|4200|6379)\b", lambda port: ports[port[0]], text)
        text = re.sub(r"\b(s3|prefect|head)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"(?<=object-store-memory=)\d+", "100000000", text)
        return re.sub("|".join(paths), lambda path: str(paths[path[0]]), text)

    def start(name, until, *more):
        command = [*map(native, services[name]["command"]), *more]
        environment = os.environ | image | {key: native(value) for key, value in services[name]["environment"].items()}
        if command[0] == "ray":
            command[:1] = [sys.executable, "-c", RAY_ON_LOOPBACK]
        with open(log := tmp_path / f"{name}.log", "w") as out:
            process = psutil.Popen(command, env=environment, stdout=out, stderr=out, start_new_session=True)
        stack.callback(stop, process)
        wait_until(lambda: process.poll() is not None or until(log.read_text()), WAIT_S, name)
        assert process.poll() is None, log.read_text()
        return process

    def ray_is_up(log):
        return "Ray runtime started" in log

    def stop(process):
        with suppress(psutil.Error):
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.Error):
                    each.kill()

    def listening(port):
        with suppress(OSError), socket.create_connection(("127.0.0.1", int(ports[port]))):
            return True

    def find(kind, **wanted):
        time.sleep(0.5)
        return [each for each in api.post(f"/{kind}/filter").json() if wanted.items() <= each.items()]

    services = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]
    (tmp_path / "schedule.toml").write_text(native((INFRA / "schedule.toml").read_text()))
    shutil.copy(INFRA / "ray_bootstrap_config.yaml", tmp_path)
    pdf(tmp_path / "archive/report.pdf", 2)
    api = httpx.Client(base_url=native("http://prefect:4200/api"), timeout=120)
    with ExitStack() as stack:
        image = dict(
            re.findall(r"^(?:ENV| +) ((?:RAY|DO|PREFECT)_\w+)=(\S+)", (INFRA / "Dockerfile").read_text(), re.M)
        )
        image |= {
            "HOME": str(tmp_path),
            "PREFECT_HOME": str(tmp_path / "prefect"),
            "PATH": PATH,
            "PYTHONUNBUFFERED": "1",
        }
        image |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
        image["RAY_TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        start("s3", lambda log: listening("9000"))
        start("prefect", lambda log: listening("4200"))
        head = start("head", ray_is_up)
        start("worker", ray_is_up, "--num-cpus=1")
        assert api.post("/deployments/filter").status_code == 401
        api.auth = ("admin", "PREFECT_PASSWORD-of-a-test")
        (served,) = wait_until(lambda: find("deployments", parameters={"collection": "archive"}), WAIT_S)

        def ask_for_a_run():  # a busy server answers 503
            reply = api.post(f"/deployments/{served['id']}/create_flow_run", json={})
            return reply.status_code != 503 and reply.raise_for_status().json()["id"]

        run = wait_until(ask_for_a_run, WAIT_S)
        (ended,) = wait_until(lambda: [each for each in find("flow_runs", id=run) if each["end_time"]], WAIT_S)
        assert (ended["state_name"], ended["state"]["message"]) == ("Completed", "1 documents, 2 pages, 0 failed")

        for key, value in services["worker"]["environment"].items():
            if key.startswith("AWS_"):
                monkeypatch.setenv(key, native(value))
        assert query("s3://lake", "SELECT count(*) FROM pages") == [(2,)]
        family = head.children(recursive=True)
        stack.callback(lambda: list(map(stop, family)))
        head.terminate()
        assert head.wait(120) == 0
