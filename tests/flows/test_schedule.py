"""`pagemill schedule` on a real Prefect server, whose own scheduler fires the runs."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil
from lakes import query
from models import pdf
from prefect.settings import PREFECT_API_URL, PREFECT_HOME, temporary_settings
from servers import free_port, wait_until

from pagemill.errors import PagemillError
from pagemill.flows import nightly
from pagemill.upkeep.verify import verify

CONFIG = """
lake = "lake"
timezone = "Pacific/Auckland"

[collections.letters]
sources = "in"
cron = "* * * * * */10"
workers = 1
time_budget = "1h"
"""
BEGUN = ("Pending", "Submitting", "Running")
WAIT_S = 540


@contextmanager
def scheduler(folder, port):
    home = {"PREFECT_HOME": str(folder / "prefect"), "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    command = [Path(sys.executable).with_name("pagemill"), "schedule", folder / "nightly.toml", "--port", str(port)]
    with open(folder / "log", "a") as log:
        process = psutil.Popen(command, env=os.environ | home, stdout=subprocess.PIPE, stderr=log, text=True)
    try:
        assert any(line.startswith("Serving on") for line in process.stdout)
        yield process
    finally:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            psutil.wait_procs(family, timeout=3)


def test_the_run_after_a_killed_one_finishes_the_work(tmp_path, monkeypatch):
    for number in range(3):
        pdf(tmp_path / f"in/{number}.pdf", 2)
    (tmp_path / "in/empty.pdf").touch()
    (tmp_path / "nightly.toml").write_text(CONFIG)
    monkeypatch.setenv(nightly.FILE_VARIABLE, str(tmp_path / "nightly.toml"))
    port, lake = free_port(), tmp_path / "lake"
    api = httpx.Client(base_url=f"http://127.0.0.1:{port}/api", timeout=120)

    def runs(*names):
        time.sleep(1)
        return api.post("/flow_runs/filter", json={"flow_runs": {"state": {"name": {"any_": names}}}}).json()

    def let_it_fire(*, but=None):
        """Once, so that a slow machine is not swamped with runs that give way."""
        fired = wait_until(lambda: [run for run in runs(*BEGUN) if run["id"] != but], WAIT_S, "a run")
        assert fired[0]["auto_scheduled"]
        api.post(f"/deployments/{fired[0]['deployment_id']}/pause_deployment").raise_for_status()

    def has_begun():
        with suppress(PagemillError):
            return any(lake.glob("runs/*.parquet")) and query(lake, "FROM runs")

    def run_here(flow, *arguments):
        with temporary_settings({PREFECT_API_URL: str(api.base_url), PREFECT_HOME: tmp_path / "prefect"}):
            return flow(*arguments, return_state=True).name

    with scheduler(tmp_path, port) as first:
        let_it_fire()
        wait_until(has_begun, WAIT_S, "the run to begin")
        (lock,) = (tmp_path / "prefect/pagemill-locks").iterdir()
        doomed = lock.read_text()
        next(child for child in first.children() if child.environ().get("PREFECT__FLOW_RUN_ID") == doomed).suspend()
        assert run_here(nightly.ingest_collection, "letters") == "Skipped"
        assert httpx.get(f"http://127.0.0.1:{port}/", timeout=120, follow_redirects=True).is_success  # the UI
    # The run has been killed with its scheduler, as by a power cut, so nobody has told Prefect.
    assert query(lake, "SELECT status FROM runs") == [("unfinished",)]

    with scheduler(tmp_path, port) as second:
        let_it_fire(but=doomed)
        (ended, *_) = wait_until(lambda: runs("CompletedWithFailures", "Failed"), WAIT_S, "the next run to end")
        assert ended["state_name"] == "CompletedWithFailures", ended["state"]["message"]
        assert api.get(f"/flow_runs/{doomed}").json()["state_name"] == "Crashed"
        assert run_here(nightly.maintain_lake) == "Completed"
        yesterday = datetime.now(UTC) - timedelta(days=1)
        monkeypatch.setitem(nightly.flow_run.FIELDS, "scheduled_start_time", lambda: yesterday)
        assert run_here(nightly.ingest_collection, "letters") == "TooLate"
        artifacts = api.post("/artifacts/filter").json()
        family = second.children(recursive=True)
        second.terminate()
        assert second.wait(120) == 0
        assert not [left for left in psutil.wait_procs(family, timeout=30)[1] if left.status() != "zombie"]

    assert any(artifact["type"] == "progress" and artifact["data"] == 100 for artifact in artifacts)
    assert any("empty.pdf is empty" in str(artifact["data"]) for artifact in artifacts)
    assert query(lake, "SELECT collection, count(*) FROM pages GROUP BY ALL") == [("letters", 6)]
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert verify(lake).ok
